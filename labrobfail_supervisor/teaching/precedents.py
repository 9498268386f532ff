"""Adding failed runs to a model, so that it names their like."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from labrobfail_supervisor.core.protocol import Protocol
from labrobfail_supervisor.core.verdict import State
from labrobfail_supervisor.detectors.taught.examiner import Examiner
from labrobfail_supervisor.detectors.taught.model import Card
from labrobfail_supervisor.detectors.taught.naming import Name, Precedents, signature
from labrobfail_supervisor.detectors.taught.pictures import Map
from labrobfail_supervisor.detectors.vlm.advice import read_advice
from labrobfail_supervisor.files import read_document
from labrobfail_supervisor.recordings.labels import Failure, read_labels
from labrobfail_supervisor.recordings.opening import open_run
from labrobfail_supervisor.recordings.run import FootageRun, Run
from labrobfail_supervisor.supervision.progress import Progress
from labrobfail_supervisor.teaching.albums import named_shots

MOST_A_RUN = 24
REPEAT_LIKENESS = 0.95


@dataclass(frozen=True)
class FailedRun:
    run: Run
    failure: Failure
    protocol: Protocol | None = None


def read_runs(labels: Path, cameras: Mapping[str, str]) -> tuple[list[Run], list[FailedRun]]:
    """The good and the failed ones of a labels file."""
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


def add_precedents(
    card: Card, examiners: Mapping[str, Examiner], failed: Sequence[FailedRun]
) -> tuple[Card, dict[str, Examiner]]:
    """A run in which it sees nothing wrong gets a warning."""
    names: list[Name] = []
    found: dict[str, list[tuple[Map, int]]] = {view: [] for view in examiners}
    for each in failed:
        step, signatures = _first_signs(each, examiners)
        if not signatures:
            each.run.warn("it looks like a good run from its onset on, so it would not be caught")
            continue
        for view, seen in signatures:
            found[view].append((seen, len(names)))
        failure = each.failure
        remedy = read_advice(failure.correction, each.protocol, step)
        names.append(
            Name(
                type=failure.type,
                severity=failure.severity,
                correction=failure.correction,
                remedy=remedy,
                step=step,
            )
        )
    return card.model_copy(update={"names": tuple(names)}), {
        view: replace(examiner, names=tuple(names), precedents=_stacked(found[view]))
        for view, examiner in examiners.items()
    }


def _first_signs(
    failed: FailedRun, examiners: Mapping[str, Examiner]
) -> tuple[str, list[tuple[str, Map]]]:
    """The step in which it first shows, and how it looks there. The rest is aftermath."""
    step, signs = "", list[tuple[str, Map]]()
    for view, frame, moment in named_shots(failed.run, examiners):
        harmed = failed.failure.harm_s is not None and frame.captured_s > failed.failure.harm_s
        if signs and (harmed or moment[0] != step or len(signs) >= MOST_A_RUN):
            break
        if frame.captured_s < failed.failure.onset_s:
            continue
        verdict, glance = examiners[view].look(frame.pixels, moment)
        if verdict.state is State.FAILURE:
            step, seen = moment[0], signature(glance, examiners[view].threshold)
            if all(known @ seen < REPEAT_LIKENESS for name, known in signs if name == view):
                signs.append((view, seen))
    return step, signs


def _stacked(rows: list[tuple[Map, int]]) -> Precedents:
    signatures = np.array([seen for seen, _ in rows], np.float32)
    return Precedents(signatures, np.array([number for _, number in rows], np.intp))
