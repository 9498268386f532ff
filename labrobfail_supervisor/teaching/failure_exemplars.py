"""Adds failed runs to a model, so that it can name failures like them."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from labrobfail_supervisor.core.verdict import State, Verdict
from labrobfail_supervisor.detectors.taught.model import Model, TaskModel
from labrobfail_supervisor.detectors.taught.named_failures import (
    FailureExemplars,
    NamedFailure,
    signature,
)
from labrobfail_supervisor.detectors.taught.pixels.judge import PixelJudge
from labrobfail_supervisor.detectors.taught.pixels.pictures import Map
from labrobfail_supervisor.detectors.taught.pixels.references import step_phase_of
from labrobfail_supervisor.detectors.taught.task_judge import TaskJudge
from labrobfail_supervisor.detectors.vlm.correction_parser import parse_correction
from labrobfail_supervisor.files import read_document
from labrobfail_supervisor.protocol.steps import Protocol
from labrobfail_supervisor.recordings.labels import Failure, read_labels
from labrobfail_supervisor.recordings.opening import open_run
from labrobfail_supervisor.recordings.run import FootageRun, Run
from labrobfail_supervisor.review.observations import observations
from labrobfail_supervisor.supervision.progress import Progress
from labrobfail_supervisor.teaching.references import named_frames
from labrobfail_supervisor.teaching.views import view_names

MOST_A_RUN = 24
REPEAT_LIKENESS = 0.95


@dataclass(frozen=True)
class FailedRun:
    run: Run
    failure: Failure
    protocol: Protocol | None = None


def read_runs(labels: Path, cameras: Mapping[str, str]) -> tuple[list[Run], list[FailedRun]]:
    """Return the good runs and the failed runs of a labels file."""
    good, failed = [], []
    for each in read_labels(labels):
        run = open_run(each.run, cameras) if each.run else FootageRun(each.views)
        if each.failure is None:
            good.append(run)
            continue
        progress = Progress(read_document(Protocol, each.protocol) if each.protocol else None)
        progress.learn_protocol(run.protocol_yaml())
        failed.append(FailedRun(run, each.failure, progress.protocol))
    return good, failed


def add_failure_exemplars(model: Model, failed: Iterable[FailedRun]) -> Model:
    """Return the model with the failed runs' names. One that it would not catch gets a warning."""
    names: list[NamedFailure] = []
    rows: dict[str, list[tuple[Map, int]]] = {view: [] for view in model.card.views}
    for each in failed:
        if isinstance(model, TaskModel):
            name = _first_alarm(each, model)
        else:
            step, signatures = _first_signatures(each, model.pixel_judges)
            name = _name(each, step) if signatures else None
            for view, seen in signatures:
                rows[view].append((seen, len(names)))
        if name:
            names.append(name)
        else:
            each.run.warn("it looks like a good run from its onset on, so it would not be caught")
    card = model.card.model_copy(update={"names": tuple(names)})
    if isinstance(model, TaskModel):
        return replace(model, card=card)
    pixel_judges = {
        view: replace(judge, names=card.names, exemplars=_stacked(rows[view]))
        for view, judge in model.pixel_judges.items()
    }
    return replace(model, card=card, pixel_judges=pixel_judges)


def _name(failed: FailedRun, step: str) -> NamedFailure:
    failure = failed.failure
    return NamedFailure(
        type=failure.type,
        severity=failure.severity,
        correction=failure.correction,
        remedy=parse_correction(failure.correction, failed.protocol, step),
        step=step,
    )


def _first_alarm(failed: FailedRun, model: TaskModel) -> NamedFailure | None:
    """Its name, with how the first alarm from its onset on shows."""
    cameras = view_names(failed.run, model.card.views)
    judge, step = TaskJudge(model, list(model.card.views)), ""
    judge.begin_recording(failed.run.complete and failed.run.timed)
    for seen in observations(failed.run, failed.protocol):
        if seen.frames.frames.keys() != cameras.keys():
            continue
        views = {cameras[camera]: frame.pixels for camera, frame in seen.frames.frames.items()}
        verdict, step = judge.judge(views, seen), step_phase_of(seen.event)[0]
        if verdict.state is State.FAILURE and seen.frames.captured_s >= failed.failure.onset_s:
            break
    else:
        verdict = judge.end_recording() or Verdict(State.OK)
    if verdict.state is not State.FAILURE:
        return None
    shown = {"measure": verdict.extra["measure"], "progress": float(verdict.extra["progress"])}
    place = {"view": verdict.view, "region": verdict.region}
    return _name(failed, step).model_copy(update=shown | place)


def _first_signatures(
    failed: FailedRun, pixel_judges: Mapping[str, PixelJudge]
) -> tuple[str, list[tuple[str, Map]]]:
    """The step in which it first shows, and how it looks there. The rest is aftermath."""
    step, signs = "", list[tuple[str, Map]]()
    for view, frame, step_phase in named_frames(failed.run, pixel_judges):
        harmed = failed.failure.harm_s is not None and frame.captured_s > failed.failure.harm_s
        if signs and (harmed or step_phase[0] != step or len(signs) >= MOST_A_RUN):
            break
        if frame.captured_s < failed.failure.onset_s:
            continue
        verdict, coarse = pixel_judges[view].detect(frame.pixels, step_phase)
        if verdict.state is State.FAILURE:
            step, seen = step_phase[0], signature(coarse, pixel_judges[view].threshold)
            if all(known @ seen < REPEAT_LIKENESS for name, known in signs if name == view):
                signs.append((view, seen))
    return step, signs


def _stacked(rows: list[tuple[Map, int]]) -> FailureExemplars:
    signatures = np.array([seen for seen, _ in rows], np.float32)
    return FailureExemplars(signatures, np.array([number for _, number in rows], np.intp))
