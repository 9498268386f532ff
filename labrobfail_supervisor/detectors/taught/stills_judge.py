"""Verdicts from a model of single pictures: by pixels where the scene repeats, and by features."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from labrobfail_supervisor.cameras.frames import Pixels
from labrobfail_supervisor.core.taxonomy import Severity
from labrobfail_supervisor.core.verdict import State, Verdict, score_of
from labrobfail_supervisor.detectors.interface import Observation
from labrobfail_supervisor.detectors.taught import cues
from labrobfail_supervisor.detectors.taught.backbone import pooled
from labrobfail_supervisor.detectors.taught.model import StillsModel
from labrobfail_supervisor.detectors.taught.pixels.pictures import Map, Mask
from labrobfail_supervisor.detectors.taught.pixels.references import StepPhase, View, step_phase_of
from labrobfail_supervisor.detectors.taught.pixels.viewpoint import OTHER_SCENE
from labrobfail_supervisor.detectors.taught.readings import Reading
from labrobfail_supervisor.detectors.taught.sample import Signals


def still_readings(novelty: Map, name: str, view: View, new_view: bool) -> list[Reading]:
    """Return the readings of a picture's novelty, in the channels of a known or a `new_view`."""
    peak, contrast = (
        (cues.NEW_VIEW, cues.NEW_VIEW_CONTRAST) if new_view else (cues.PEAK, cues.CONTRAST)
    )
    watched = pooled(novelty * view.regions.watched(view.grid))
    usual = np.median(novelty[view.regions.steady(view.grid)])
    return [
        Reading(peak, watched, Signals(0.0), name),
        Reading(contrast, (watched - usual).clip(0), Signals(0.0), name),
    ]


def _is_displacement(verdict: Verdict) -> bool:
    return verdict.extra.get("measure") == cues.DISPLACEMENT.name and not verdict.failure_type


class StillsJudge:
    """Judges each picture by itself. A failure with no name gets `severity`."""

    def __init__(self, model: StillsModel, severity: Severity = Severity.CRITICAL) -> None:
        self._model, self._severity = model, severity

    def judge(self, views: Mapping[str, Pixels], seen: Observation) -> Verdict:
        step_phase, inspecting = step_phase_of(seen.event), bool(seen.inspection_id)
        verdicts = [self.judge_view(name, views[name], step_phase, inspecting) for name in views]
        if seen.corrected:
            verdicts = [Verdict(State.OK) if _is_displacement(each) else each for each in verdicts]
        return max(verdicts, key=self._severity_order)

    def judge_view(
        self,
        name: str,
        pixels: Pixels,
        step_phase: StepPhase,
        inspecting: bool = False,
        allowed: Mask | None = None,
    ) -> Verdict:
        """Judge one picture, by only the `allowed` references if those are given.

        A scene that it was not taught is judged by features alone, if the good pictures showed
        several. That is no evidence for an inspection, unless the camera roams.
        """
        model, view = self._model, self._model.card.views[name]
        verdict = model.pixel_judges[name].judge(pixels, step_phase, allowed)
        if verdict.state is not State.OK:
            verdict = replace(
                verdict, view=name, extra={**verdict.extra, "cue": str(cues.Cue.FINE_CHANGE)}
            )
        new_view = verdict.reason == OTHER_SCENE and (view.roams or not inspecting)
        if model.backbone is None or not (new_view or verdict.state is State.OK):
            return verdict
        novelty = model.banks[name].novelty(model.backbone.features(pixels, view))
        limits = model.card.limits
        found = [
            (reading.value / limits[reading.channel], reading)
            for reading in still_readings(novelty, name, view, new_view)
            if reading.channel in limits
        ]
        if not found:
            return verdict
        excess, worst = max(found, key=lambda each: each[0])
        if excess > 1:
            extra = {"cue": str(worst.measure.cue), "measure": worst.measure.name}
            failure = Verdict(
                State.FAILURE, score_of(excess), reason=worst.measure.words, extra=extra
            )
            return replace(failure, view=name, region=worst.region)
        if new_view:
            reason = "no good picture shows this scene, so only large changes would be seen"
            return Verdict(State.OK, score_of(excess), reason=reason)
        return replace(verdict, score=max(verdict.score, score_of(excess)))

    def good_picture(self, name: str, seen: Pixels, step_id: str) -> Pixels:
        return self._model.pixel_judges[name].references.coarse_score(seen, (step_id, ""), 0.0).good

    def _severity_order(self, verdict: Verdict) -> tuple[float, bool, bool, float]:
        """A view that cannot be judged outranks a failure that would let the arm go on."""
        rank = {State.OK: -1.0, State.UNKNOWN: Severity.RECOVERABLE.rank + 0.5}.get(verdict.state)
        grade = (verdict.severity or self._severity).rank if rank is None else rank
        return grade, verdict.failure_type is not None, not _is_displacement(verdict), verdict.score
