"""Measures the hand against the good runs' pose relative to the target, and says how to mend it."""

import math
from collections import deque
from collections.abc import Mapping

import cv2
import numpy as np

from labrobfail_supervisor.cameras.frames import Pixels
from labrobfail_supervisor.core.correction_text import finish_motion, move_by, take_instead
from labrobfail_supervisor.core.signals import Phase
from labrobfail_supervisor.core.taxonomy import FailureType, Severity
from labrobfail_supervisor.core.verdict import Remedy, State, Verdict, score_of
from labrobfail_supervisor.detectors.interface import Observation
from labrobfail_supervisor.detectors.taught.geometry.cell import CellGeometry, InspectedStep
from labrobfail_supervisor.detectors.taught.geometry.matching import gradients_of, locate
from labrobfail_supervisor.execution.chain import ArmPose
from labrobfail_supervisor.execution.pose import Array
from labrobfail_supervisor.protocol import tolerances
from labrobfail_supervisor.protocol.expected_state import TAKING
from labrobfail_supervisor.protocol.steps import Step

BEYOND_A_MISS_M = 0.09
WITHIN_TOLERANCE = 0.8
"""A miss of less than this share of its step's tolerance is let pass in any cell."""
STILL_M, STILL_S, OFF_REST_M = 0.0008, 0.29, 0.005


class AimCheck:
    """Follows one run.

    Attributes:
        moved_m: For each step, how far its target was from its anchor when it was last found.
    """

    def __init__(self, cell: CellGeometry) -> None:
        self.moved_m: dict[str, Array] = {}
        self._steps = {each.step: each for each in cell.steps}
        self._cameras = {view.name: view.camera for view in cell.views}
        self._step_id = self._held_step = ""
        self._at_start: Mapping[str, Pixels] = {}
        self._inspected_m: Array | None = None
        self._tips = deque[tuple[float, Array]]()

    def measures(self, step_id: str) -> bool:
        return step_id in self._steps and math.isfinite(self._steps[step_id].limit_m)

    def find(self, step_id: str, views: Mapping[str, Pixels]) -> Array | None:
        """Return how far the step's target has moved, if the views show it."""
        gradients = {
            name: gradients_of(views[name]) for name in self._cameras.keys() & views.keys()
        }
        if found := locate(self._steps[step_id].target, self._cameras, gradients):
            self.moved_m[step_id] = found[0]
        return found[0] if found else None

    def judge(
        self, views: Mapping[str, Pixels], seen: Observation, pose: ArmPose
    ) -> Verdict | None:
        """Return a miss at an inspection, or a stall after it. Call it on every frame set."""
        if (event := seen.event) is None or (usual := self._steps.get(event.step_id)) is None:
            return None
        if event.step_id != self._step_id:
            self._step_id, self._at_start, self._inspected_m = event.step_id, views, None
        # A hold ends the inspection that called for it, so the step is remembered.
        held = self._held_step == event.step_id and seen.paused and not seen.stopped
        self._held_step = ""
        if (seen.inspection_id or held) and bool(event.holding) == usual.loaded:
            self._inspected_m = pose.tip_m
            step = seen.protocol.step(event.step_id) if seen.protocol else None
            least_m = 0.0
            if seen.protocol and step and tolerances.aimed_at(step):
                least_m = WITHIN_TOLERANCE * tolerances.tolerance_m(seen.protocol, step)
            return self._miss(usual, least_m, step, views, pose)
        working = event.phase in (Phase.ACT, Phase.LEAVE) and not seen.paused
        return self._stall(usual, pose.tip_m if working else None, seen.frames.captured_s)

    def _miss(
        self,
        usual: InspectedStep,
        least_m: float,
        step: Step | None,
        views: Mapping[str, Pixels],
        pose: ArmPose,
    ) -> Verdict | None:
        name = (tolerances.aimed_at(step) if step else "") or "the target"
        shift_m, lasting = np.zeros(3), step is not None and step.cannot_be_undone
        if self.measures(usual.step):
            moved_m = self.find(usual.step, views)
            if moved_m is None and not lasting:
                # A hand that is off may hide what it has missed.
                moved_m = self.find(usual.step, self._at_start)
            if moved_m is not None:
                shift_m = usual.tip_m + moved_m - pose.tip_m
            elif lasting:
                self._held_step = usual.step
                reason = f"{name} is not to be seen as it is in the good runs"
                return Verdict(State.FAILURE, 1.0, severity=Severity.CRITICAL, reason=reason)
        turn_rad = cv2.Rodrigues(usual.axes @ pose.axes.T)[0].ravel()
        off_m, off_rad = math.hypot(*shift_m[:2]), math.hypot(*turn_rad)
        excesses = (
            off_m / max(usual.limit_m, least_m),
            abs(shift_m[2]) / usual.height_limit_m,
            off_rad / usual.limit_rad,
        )
        aside, off_level, twisted = (excess > 1 for excess in excesses)
        shift_m *= [aside, aside, off_level]
        if off_m > BEYOND_A_MISS_M:
            taking = step is not None and step.skill in TAKING
            kind, remedy = FailureType.PROTOCOL_VIOLATION, take_instead(name, "that", taking)
            reason = f"the hand goes to something other than {name}"
        elif twisted:
            kind, remedy = FailureType.POSE_CONTROL_ERROR, move_by(shift_m, turn_rad)
            reason = f"the hand is twisted by {np.degrees(off_rad):.0f} degrees at {name}"
        elif aside or off_level:
            kind, remedy = _kind_of_miss(step, usual.loaded), move_by(shift_m)
            reason = f"the hand is {math.hypot(*shift_m) * 1000:.0f} mm off {name}"
        else:
            return None
        return _correctable(kind, reason, remedy, max(excesses), "offset")

    def _stall(self, usual: InspectedStep, tip_m: Array | None, time_s: float) -> Verdict | None:
        """The hand stands still where no good run does."""
        if tip_m is None or self._inspected_m is None or not len(usual.rests_m):
            self._tips.clear()
            return None
        self._tips.append((time_s, tip_m))
        while math.dist(self._tips[0][1], tip_m) > STILL_M:
            self._tips.popleft()
        short_m = float(np.linalg.norm(usual.rests_m - (tip_m - self._inspected_m), axis=1).min())
        if time_s - self._tips[0][0] < STILL_S or short_m < OFF_REST_M:
            return None
        reason = "the hand has stopped where no good run does"
        kind, remedy = FailureType.INCOMPLETE_TRAJECTORY, finish_motion(short_m)
        return _correctable(kind, reason, remedy, short_m / OFF_REST_M, "progress")


def _kind_of_miss(step: Step | None, loaded: bool) -> FailureType:
    if step and step.skill in tolerances.MISS_OF_SKILL:
        return tolerances.MISS_OF_SKILL[step.skill]
    return (
        FailureType.TARGET_POSITIONING_DEVIATION
        if loaded
        else FailureType.GRASP_TARGET_MISALIGNMENT
    )


def _correctable(
    kind: FailureType, reason: str, remedy: Remedy, excess: float, cue: str
) -> Verdict:
    return Verdict(
        State.FAILURE,
        score_of(excess),
        kind,
        Severity.RECOVERABLE,
        reason=reason,
        remedy=remedy,
        extra={"cue": cue},
    )
