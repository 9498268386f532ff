"""Verdicts from a model that has learnt a task."""

import math
import os
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import cache

import numpy as np

from labrobfail_supervisor.cameras.decoding import Decoder
from labrobfail_supervisor.cameras.frames import Pixels
from labrobfail_supervisor.core.taxonomy import FailureType, Severity
from labrobfail_supervisor.core.verdict import Action, Remedy, State, Verdict, score_of
from labrobfail_supervisor.detectors.interface import Observation
from labrobfail_supervisor.detectors.taught import cues
from labrobfail_supervisor.detectors.taught.geometry.judge import GeometryJudge
from labrobfail_supervisor.detectors.taught.model import TaskModel
from labrobfail_supervisor.detectors.taught.monitor import Assessment, Monitor
from labrobfail_supervisor.detectors.taught.named_failures import named, recall_alarm
from labrobfail_supervisor.detectors.taught.pixels import pictures, viewpoint
from labrobfail_supervisor.detectors.taught.pixels.references import compare
from labrobfail_supervisor.detectors.taught.sample import EncodedPicture, Sample, Signals
from labrobfail_supervisor.protocol.expected_state import TAKING
from labrobfail_supervisor.protocol.steps import Step

LEAST_PERIOD_S = 0.09
"""Frames that follow sooner get the last verdict again, which leaves processor time for others."""
BACKING_UP = 1.8
_REGRASP = Remedy(Action.REGRASP, text="Open the gripper, and take it again.")


@cache
def _pool(process: int) -> ThreadPoolExecutor:
    """One for each process, as a forked one, such as a vector environment's, has no threads."""
    return ThreadPoolExecutor(thread_name_prefix="taught")


def _beside_geometry(limits: Mapping[str, float]) -> dict[str, float]:
    """Return the limits for a run whose geometry is being measured.

    Where things are, and so what has been done, is then known better in metres. The features only
    back that up, and a shadow is enough to move them a little.
    """
    return {
        channel: limit * (BACKING_UP if measure in (cues.NOVELTY, cues.ARRIVAL) else 1)
        for channel, limit in limits.items()
        if (measure := cues.measure_of(channel)) not in cues.OF_PLACE
        if measure.cue is not cues.Cue.ORDER
    }


class TaskJudge:
    """Follows one cell, or one recording. Only the `judged` views' pictures can raise an alarm."""

    def __init__(self, model: TaskModel, judged: list[str]) -> None:
        self._model, card = model, model.card
        counted = {"", *judged}
        self._limits = {k: v for k, v in card.limits.items() if k.partition(":")[2] in counted}
        looser = card.limits_without_signals
        self._looser = {k: max(v, looser.get(k, v)) for k, v in self._limits.items()}
        self._monitor = Monitor(model.task, card.views, self._limits, model.allowances)
        self._verdict, self._judged_s = Verdict(State.OK), -math.inf
        self._skipped: tuple[Mapping[str, Pixels], Observation] | None = None
        self._complete = self._measured = False
        self._geometry = GeometryJudge(model.geometry, judged) if model.geometry else None

    def begin_recording(self, complete: bool) -> None:
        self._complete, self._monitor.expects_run = complete, True
        if not complete:
            self._monitor.join()

    def judge(self, views: Mapping[str, Pixels], seen: Observation) -> Verdict:
        measured = self._geometry.judge(views, seen) if self._geometry else None
        verdict = self._by_appearance(views, seen)
        # What has been measured comes first, but not a correction while something foreign shows.
        foreign = cues.MEASURES.get(verdict.extra.get("measure", "")) in cues.FOREIGN
        if measured is None or verdict.state is State.UNKNOWN or (foreign and measured.remedy):
            return verdict
        progress = {key: verdict.extra[key] for key in ("stage", "progress")}
        return replace(measured, extra={**progress, **measured.extra})

    def _by_appearance(self, views: Mapping[str, Pixels], seen: Observation) -> Verdict:
        soon = 0 < seen.frames.captured_s - self._judged_s < LEAST_PERIOD_S
        if soon and seen.timed and not seen.inspection_id:
            self._skipped = views, seen
            return replace(self._verdict, extra={**self._verdict.extra, "repeated": "true"})
        return self._judge(views, seen)

    def end_recording(self) -> Verdict | None:
        if not self._complete:
            return None
        last = self._judge(*self._skipped) if self._skipped else self._verdict
        return (
            last
            if last.state is not State.OK
            else self._to_verdict(self._monitor.finish(), {}, "", None)
        )

    def good_picture(self, view: str, verdict: Verdict) -> Pixels:
        examples = self._model.examples[view]
        state = round(float(verdict.extra.get("progress", 0)) * (len(examples) - 1))
        ended = verdict.extra.get("measure") in (cues.RESULT.name, cues.SHORTFALL.name)
        return Decoder().compressed(examples[-1 if ended else state])

    def _judge(self, views: Mapping[str, Pixels], seen: Observation) -> Verdict:
        card, signals = self._model.card, Signals.of(seen)
        encoded = _pool(os.getpid()).map(self._encode, views, views.values())
        sample = Sample(signals, dict(zip(views, encoded, strict=True)))
        has_signals = signals.joints.keys() >= set(card.joints)
        has_signals &= not card.steps or signals.step_id in card.steps
        self._monitor.limits = self._limits if has_signals else self._looser
        # The sample after a run's last is the one that judges its result.
        measured, self._measured = self._measured, bool(self._geometry and self._geometry.active)
        if measured or self._measured:
            self._monitor.limits = _beside_geometry(self._monitor.limits)
        found = self._monitor.update(sample) if seen.timed else self._monitor.judge_still(sample)
        step = seen.protocol.step(signals.step_id) if seen.protocol else None
        self._verdict = self._to_verdict(found, views, signals.step_id, step)
        self._judged_s, self._skipped = signals.time_s, None
        return self._verdict

    def _encode(self, name: str, pixels: Pixels) -> EncodedPicture:
        view = self._model.card.views[name]
        encoded = self._model.encoders[name](
            pixels, self._model.backbone.features(pixels, view), view
        )
        if self._geometry is None:
            return encoded
        relevant, novelty = self._geometry.relevant(name, view), encoded.novelty
        return replace(encoded, novelty=np.where(relevant, novelty, np.median(novelty)))

    def _to_verdict(
        self, found: Assessment, views: Mapping[str, Pixels], step_id: str, step: Step | None
    ) -> Verdict:
        extra = {"stage": str(found.stage), "progress": f"{found.progress:.2f}"}
        verdict = Verdict(State.OK, score_of(found.excess), extra=extra)
        if (alarm := found.alarm) is None:
            return verdict
        measure, kind = alarm.measure, alarm.failure_type or alarm.measure.failure_type
        if kind is FailureType.GRASP_TARGET_MISALIGNMENT and step and step.skill not in TAKING:
            # Soon after a grasp it looks like a missed one, but this step has none to repeat.
            kind = measure.failure_type
        read = {"channel": alarm.channel, "reading": f"{alarm.value:.4g}"}
        verdict = replace(
            verdict,
            state=State.FAILURE,
            failure_type=kind,
            onset_frame=alarm.onset.frame,
            onset_ns=alarm.onset.stamp_ns,
            reason=measure.words,
            view=alarm.view,
            region=alarm.region,
            extra={**extra, **read, "cue": str(measure.cue), "measure": measure.name},
        )
        doubt = measure.words if measure is cues.SCENE else ""
        if measure is cues.ABSENCE and alarm.view in views:
            doubt = self._camera_trouble(alarm.view, views[alarm.view], verdict)
        if doubt:
            return Verdict(State.UNKNOWN, verdict.score, reason=doubt, view=alarm.view, extra=extra)
        if kind is FailureType.GRASP_TARGET_MISALIGNMENT and step_id:
            verdict = replace(verdict, severity=Severity.RECOVERABLE, remedy=_REGRASP)
        return named(verdict, recall_alarm(verdict, step_id, self._model.card.names))

    def _camera_trouble(self, name: str, pixels: Pixels, verdict: Verdict) -> str:
        view = self._model.card.views[name]
        good = self.good_picture(name, verdict)
        seen = pictures.resized(pixels, pictures.size_of(good))
        return "" if view.rides else viewpoint.mismatch(compare(view, good, seen), view)
