"""Learning a `Task` from encoded good runs, with any one of them left out."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import cv2
import numpy as np
from numpy.typing import NDArray

from labrobfail_supervisor.cameras.frames import Pixels
from labrobfail_supervisor.detectors.taught.alignment import describe, squared_distances
from labrobfail_supervisor.detectors.taught.backbone import pooled, unit
from labrobfail_supervisor.detectors.taught.memory_bank import MemoryBank
from labrobfail_supervisor.detectors.taught.pixels.pictures import SQUARE, Map
from labrobfail_supervisor.detectors.taught.pixels.references import View, compare
from labrobfail_supervisor.detectors.taught.readings import SLACK_STATES, STEADY_CHANGE
from labrobfail_supervisor.detectors.taught.task import (
    USUAL_STATES,
    Encoder,
    Projection,
    Task,
    Template,
)
from labrobfail_supervisor.teaching import segmentation
from labrobfail_supervisor.teaching.encoding import EncodedRun
from labrobfail_supervisor.teaching.segmentation import AlignedRun, States, state_means

COMPONENTS = 96
MOST_STATES = 128
RIDING_CHANGE = 0.14
"""Three quarters of the patches differ by so much at one moment only if the camera moves."""
SAME_JOINT_SHARE = 1e-3


@dataclass(frozen=True, eq=False)
class _ViewSummary:
    """One view of one run, by state."""

    means: Map
    changes: Map
    pixel_changes: Map
    start: Pixels
    arm: Map


@dataclass(frozen=True, eq=False)
class _PaceSummary:
    """How one run went when it was followed by a model that had not seen it."""

    dwell_s: Map
    rest_s: Map
    furthest: States
    times_s: NDArray[np.float64]


class TaskFit:
    """Learns from whole `runs`. `clips` add only to what may be seen at some time.

    Attributes:
        views: Those given, with `rides` set.
        spans: For each run, its samples between the idle ones at either end.
        aligned: Those samples, and their states.
    """

    def __init__(
        self,
        runs: Sequence[EncodedRun],
        views: Mapping[str, View],
        clips: Sequence[EncodedRun] = (),
    ) -> None:
        self.views = {
            name: view.model_copy(update={"rides": _is_on_the_arm(runs, name)})
            for name, view in views.items()
        }
        self._encoders = {name: _encoder(runs, clips, name) for name in views}
        described = [[describe(self._reduced(run, name)) for name in views] for run in runs]
        self._embedding = _embedding(described)
        embeddings = [self._embedding(np.hstack(parts)) for parts in described]
        self.spans = [_active_span(rows) for rows in embeddings]
        signals = [run.signals[span] for run, span in zip(runs, self.spans, strict=True)]
        times_s = [[each.time_s for each in run] for run in signals]
        self._duration_s = float(np.median([run[-1] - run[0] for run in times_s]))
        self._period_s = float(np.median(np.concatenate([np.diff(run) for run in times_s])))
        by_time = np.clip(self._duration_s, USUAL_STATES, MOST_STATES)
        self._count = max(int(min(by_time, 0.8 * self._duration_s / self._period_s)), 4)
        self._joints = _moving_joints(runs)
        active = [rows[span] for rows, span in zip(embeddings, self.spans, strict=True)]
        self.aligned, self._scales = segmentation.segment(
            active, signals, self._joints, self._count
        )
        lag = max(round(self._duration_s / self._count / self._period_s), 1)
        strides = [np.linalg.norm(rows[lag:] - rows[:-lag], axis=1) for rows in active]
        self._stride = max(float(np.median(np.concatenate(strides))), 1e-3)
        self._summaries = [
            {name: self._summarise(run, name, span, aligned.states) for name in views}
            for run, span, aligned in zip(runs, self.spans, self.aligned, strict=True)
        ]
        self._paces = [self._follow(number) for number in range(len(runs))]

    def encoders(self, left_out: int | None = None) -> dict[str, Encoder]:
        return {
            name: replace(encoder, bank=encoder.bank.only(encoder.bank.groups != left_out))
            for name, encoder in self._encoders.items()
        }

    def task(self, left_out: int | None = None) -> Task:
        kept = [number for number in range(len(self.aligned)) if number != left_out]
        paces = [self._paces[number] for number in kept]
        # One run in ten may have been misaligned at its end.
        reached = int(np.quantile([pace.furthest[-1] for pace in paces], 0.1, method="lower"))
        last_state = int(np.clip(reached - 1, 0.7 * self._count, 0.9 * self._count))
        endings_s = [
            pace.times_s[-1] - pace.times_s[pace.furthest >= last_state].min(initial=np.inf)
            for pace in paces
        ]
        return replace(
            self._bare_task(kept),
            templates={
                name: _template([self._summaries[number][name] for number in kept])
                for name in self.views
            },
            dwell_s=_widened(np.max([pace.dwell_s for pace in paces], axis=0)),
            rest_s=_widened(np.max([pace.rest_s for pace in paces], axis=0), SLACK_STATES),
            last_state=last_state,
            ending_s=2 * max(*endings_s, 1.0) + 1,
        )

    def _bare_task(self, kept: list[int]) -> Task:
        """As much of a task as aligning takes."""
        runs = [self.aligned[number] for number in kept]
        positions = [segmentation.joint_positions(run.signals, self._joints) for run in runs]
        pairs = [(rows, run.states) for rows, run in zip(positions, runs, strict=True)]
        return Task(
            {},
            self._embedding,
            segmentation.picture_costs(runs, self._count, self._scales),
            segmentation.signal_costs(runs, self._joints, self._count),
            -np.max([_state_maxima(-rows, states, self._count) for rows, states in pairs], axis=0),
            np.max([_state_maxima(rows, states, self._count) for rows, states in pairs], axis=0),
            dwell_s=np.zeros(self._count, np.float32),
            rest_s=np.zeros(self._count, np.float32),
            stride=self._stride,
            last_state=self._count - 1,
            ending_s=0.0,
            duration_s=self._duration_s,
            period_s=self._period_s,
        )

    def _follow(self, number: int) -> _PaceSummary:
        task = self._bare_task([other for other in range(len(self.aligned)) if other != number])
        run: AlignedRun = self.aligned[number]
        aligner, pace = task.aligner(), task.pace(0, run.signals[0])
        (dwell_s, rest_s), furthest = np.zeros((2, self._count), np.float32), []
        times_s = np.array([each.time_s for each in run.signals])
        for row, now, elapsed_s in zip(
            run.embeddings, run.signals, np.diff(times_s, prepend=times_s[0]), strict=True
        ):
            costs = task.costs(row, now)
            pace.update(aligner.update(costs, elapsed_s), row, costs, now, elapsed_s)
            dwell_s[pace.furthest] = pace.stalled_s
            rest_s[pace.furthest] = max(rest_s[pace.furthest], pace.still_s)
            furthest.append(pace.furthest)
        return _PaceSummary(dwell_s, rest_s, np.array(furthest), times_s)

    def _reduced(self, run: EncodedRun, name: str) -> Map:
        view = self.views[name]
        reduced = self._encoders[name].projection(run.features[name].astype(np.float32))
        return reduced * view.regions.watched(view.grid)[..., None]

    def _summarise(self, run: EncodedRun, name: str, span: slice, states: States) -> _ViewSummary:
        view, smalls = self.views[name], run.smalls[name][span]
        reduced = self._reduced(run, name)[span]
        earlier = (np.arange(len(reduced)) - max(round(1 / self._period_s), 1)).clip(0)
        changes = np.array([pooled(each) for each in ((reduced - reduced[earlier]) ** 2).sum(-1)])
        pixel_changes = np.zeros((self._count, 0, 0), np.float32)
        if not view.rides:
            cells = [cv2.dilate(compare(view, smalls[0], each).ratios, SQUARE) for each in smalls]
            pixel_changes = _state_maxima(np.array(cells), states, self._count, 2 * SLACK_STATES)
        return _ViewSummary(
            state_means(reduced, states, self._count, 1.0),
            state_means(changes, states, self._count, 1.0),
            pixel_changes,
            smalls[0],
            _arm_changes(reduced) * (not view.rides),
        )


def _template(runs: Sequence[_ViewSummary]) -> Template:
    """Each run's level is taken along what the others have in common, as a new run's will be."""
    total = np.sum([run.means for run in runs], axis=0)
    common = [unit(total - run.means if len(runs) > 1 else total) for run in runs]
    levels = [
        np.einsum("srcf,srcf->src", run.means, u) for run, u in zip(runs, common, strict=True)
    ]
    arm = np.mean([run.arm for run in runs], axis=0)
    return Template(
        unit(total),
        np.min(levels, axis=0).clip(0),
        np.exp(-np.mean([run.changes for run in runs], axis=0) / STEADY_CHANGE),
        np.max([run.pixel_changes for run in runs], axis=0),
        runs[0].start,
        arm / max(arm @ arm, 1e-3),
    )


def _arm_changes(reduced: Map) -> Map:
    """The mean change of patches from the background at their place, where it is large.

    Of what a place shows in a run, the background is the most like the places that never change.
    """
    rows = reduced.reshape(len(reduced), -1, reduced.shape[-1])
    moving = rows.var(axis=0).sum(axis=-1) > STEADY_CHANGE / 4
    if moving.all() or not moving.any():
        return np.zeros(rows.shape[-1], np.float32)
    still, rows = rows[0, ~moving], rows[:, moving]
    apart = squared_distances(rows, still).min(axis=-1)
    changes = rows - rows[apart.argmin(axis=0), np.arange(rows.shape[1])]
    large = changes[(changes**2).sum(axis=-1) > 2 * STEADY_CHANGE]
    return np.asarray(large.sum(axis=0) / max(len(large), 1), np.float32)


def _is_on_the_arm(runs: Sequence[EncodedRun], name: str) -> bool:
    changes = []
    for features in (run.features[name][::3].astype(np.float32) for run in runs):
        likeness = np.einsum("trcf,rcf->trc", features, features[0])
        changes.append(np.quantile(1 - likeness, 0.25, axis=(1, 2)).max())
    return bool(np.median(changes) > RIDING_CHANGE)


def _encoder(runs: Sequence[EncodedRun], clips: Sequence[EncodedRun], name: str) -> Encoder:
    features = [run.features[name] for run in runs]
    rows = np.concatenate([each.reshape(-1, each.shape[-1])[::17] for each in features])
    bank = MemoryBank.of(features).with_new([clip.features[name] for clip in clips])
    return Encoder(_principal_components(rows.astype(np.float32), 20_000), bank)


def _embedding(described: Sequence[Sequence[Map]]) -> Projection:
    """Every view weighs the same, and what it shows as much as where."""
    weights = []
    for view in zip(*described, strict=True):
        variances = np.mean([run.var(axis=0) for run in view], axis=0)
        for part in np.split(variances, [COMPONENTS]):
            weights.append(np.full(len(part), (part.sum() + 1e-9) ** -0.5, np.float32))
    weight = np.concatenate(weights)
    rows = np.concatenate([np.hstack(parts) for parts in described])
    weighted = _principal_components(rows * weight, 600)
    return Projection(weighted.mean / weight, weighted.basis * weight[:, None])


def _principal_components(rows: Map, most_rows: int) -> Projection:
    mean = rows.mean(axis=0)
    centred = rows[:: len(rows) // most_rows + 1] - mean
    if len(centred) > centred.shape[1]:
        return Projection(
            mean, np.linalg.eigh(centred.T @ centred)[1][:, ::-1][:, :COMPONENTS].copy()
        )
    mixtures = np.linalg.eigh(centred @ centred.T)[1][:, ::-1][:, :COMPONENTS]
    return Projection(mean, unit(mixtures.T @ centred).T.copy())


def _active_span(embeddings: Map) -> slice:
    """Leave out the samples at either end in which nothing has moved, but for two."""

    def idle(rows: Map) -> int:
        squares = ((rows - rows[0]) ** 2).sum(axis=1)
        noise = np.quantile((np.diff(rows, axis=0) ** 2).sum(axis=1), 0.1)
        return max(int(np.argmax(squares > 2 * noise + 0.05 * squares.max())) - 2, 0)

    first, stop = idle(embeddings), len(embeddings) - idle(embeddings[::-1])
    return slice(first, stop) if stop - first >= 4 else slice(0, len(embeddings))


def _moving_joints(runs: Sequence[EncodedRun]) -> list[str]:
    """Those that every run reports, and that move."""
    names = [
        {name for each in run.signals for name, value in each.joints.items() if np.isfinite(value)}
        for run in runs
    ]
    shared = sorted(set.intersection(*names))
    travels = [np.ptp(segmentation.joint_positions(run.signals, shared), axis=0) for run in runs]
    travel = np.median(travels, axis=0)
    least = SAME_JOINT_SHARE * np.median(travel) if shared else 0
    return [name for name, each in zip(shared, travel, strict=True) if each > max(least, 1e-3)]


def _state_maxima(values: Map, states: States, count: int, slack: int = SLACK_STATES) -> Map:
    gaps = np.abs(np.arange(count)[:, None] - states)
    return np.array([values[row <= max(slack, row.min())].max(axis=0) for row in gaps])


def _widened(values: Map, reach: int = 1) -> Map:
    """Give each state the highest value of itself and its neighbours."""
    return np.asarray(
        cv2.dilate(values[None], np.ones((1, 2 * reach + 1), np.uint8))[0], np.float32
    )
