"""Learning what to let pass from the clips of false alarms.

Adding their pictures to the memory bank is not enough. A person who has become familiar still hides
the arm, which then seems to stall, and a harmless pause shows nothing new at all.
"""

from collections.abc import Mapping, Sequence
from contextlib import suppress

import numpy as np

from labrobfail_supervisor.core.verdict import Verdict
from labrobfail_supervisor.detectors.taught.allowances import Allowances
from labrobfail_supervisor.detectors.taught.monitor import Monitor
from labrobfail_supervisor.detectors.taught.pixels.pictures import Map
from labrobfail_supervisor.detectors.taught.sample import Sample
from labrobfail_supervisor.detectors.taught.task import Task
from labrobfail_supervisor.recordings.run import Run
from labrobfail_supervisor.teaching.encoding import EncodedRun
from labrobfail_supervisor.teaching.task_fit import TaskFit

MARGIN = 1.4
"""The same thing reads differently in another run."""
LIVE_MARGIN = 2.0
"""An alarm comes as soon as its reading passes the limit, and a stop hides how far it would go."""
AROUND_S = 1.0
LEAST_STRIDES = 2.0


def learn_allowances(
    fit: TaskFit,
    task: Task,
    clips: Sequence[tuple[Run, EncodedRun]],
    limits: Mapping[str, float],
) -> Allowances | None:
    """Return what it takes for the clips to pass, or None if they do so anyway."""
    usual, moments = np.array(list(limits.values())), list[tuple[Map, Map]]()
    for clip, encoded in (each for each in clips if each[0].timed):
        samples = encoded.samples(fit.views, fit.encoders())
        replayed = MARGIN * _replayed(fit, task, samples, list(limits))
        needed = np.maximum(replayed, LIVE_MARGIN * _live(clip.verdicts(), samples, list(limits)))
        times_s = np.array([each.signals.time_s for each in samples])
        alarming_s = times_s[(needed > usual).any(axis=1)]
        moments += [
            (task.embed(sample), needed.max(axis=0))
            for sample, time_s in zip(samples, times_s, strict=True)
            if (np.abs(alarming_s - time_s) <= AROUND_S).any()
        ]
    if not moments:
        return None
    runs = task.picture_costs.runs
    apart = np.linalg.norm(runs[1:] - runs[:-1], axis=-1)
    radius = max(float(np.quantile(apart, 0.9)), LEAST_STRIDES * task.stride)
    embeddings, allowed = (np.array(each, np.float32) for each in zip(*moments, strict=True))
    return Allowances(embeddings, np.array(list(limits)), allowed, radius)


def _replayed(fit: TaskFit, task: Task, samples: Sequence[Sample], channels: list[str]) -> Map:
    """Return samples x channels: what the new model reads in the clip."""
    monitor, rows = Monitor(task, fit.views, {}), []
    monitor.expects_run = True
    monitor.join()
    for sample in samples:
        monitor.peaks.clear()
        monitor.update(sample)
        rows.append([monitor.peaks.get(channel, 0.0) for channel in channels])
    return np.array(rows, np.float32)


def _live(verdicts: Sequence[Verdict], samples: Sequence[Sample], channels: list[str]) -> Map:
    """Return the same for the alarms that the clip recorded.

    A clip lacks the start of its run, so replaying it often does not raise the alarm again.
    """
    readings = np.zeros((len(samples), len(channels)), np.float32)
    stamps_ns, first_ns = np.array([each.signals.stamp_ns for each in samples]), dict[str, int]()
    for verdict in verdicts:
        # It may be another detector's, or of a view that this model does not have.
        with suppress(KeyError, ValueError):
            channel, reading = verdict.extra["channel"], float(verdict.extra["reading"])
            until_ns = first_ns.setdefault(channel, verdict.stamp_ns)
            shown = (stamps_ns >= min(verdict.onset_ns or until_ns, until_ns)) & (
                stamps_ns <= until_ns
            )
            shown[np.abs(stamps_ns - until_ns).argmin()] = True
            column = readings[:, channels.index(channel)]
            column[shown] = np.fmax(column[shown], reading)
    return readings
