"""Lets the simulator make an executor depart from its protocol."""

from labrobfail_supervisor.execution.moves import Move
from labrobfail_supervisor.execution.pose import Pose
from labrobfail_supervisor.execution.world_model import WorldModel
from labrobfail_supervisor.protocol.steps import Step


class FaultHooks:
    """The default hooks change nothing. Control and semantic faults override them."""

    def next_index(self, index: int) -> int:
        """Return the step to run after the one at `index`, which is -1 at the start."""
        return index + 1

    def alter_step(self, step: Step, world: WorldModel) -> Step:
        """Return the step to run in place of `step`, each time that it is begun."""
        return step

    def alter_move(self, step: Step, moves: list[Move], index: int, hand: Pose) -> Move:
        """Return the move to make in place of the one at `index`, each time that it is begun."""
        return moves[index]

    def on_restart(self) -> None:
        """Note that a correction has sent the run to the start of a step."""
