"""The points at which an executor could depart from its protocol."""

from labrobfail_supervisor.execution.moves import Move
from labrobfail_supervisor.execution.pose import Pose
from labrobfail_supervisor.execution.world_model import WorldModel
from labrobfail_supervisor.protocol.steps import Step


class FaultHooks:
    """Does as it is told. The simulator's control and semantic faults override these."""

    def following(self, index: int) -> int:
        """The step to run after the one at `index`, which is -1 at the start."""
        return index + 1

    def understand(self, step: Step, belief: WorldModel) -> Step:
        """Called each time that a step is begun."""
        return step

    def perform(self, step: Step, moves: list[Move], index: int, hand: Pose) -> Move:
        """Called each time that the keyframe at `index` is begun."""
        return moves[index]

    def restarted(self) -> None:
        """A correction has sent the run to the start of a step."""
