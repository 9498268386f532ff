"""Keeps track of where a run stands in its protocol."""

from collections import defaultdict
from dataclasses import dataclass, field

import numpy as np
from scipy.spatial.transform import Rotation

from labrobfail_supervisor.core.errors import InputError, not_one_of
from labrobfail_supervisor.core.signals import POURED, InspectionRequest, Phase
from labrobfail_supervisor.execution.fault_hooks import FaultHooks
from labrobfail_supervisor.execution.moves import Fingers, Grip, Inspect, Move, Reach
from labrobfail_supervisor.execution.pose import Array, Pose
from labrobfail_supervisor.execution.skills import SKILLS
from labrobfail_supervisor.execution.world_model import HeldLabware, WorldModel
from labrobfail_supervisor.gating.correction_budget import Spent
from labrobfail_supervisor.protocol.expected_state import SETTING_DOWN, TAKING
from labrobfail_supervisor.protocol.labware import LabwareKind
from labrobfail_supervisor.protocol.steps import Protocol, Step

MOST_TILTS = 3
PUSHED_M = 0.03
WORKING = ("press", "open", "close")
EMPTY_HANDED = (*TAKING, *WORKING)
LOADED = (*SETTING_DOWN, "pour", "stir", "shake", "pipette")


@dataclass
class Adjustment(Spent):
    """What corrections have done to one step. It outlasts a redo, as a systematic fault does."""

    offset_m: Array = field(default_factory=lambda: np.zeros(3))
    turn: Rotation = field(default_factory=Rotation.identity)
    labware: str = ""
    tilts: int = 0
    poured: bool = False


class ProtocolRun:
    """One run of a protocol: its step, its move, and what corrections have changed.

    Attributes:
        irreversibly_started: The steps that take no more corrections.
        unrepeatable: The steps that have worked a button or a handle, which a redo would not undo.
        engaged: The step has passed its inspection, so the hand may be in or on labware.
        planned: The motion is that of the skills.
    """

    planned = True

    def __init__(self, run_id: str, protocol: Protocol, hooks: FaultHooks | None = None) -> None:
        self.hooks = hooks or FaultHooks()
        self.run_id = run_id
        self.protocol = protocol
        self.world = WorldModel(protocol)
        self.irreversibly_started: set[int] = set()
        self.unrepeatable: set[int] = set()
        self.finished = False
        self._adjustments = defaultdict[int, Adjustment](Adjustment)
        self.go_to(self.hooks.next_index(-1))

    @property
    def adjustment(self) -> Adjustment:
        return self._adjustments[self.step_index]

    @property
    def move(self) -> Move:
        return self.moves[self.move_index]

    @property
    def extra(self) -> dict[str, str]:
        """The `extra` of its step events."""
        again = self.adjustment.poured and self.move.phase in (Phase.APPROACH, Phase.INSPECT)
        return {POURED: "true"} if again else {}

    @property
    def load(self) -> HeldLabware | None:
        world, name = self.world, self.world.holding
        if not (name and world.grasped_at):
            return None
        return HeldLabware(
            name, self.protocol.labware[name], world.grasped_at, world.origin_m(name)
        )

    @property
    def confined(self) -> bool:
        """Whether the step works in a mouth or a hole, at a handle, or on a raised seat."""
        if self.step.skill in SETTING_DOWN:
            seat = self.step.target or self.world.seats[self.step.object][0]
            return self.world.kind_of(seat) not in (None, LabwareKind.PAD)
        return self.step.skill in ("stir", "pipette", "open", "close")

    @property
    def inspection(self) -> InspectionRequest:
        step = self.step
        # A shift may have taken the hand off its seat, and only eyes can tell.
        shifted = self.confined and self.adjustment.distance_m > 0
        allow_blind = not (step.irreversible or step.skill == "inspect" or shifted)
        return InspectionRequest("", self.run_id, step.id, step.max_hold_s, allow_blind)

    def aimed(self, pose: Pose) -> Pose:
        return pose.moved(self.adjustment.offset_m, self.adjustment.turn)

    def go_to(self, step_index: int) -> None:
        self.step_index = step_index
        self.move_index = 0
        self.engaged = False
        self._dwelling_since_s: float | None = None
        step = self.hooks.alter_step(self.protocol.steps[step_index], self.world)
        labware = self.adjustment.labware
        changes = {"object": labware or step.object, "irreversible": step.cannot_be_undone}
        self.step: Step = step.model_copy(update=changes)
        if self.step.skill not in SKILLS:
            raise InputError(not_one_of("skill", self.step.skill, SKILLS))
        self.moves = self._plan()

    def _plan(self) -> list[Move]:
        return SKILLS[self.step.skill](self.step, self.world)

    def advance(self) -> None:
        if isinstance(self.move, Inspect) and self.step.irreversible:
            self.irreversibly_started.add(self.step_index)
        self.engaged |= isinstance(self.move, Inspect)
        if self.move_index + 1 < len(self.moves):
            self.move_index += 1
            self.engaged &= not isinstance(self.move, Inspect)
            return
        self.world.note_done(self.step)
        next_index = self.hooks.next_index(self.step_index)
        if next_index < len(self.protocol.steps):
            self.go_to(next_index)
        else:
            self.finished = True

    def rewind(self) -> None:
        """After an interruption, take the final pose again and have it inspected again."""
        # Only the move that follows the inspection can be taken back; later ones carry on.
        for index in (self.move_index, self.move_index - 1):
            if index > 0 and isinstance(self.moves[index], Inspect):
                self.move_index = index - 1
                return

    def has_dwelt(self, duration_s: float, now_s: float) -> bool:
        """Return whether a wait is over. It runs on through a hold, as the chemistry does."""
        if self._dwelling_since_s is None:
            self._dwelling_since_s = now_s
        return now_s - self._dwelling_since_s >= duration_s

    def note_grip(self, grip: Grip, hand: Pose, loaded: bool) -> None:
        """Update the world model with a grip that has been made, or is about to be let go."""
        world, name = self.world, self.world.holding
        origin_m = world.origin_m(name) if name else hand.position_m
        world.holding = grip.labware
        if grip.labware:
            world.grasped_at = world.grasped_at if name else hand
            return
        world.grasped_at = None
        unmoved = np.hypot(*(hand.position_m - origin_m)[:2]) < 0.005
        if not loaded or (unmoved and self.step.skill not in SETTING_DOWN):
            return
        world.note_release(name, hand, self.step, origin_m)
        # Its place is now known exactly, so what corrected the old place no longer applies.
        for index, adjustment in self._adjustments.items():
            step = self.protocol.steps[index]
            if step.skill in TAKING and (adjustment.labware or step.object) == name:
                adjustment.offset_m, adjustment.turn = np.zeros(3), Rotation.identity()
        if self.step.skill in TAKING:
            self.go_to(self.step_index)

    def note_reach(self, loaded: bool) -> None:
        """Mark the step unrepeatable if the coming reach works a button or a handle."""
        just_inspected = isinstance(self.moves[self.move_index - 1], Inspect)
        stroke = self.step.skill == "press" and not just_inspected
        pull = self.step.skill in ("open", "close") and loaded
        if self.engaged and self.move.phase is Phase.ACT and (stroke or pull):
            self.unrepeatable.add(self.step_index)

    def has_pushed(self, hand: Pose) -> bool:
        """Return whether the hand has pushed a door or a drawer, as even open fingers do."""
        if self.step.skill != "close":
            return False
        closing = next(n for n, move in enumerate(self.moves) if isinstance(move, Fingers))
        at_handle = self.moves[closing - 1]
        assert isinstance(at_handle, Reach)
        gone_m = np.linalg.norm(hand.position_m - self.aimed(at_handle.pose).position_m)
        return self.move_index > closing and bool(gone_m > PUSHED_M)

    def note_tilt(self) -> None:
        """Raise if a pour keeps being broken off. A person who resumes it grants as many again."""
        self.adjustment.poured = True
        self.adjustment.tilts += 1
        if self.adjustment.tilts > MOST_TILTS:
            self.adjustment.tilts = 0
            self.rewind()
            raise InputError(f"step '{self.step.id}' has been interrupted {MOST_TILTS} times")

    def check_hand(self) -> None:
        """Raise unless the hand holds what this step works with."""
        needed = dict.fromkeys(EMPTY_HANDED, "") | dict.fromkeys(LOADED, self.step.object)
        holding = self.world.holding
        if needed.get(self.step.skill, holding) != holding:
            labware = self.step.object or self.step.target
            raise InputError(
                f"the {self.step.skill} of '{labware}' cannot be done with "
                f"{repr(holding) if holding else 'nothing'} in the hand"
            )
