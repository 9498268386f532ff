"""Tells how far a policy is with a step, from the gripper and the labware alone."""

import cmath
import math

import numpy as np

from labrobfail_supervisor.execution.aim import Aim, Stage, goal_m
from labrobfail_supervisor.execution.clearance import depth_m, hand_points_m
from labrobfail_supervisor.execution.grasps import heading
from labrobfail_supervisor.execution.policy.run import PolicyRun, Posture
from labrobfail_supervisor.execution.pose import UP, Array
from labrobfail_supervisor.execution.skills.mix import turns_of
from labrobfail_supervisor.protocol import fixtures
from labrobfail_supervisor.protocol.expected_state import SETTING_DOWN, TAKING
from labrobfail_supervisor.protocol.labware import LOOSE, LabwareKind
from labrobfail_supervisor.protocol.shapes import grip_radius_m, hollow

AT_M = 0.08
"""A policy that acts within this of a goal means that goal. It may see that the goal has moved."""
NEAR_M, HOVER_M, LINED_UP_M = 0.05, 0.02, 0.02
GRASPING_M, PLAY_M = 0.025, 0.001
LIFTED_M, CARRIED_M, LEFT_M = 0.012, 0.03, 0.05
UPRIGHT_RAD, RIGHTED_RAD, BEFORE_FLOW_RAD, LATEST_FLOW_RAD = 0.1, 0.3, 0.2, 1.2
OVER_BUTTON_M, AT_BUTTON_M, PRESSED_M = 0.055, 0.028, 0.014


class StepProgress:
    """The progress of a step that is inspected as soon as it begins. The others build on it.

    The arm is inspected before it first `is_near`, and whenever it comes to `touch` or `act`.
    """

    def __init__(self, run: PolicyRun) -> None:
        self._run, self._step, self._world = run, run.step, run.world
        self.acted = False

    def is_near(self, hand: Posture) -> bool:
        return True

    def touches(self, hand: Posture) -> bool:
        return False

    def acts(self, hand: Posture) -> bool:
        return False

    def aim(self, stage: Stage, before: Posture, hand: Posture) -> Aim | None:
        """Return what the hand aims at, or None if it is making no attempt at the goal."""
        return None

    def is_done(self, hand: Posture) -> bool:
        """Return whether the step is done. It is called at every tick of the policy's motion."""
        return False


class Shaking(StepProgress):
    def __init__(self, run: PolicyRun) -> None:
        super().__init__(run)
        self._place_m: complex | None = None
        self._way_m, self._veered_rad = 0j, 0.0

    def is_done(self, hand: Posture) -> bool:
        place_m = complex(*hand.pose.position_m[:2])
        self._place_m = place_m if self._place_m is None else self._place_m
        if abs(way_m := place_m - self._place_m) > 3 * PLAY_M:
            self._veered_rad += abs(cmath.phase(way_m * self._way_m.conjugate()))
            self._place_m, self._way_m = place_m, way_m
        return self._veered_rad > math.pi * turns_of(self._step)


class Aiming(StepProgress):
    """A step that takes one point, of the hand or of its load, to a goal."""

    def __init__(self, run: PolicyRun) -> None:
        super().__init__(run)
        self._written_m = goal_m(run.step, run.world)

    def aim(self, stage: Stage, before: Posture, hand: Posture) -> Aim | None:
        x_m, y_m, _ = self._point_m(hand)
        return Aim(stage=stage, point_m=(x_m, y_m), forward=self._forward(stage, hand))

    def _point_m(self, hand: Posture) -> Array:
        load = self._run.load
        return load.base_m(hand.pose) if load else hand.pose.position_m

    def _forward(self, stage: Stage, hand: Posture) -> tuple[float, float] | None:
        return None

    def _way_m(self, hand: Posture) -> Array:
        """To the goal, as far as corrections have shown where it is."""
        return np.asarray(self._written_m + self._run.adjustment.offset_m - self._point_m(hand))

    def _aside_m(self, hand: Posture) -> float:
        return float(np.hypot(*self._way_m(hand)[:2]))

    def _above_m(self, hand: Posture) -> float:
        return float(self._point_m(hand)[2] - self._written_m[2])


class Gripping(Aiming):
    """The fingers close on something round and upright."""

    _radius_m: float

    def _closed(self, hand: Posture) -> bool:
        return hand.finger_m <= self._radius_m + PLAY_M

    def _forward(self, stage: Stage, hand: Posture) -> tuple[float, float]:
        _, closing, along = hand.pose.rotation.as_matrix().T
        forward = np.cross(closing, UP)
        forward *= math.copysign(1 / max(float(np.linalg.norm(forward)), 1e-9), forward @ along)
        return forward[0], forward[1]


class Taking(Gripping):
    def __init__(self, run: PolicyRun) -> None:
        super().__init__(run)
        self._item = run.protocol.labware[run.step.object]
        self._radius_m = grip_radius_m(self._item)
        self._tried_m: Array | None = None

    def is_near(self, hand: Posture) -> bool:
        outside_m = np.maximum([self._aside_m(hand) - self._radius_m, self._above_m(hand)], 0)
        off_line_m = abs(hand.pose.rotation.apply([0.0, 1.0, 0.0])[:2] @ self._way_m(hand)[:2])
        return bool(np.hypot(*outside_m) < NEAR_M and off_line_m < LINED_UP_M)

    def touches(self, hand: Posture) -> bool:
        base_m = self._world.where_m(self._step.object) + self._run.adjustment.offset_m * [1, 1, 0]
        points_m = hand_points_m(hand.pose, max(hand.finger_m, self._radius_m + LINED_UP_M / 2))
        return not self._closed(hand) and bool(depth_m(points_m, self._item, base_m).max() > 0)

    def acts(self, hand: Posture) -> bool:
        return self._closed(hand)

    def aim(self, stage: Stage, before: Posture, hand: Posture) -> Aim | None:
        in_the_air = stage == "acting" and not self._is_at_labware(hand)
        return None if in_the_air else super().aim(stage, before, hand)

    def is_done(self, hand: Posture) -> bool:
        load, self.acted = self._run.load, bool(self._world.holding)
        if load is None:
            self._note_empty(hand)
            return False
        way_m, holder = load.base_m(hand.pose) - load.stood_m, self._world.seats[load.name][0]
        lifted = way_m[2] > _hole_m(self._run, holder, load.stood_m) + LIFTED_M
        carried = np.hypot(*way_m[:2]) > CARRIED_M and way_m[2] > 0
        return bool(lifted or carried) and not self._world.way_out(hand.pose)

    def _point_m(self, hand: Posture) -> Array:
        return hand.pose.position_m

    def _is_at_labware(self, hand: Posture) -> bool:
        """At its own, or at other labware by mistake."""
        tip_m = hand.pose.position_m
        tops_m = [
            self._world.where_m(name) + item.height_m * UP
            for name, item in self._run.protocol.labware.items()
            if item.kind in LOOSE and (item.position_m or item.at)
        ]
        return any(
            np.hypot(*(top_m - tip_m)[:2]) < self._radius_m + GRASPING_M
            and tip_m[2] < top_m[2] + HOVER_M / 2
            for top_m in (*tops_m, self._written_m + self._run.adjustment.offset_m)
        )

    def _note_empty(self, hand: Posture) -> None:
        if not self._closed(hand):
            self._tried_m = None
            self._run.note_let_go(hand.pose, seated=False)
        elif self._tried_m is None:
            self._tried_m = hand.pose.position_m if self._is_at_labware(hand) else None
        elif hand.finger_m < PLAY_M and math.dist(self._tried_m, hand.pose.position_m) > CARRIED_M:
            self._run.note_missed()


class SettingDown(Aiming):
    def __init__(self, run: PolicyRun) -> None:
        super().__init__(run)
        step, self._holder = run.step, run.step.target or run.world.seats[run.step.object][0]
        self._hole_m = _hole_m(run, self._holder, self._written_m)
        self._from_m = run.world.where_m(step.object)
        self._let_go_m: Array | None = None
        later = run.protocol.steps[run.step_index + 1 :]
        after = next((each for each in later if each.skill not in ("wait", "inspect")), None)
        self._retaken = not after or (after.skill in TAKING and after.object == step.object)

    def is_near(self, hand: Posture) -> bool:
        if not (self._run.load and self._step.target):
            return False
        if self._in_cabinet:
            return self._world.way_out(hand.pose) is not None
        return self._aside_m(hand) < LINED_UP_M and self._above_m(hand) < self._hole_m + HOVER_M

    def touches(self, hand: Posture) -> bool:
        low = self._run.load and self._hole_m and self._above_m(hand) < self._hole_m + PLAY_M
        return bool(low and self._aside_m(hand) < AT_M / 2 and self._is_at_seat(hand))

    def acts(self, hand: Posture) -> bool:
        return self._run.would_let_go(hand.finger_m)

    def aim(self, stage: Stage, before: Posture, hand: Posture) -> Aim | None:
        set_aside = stage == "acting" and not self._is_at_seat(hand)
        return None if set_aside else super().aim(stage, before, hand)

    def is_done(self, hand: Posture) -> bool:
        if self._run.load:
            self._let_go_m = hand.pose.position_m if self._is_at_seat(hand) else None
        self.acted = self._let_go_m is not None and not self._run.load
        if not self.acted or self._let_go_m is None:
            return False
        # Until the hand has left, it may yet take the labware again to set it straight.
        left = math.dist(self._let_go_m, hand.pose.position_m) > LEFT_M
        return self._retaken or (left and not self._world.way_out(hand.pose))

    @property
    def seated(self) -> bool:
        return self._let_go_m is not None

    @property
    def _in_cabinet(self) -> bool:
        return self._world.kind_of(self._holder) is LabwareKind.CABINET

    def _forward(self, stage: Stage, hand: Posture) -> tuple[float, float] | None:
        x, y, _ = heading(self._written_m)
        return (x, y) if stage == "near" and self._in_cabinet else None

    def _is_at_seat(self, hand: Posture) -> bool:
        """Anywhere else, such as back where it came from, it is only put down to be taken anew."""
        back_m = math.dist(self._from_m[:2], self._point_m(hand)[:2])
        return self._aside_m(hand) < (min(AT_M, 2 * back_m) if self._step.target else AT_M)


class Pouring(Aiming):
    def __init__(self, run: PolicyRun) -> None:
        super().__init__(run)
        inside = hollow(run.protocol.labware[run.step.object])
        there_ml = run.world.volume_ml(run.step, run.step.object)
        moved_ml = min(run.step.volume_ml or there_ml, there_ml)
        self._flow_rad = min(inside.tilt_rad(there_ml), LATEST_FLOW_RAD) - BEFORE_FLOW_RAD
        self._flow_rad = max(self._flow_rad, 1.5 * UPRIGHT_RAD)
        self._enough_rad = inside.tilt_rad(there_ml - 0.8 * moved_ml)
        self._most_rad = 0.0

    def is_near(self, hand: Posture) -> bool:
        return self._tilt_rad(hand) > UPRIGHT_RAD and self._aside_m(hand) < AT_M

    def acts(self, hand: Posture) -> bool:
        return self._tilt_rad(hand) > self._flow_rad

    def is_done(self, hand: Posture) -> bool:
        self._most_rad = max(self._most_rad, tilt_rad := self._tilt_rad(hand))
        self.acted = self._most_rad >= self._enough_rad and tilt_rad < self._flow_rad
        return self.acted and tilt_rad < RIGHTED_RAD

    def _point_m(self, hand: Posture) -> Array:
        load = self._run.load
        return load.lip_m(hand.pose) if load else hand.pose.position_m

    def _tilt_rad(self, hand: Posture) -> float:
        return self._run.load.tilt_rad(hand.pose) if self._run.load else 0.0


class Dipping(Aiming):
    """A rod or a pipette goes in. A pipette may also dispense from above the rim."""

    def __init__(self, run: PolicyRun) -> None:
        super().__init__(run)
        self._dispenses = run.step.skill == "pipette" and bool(run.step.target)
        self._held_m: float | None = None

    def is_near(self, hand: Posture) -> bool:
        return self._aside_m(hand) < LINED_UP_M and 0 < self._above_m(hand) < HOVER_M

    def acts(self, hand: Posture) -> bool:
        inside = self._aside_m(hand) < AT_M and self._above_m(hand) < 2 * PLAY_M
        return bool(self._run.load) and (inside or self._squeezes(hand))

    def is_done(self, hand: Posture) -> bool:
        self._held_m = hand.finger_m if self._held_m is None else self._held_m
        self.acted |= self._squeezes(hand) if self._dispenses else self.acts(hand)
        return self.acted and not self.acts(hand)

    def _squeezes(self, hand: Posture) -> bool:
        held_m = self._held_m
        return self._dispenses and held_m is not None and hand.finger_m < held_m - PLAY_M


class Pressing(Aiming):
    def is_near(self, hand: Posture) -> bool:
        return self._aside_m(hand) < AT_M and self._above_m(hand) < OVER_BUTTON_M

    def acts(self, hand: Posture) -> bool:
        return self._aside_m(hand) < AT_M and self._above_m(hand) < AT_BUTTON_M

    def is_done(self, hand: Posture) -> bool:
        self.acted |= self.acts(hand) and self._above_m(hand) < PRESSED_M
        return self.acted and not self.acts(hand)


class Swinging(Gripping):
    """A door or a drawer is taken by its handle, or pushed, to its other end."""

    _radius_m = fixtures.HANDLE_RADIUS_M

    def __init__(self, run: PolicyRun) -> None:
        super().__init__(run)
        step = run.step
        end_m = fixtures.handle_m(run.protocol.labware[step.target], step.skill == "open")
        self._travel_m = run.world.point_m(step.target, end_m) - self._written_m
        self._began_m: Array | None = None
        self._closest_m = math.inf

    def is_near(self, hand: Posture) -> bool:
        return bool(np.linalg.norm(self._way_m(hand)) < AT_M + HOVER_M / 2)

    def acts(self, hand: Posture) -> bool:
        return self._closed(hand) and bool(np.linalg.norm(self._way_m(hand)) < AT_M)

    def aim(self, stage: Stage, before: Posture, hand: Posture) -> Aim | None:
        grasps = not self._closed(before) and self._aside_m(hand) < NEAR_M
        return super().aim(stage, before, hand) if grasps or stage != "acting" else None

    def is_done(self, hand: Posture) -> bool:
        tip_m, way_m = hand.pose.position_m, self._way_m(hand)
        if self._began_m is None:
            there = self.acts(hand) or np.linalg.norm(way_m) < GRASPING_M
            self._began_m = tip_m if there else None
            return False
        gaps_m = np.array([way_m, self._began_m - tip_m]) + self._travel_m
        gap_m = float(np.hypot(*gaps_m[:, :2].T).min())
        self._closest_m = min(self._closest_m, gap_m)
        self.acted = self._closest_m < CARRIED_M and not self._closed(hand)
        gone_m = max(gap_m - self._closest_m, abs(way_m[2]))
        return self._closest_m < CARRIED_M and gone_m > CARRIED_M


def progress_of(run: PolicyRun) -> StepProgress:
    return _BY_SKILL.get(run.step.skill, StepProgress)(run)


def _hole_m(run: PolicyRun, holder: str, seat_m: Array) -> float:
    """How deep the seat lies in its holder."""
    kind = run.world.kind_of(holder)
    deep = kind in (LabwareKind.RACK, LabwareKind.STAND, LabwareKind.DRAWER)
    return run.protocol.labware[holder].height_m - seat_m[2] if deep else 0.0


_BY_SKILL: dict[str, type[StepProgress]] = {
    **dict.fromkeys(TAKING, Taking),
    **dict.fromkeys(SETTING_DOWN, SettingDown),
    **dict.fromkeys(("stir", "pipette"), Dipping),
    **dict.fromkeys(("open", "close"), Swinging),
    "pour": Pouring,
    "press": Pressing,
    "shake": Shaking,
}
