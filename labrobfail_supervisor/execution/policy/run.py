"""Keeps the state of a run whose motion comes from a policy."""

from dataclasses import dataclass

from labrobfail_supervisor.core.signals import Phase
from labrobfail_supervisor.execution.aim import Aim, announce
from labrobfail_supervisor.execution.moves import Dwell, Follow, Inspect, Move
from labrobfail_supervisor.execution.pose import Pose
from labrobfail_supervisor.execution.run import ProtocolRun
from labrobfail_supervisor.execution.world_model import HeldLabware

CENTRED_M, DEEPEST_M = 0.01, 0.026
SAME_SEAT_M = 0.02


@dataclass(frozen=True)
class Posture:
    """The commanded pose and finger travel."""

    pose: Pose
    finger_m: float


class PolicyRun(ProtocolRun):
    """A run with one move for each phase. `aim` is what the next inspection checks."""

    planned = False
    aim: Aim | None = None
    _load: HeldLabware | None = None
    _held_m = 0.0

    @property
    def load(self) -> HeldLabware | None:
        return self._load if self.world.holding else None

    @property
    def extra(self) -> dict[str, str]:
        return announce(self.aim if isinstance(self.move, Inspect) else None)

    def enter(self, phase: Phase) -> None:
        self.move_index = [move.phase for move in self.moves].index(phase)

    def rewind(self) -> None:
        """Do nothing, as a policy's motion is never taken back."""

    def has_pushed(self, hand: Pose) -> bool:
        """Return False. Contact is unknown, so the step is `unrepeatable` once it acts."""
        return False

    def would_let_go(self, finger_m: float) -> bool:
        return self.load is not None and finger_m > self._held_m

    def note_taken(self, hand: Pose, finger_m: float) -> None:
        name, self._held_m = self.step.object, finger_m
        stood_m = self.world.where_m(name).copy()
        # The fingers centre it between them, but leave it as deep in the hand as it was.
        closing = hand.rotation.apply([0.0, 1.0, 0.0])[:2]
        way_m = stood_m[:2] - hand.position_m[:2]
        aside_m = way_m @ closing
        way_m -= aside_m * closing
        as_written = abs(aside_m) < CENTRED_M and way_m @ way_m < DEEPEST_M**2
        stood_m[:2] = hand.position_m[:2] + way_m * (as_written and not self.adjustment.distance_m)
        self._load = HeldLabware(name, self.protocol.labware[name], hand, stood_m)
        self.world.holding, self.world.grasped_at = name, hand

    def note_missed(self) -> None:
        """Note that the fingers closed on nothing, and the policy goes on as if they had not."""
        self.world.holding, self._load = self.step.object, None

    def note_let_go(self, hand: Pose, seated: bool) -> None:
        world, load = self.world, self.load
        if load:
            base_m = load.base_m(hand)
            base_m[2] = world.floor_m(hand, self.step, load.stood_m)
            if seated and self.step.target:
                world.seats[load.name] = (self.step.target, self.step.slot)
            elif not seated and ((base_m - load.stood_m) ** 2).sum() > SAME_SEAT_M**2:
                world.seats[load.name] = ("", 1)
            world.moved[load.name] = base_m
        world.holding, world.grasped_at = "", None

    def _plan(self) -> list[Move]:
        if self.step.skill in ("inspect", "wait"):
            waiting = [Dwell(Phase.ACT, self.step.duration_s)] * (self.step.skill == "wait")
            return [Follow(Phase.APPROACH), Inspect(), *waiting]
        return [Follow(Phase.APPROACH), Inspect(), Follow(Phase.ACT), Follow(Phase.LEAVE)]
