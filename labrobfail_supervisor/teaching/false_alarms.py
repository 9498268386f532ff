"""Learning what to let pass from the clips of false alarms.

Adding their pictures to the memory bank is not enough. A person who has become familiar still hides
the arm, which then seems to stall, and a harmless pause shows nothing new at all.
"""

from collections.abc import Mapping, Sequence

import numpy as np

from labrobfail_supervisor.detectors.taught.allowances import Allowances
from labrobfail_supervisor.detectors.taught.monitor import Monitor
from labrobfail_supervisor.detectors.taught.pixels.pictures import Map
from labrobfail_supervisor.detectors.taught.task import Task
from labrobfail_supervisor.teaching.encoding import EncodedRun
from labrobfail_supervisor.teaching.task_fit import TaskFit

MARGIN = 1.4
"""The same thing reads differently in another run."""
AROUND_S = 1.0
LEAST_STRIDES = 2.0


def learn_allowances(
    fit: TaskFit, task: Task, clips: Sequence[EncodedRun], limits: Mapping[str, float]
) -> Allowances | None:
    """Return what it takes for the clips to pass, or None if they do so anyway."""
    moments = [each for clip in clips for each in _moments(fit, task, clip, limits)]
    if not moments:
        return None
    runs = task.picture_costs.runs
    apart = np.linalg.norm(runs[1:] - runs[:-1], axis=-1)
    radius = max(float(np.quantile(apart, 0.9)), LEAST_STRIDES * task.stride)
    embeddings, allowed = (np.array(each, np.float32) for each in zip(*moments, strict=True))
    return Allowances(embeddings, np.array(list(limits)), allowed, radius)


def _moments(
    fit: TaskFit, task: Task, clip: EncodedRun, limits: Mapping[str, float]
) -> list[tuple[Map, Map]]:
    """Return the embedding and the limits of each moment at or near which the clip would alarm."""
    monitor, samples = Monitor(task, fit.views, {}), clip.samples(fit.views, fit.encoders())
    monitor.expects_run = True
    monitor.join()
    rows = []
    for sample in samples:
        monitor.peaks.clear()
        monitor.update(sample)
        rows.append([MARGIN * monitor.peaks.get(channel, 0.0) for channel in limits])
    needed, times_s = np.array(rows), np.array([each.signals.time_s for each in samples])
    alarming_s = times_s[(needed > np.array(list(limits.values()))).any(axis=1)]
    return [
        (task.embed(sample), needed.max(axis=0))
        for sample, time_s in zip(samples, times_s, strict=True)
        if (np.abs(alarming_s - time_s) <= AROUND_S).any()
    ]
