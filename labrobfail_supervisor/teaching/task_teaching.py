"""Teaching a task from videos of it."""

from collections.abc import Iterable, Mapping, Sequence
from functools import partial
from itertools import chain
from statistics import median
from typing import Any, NamedTuple

import numpy as np
from scipy.stats import binom

from labrobfail_supervisor.core import conformal
from labrobfail_supervisor.detectors.taught import cues
from labrobfail_supervisor.detectors.taught.backbone import VIDEO_PATCHES, Backbone
from labrobfail_supervisor.detectors.taught.card import TaughtCard
from labrobfail_supervisor.detectors.taught.geometry.cell import CellGeometry
from labrobfail_supervisor.detectors.taught.model import TaskModel
from labrobfail_supervisor.detectors.taught.monitor import Monitor
from labrobfail_supervisor.detectors.taught.pixels.references import View
from labrobfail_supervisor.detectors.taught.regions import Regions
from labrobfail_supervisor.detectors.taught.sample import Sample, Signals
from labrobfail_supervisor.detectors.taught.task import Task
from labrobfail_supervisor.execution.chain import Chain
from labrobfail_supervisor.recordings.run import Run
from labrobfail_supervisor.teaching import limits, synthetic_failures
from labrobfail_supervisor.teaching.encoding import EncodedRun, active_s, encode
from labrobfail_supervisor.teaching.false_alarms import learn_allowances
from labrobfail_supervisor.teaching.geometry.cell import NoGeometry, learn_geometry
from labrobfail_supervisor.teaching.limits import Peaks
from labrobfail_supervisor.teaching.synthetic_failures import EditOutcome
from labrobfail_supervisor.teaching.task_fit import TaskFit
from labrobfail_supervisor.teaching.task_self_test import SelfTest
from labrobfail_supervisor.teaching.threads import Track, in_parallel
from labrobfail_supervisor.teaching.variety import RunFingerprint, Variety
from labrobfail_supervisor.teaching.views import read_views

FEWEST_RUNS, FEWEST_SAMPLES = 2, 10
FEWEST_KEPT, MOST_KEPT, MOST_PICTURES = 4, 24, 6000
"""The runs that the model is made of, and their pictures. Any others only calibrate it."""
MOST_CLIPS = 24
_MOTIONLESS = "it is too short or shows no motion, and was left out"


class _Measured(NamedTuple):
    """A good run's highest readings: with its joint states and steps, and from pictures alone."""

    name: str
    summary: RunFingerprint
    with_signals: Peaks
    pictures_only: Peaks


def teach_task(
    runs: Sequence[Run],
    clips: Sequence[Run],
    rate: float,
    regions: Mapping[str, Regions],
    backbone: Backbone,
    track: Track,
    arm: Chain | None = None,
) -> tuple[TaskModel, list[EditOutcome]] | None:
    """Return the model and its self-test, or None if too few of the runs show any motion."""
    views = read_views(runs[0], regions, VIDEO_PATCHES)
    duration_s = max(median(in_parallel(active_s, _evenly(runs, 3), track, "Timing the task")), 1.0)
    period_s = max(float(np.clip(duration_s / 90, 0.2, 1.0)), duration_s / 600)
    read = partial(encode, views=views, backbone=backbone, period_s=period_s)
    room = np.clip(MOST_PICTURES * period_s / duration_s // len(views), FEWEST_KEPT, MOST_KEPT)
    chosen = _evenly(runs, int(room))
    encoded = list(in_parallel(read, chosen, track, "Reading the good runs"))
    first_copies = set(Variety([each.summary for each in encoded]).groups)
    kept = [each for n, each in enumerate(encoded) if n in first_copies and _moves(each)]
    if len(kept) < max(FEWEST_RUNS, len(first_copies) / 2):
        return None
    seen_clips = list(in_parallel(read, clips[-MOST_CLIPS:], track, "Reading the clips"))
    [fit] = in_parallel(lambda each: TaskFit(each, views, seen_clips), [kept], track, "Aligning")
    task, encoders = fit.task(), fit.encoders()

    def left_out(number: int) -> _Measured:
        samples = kept[number].samples(fit.views, fit.encoders(number))
        return _measure(kept[number], fit.task(number), fit.views, samples)

    def held_out(run: Run) -> _Measured | None:
        if not _moves(other := read(run)):
            run.warn(_MOTIONLESS)
            return None
        return _measure(other, task, fit.views, other.samples(fit.views, encoders))

    others = [run for run in runs if run not in chosen]
    measured = [
        *in_parallel(left_out, range(len(kept)), track, "Leaving each out in turn"),
        *filter(None, in_parallel(held_out, others, track, "Calibrating on the other runs")),
    ]
    variety = Variety([each.summary for each in measured])
    distinct = [measured[number] for number in sorted(set(variety.groups))]
    with_signals = [each.with_signals for each in distinct]
    pictures_only = [each.pictures_only for each in distinct]
    lone = {distinct[number].name for number in limits.lone_runs(with_signals, rate)}
    for run in (run for run in runs if run.name in lone):
        run.warn("it is unlike the other runs, and widens the limits; check that it is a good one")
    for run, each in zip(chosen, encoded, strict=True):
        if not _moves(each):
            run.warn(_MOTIONLESS)
        elif not run.has_joints and any(other.has_joints for other in chosen):
            run.warn("it has no joint states, so those of the other runs are not used either")
    basis = variety.basis(rate, conformal.runs_needed(rate))
    basis["runs"] = sum(_MOTIONLESS not in run.warnings for run in runs)
    basis["calibrated"] &= len(lone) <= binom.ppf(0.98, len(distinct), rate)
    found = limits.limits(with_signals, rate)
    false_alarms = list(zip(clips[-MOST_CLIPS:], seen_clips, strict=True))
    allowances = learn_allowances(fit, task, false_alarms, found)
    test = SelfTest(fit, kept, found, allowances, backbone)
    outcomes = list(
        chain(*in_parallel(test.trial, range(synthetic_failures.TRIALS), track, "Testing itself"))
    )
    geometry, facts = _geometry(kept, fit.views, arm, track)
    card = TaughtCard(
        format=TaughtCard.NEWEST_FORMAT,
        threshold=limits.threshold(with_signals, limits.scales(with_signals, rate), rate),
        lone_runs=len(lone),
        pictures=sum(len(each.signals) for each in (*kept, *seen_clips)) * len(views),
        steps=tuple(task.signal_costs.steps.tolist()),
        views=fit.views,
        ordered=True,
        joints=tuple(task.signal_costs.joints.tolist()),
        limits=found,
        limits_without_signals=limits.limits(pictures_only, rate),
        **basis,
        **facts,
    )
    examples = _examples(fit, kept, task)
    return TaskModel(card, task, encoders, examples, backbone, geometry, allowances), outcomes


def _geometry(
    runs: Sequence[EncodedRun], views: Mapping[str, View], arm: Chain | None, track: Track
) -> tuple[CellGeometry | None, dict[str, Any]]:
    """The cell's geometry if the runs give it, and what the card says of that."""
    try:
        cell = learn_geometry(runs, views, arm, track)
    except NoGeometry as lack:
        return None, {"no_geometry": str(lack)}
    limits_mm = {s.step: round(1000 * s.limit_m, 1) for s in cell.steps if np.isfinite(s.limit_m)}
    return cell, {"placed_views": [view.name for view in cell.views], "offset_limits_mm": limits_mm}


def _measure(
    run: EncodedRun, task: Task, views: Mapping[str, View], samples: list[Sample]
) -> _Measured:
    def follow(seen: Iterable[Sample]) -> Peaks:
        monitor = Monitor(task, views, {})
        monitor.expects_run = True
        for sample in seen:
            monitor.update(sample)
        monitor.finish()
        # A run that ends well is never read by these, which need their limits all the same.
        return dict.fromkeys((cues.SHORTFALL.name, cues.NO_RUN.name), 0.0) | monitor.peaks

    with_signals = pictures_only = follow(samples)
    if task.signal_costs.joints.size or task.signal_costs.steps.size:
        pictures_only = follow(
            Sample(Signals(each.signals.time_s), each.pictures) for each in samples
        )
    return _Measured(run.name, run.summary, with_signals, pictures_only)


def _moves(run: EncodedRun) -> bool:
    return run.summary.moves and len(run.signals) >= FEWEST_SAMPLES


def _evenly(runs: Sequence[Run], count: int) -> list[Run]:
    return [
        runs[n] for n in np.linspace(0, len(runs) - 1, min(count, len(runs))).round().astype(int)
    ]


def _examples(fit: TaskFit, runs: Sequence[EncodedRun], task: Task) -> dict[str, list[bytes]]:
    """The pictures, state by state, of the run that is nearest to the others."""
    each = task.picture_costs.runs
    number = int(((each - each.mean(axis=0)) ** 2).sum(axis=(1, 2)).argmin())
    gaps = np.abs(np.arange(task.states)[:, None] - fit.aligned[number].states)
    indices = gaps.argmin(axis=1) + fit.spans[number].start
    return {name: [jpegs[n] for n in indices] for name, jpegs in runs[number].jpegs.items()}
