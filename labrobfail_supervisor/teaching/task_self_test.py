"""Testing a task's model on edited copies of a run that it has not seen."""

from collections.abc import Iterator, Mapping, Sequence
from copy import deepcopy
from dataclasses import dataclass, replace

import numpy as np

from labrobfail_supervisor.cameras.decoding import Decoder
from labrobfail_supervisor.cameras.frames import Pixels
from labrobfail_supervisor.detectors.taught.allowances import Allowances
from labrobfail_supervisor.detectors.taught.backbone import Backbone
from labrobfail_supervisor.detectors.taught.monitor import Monitor
from labrobfail_supervisor.detectors.taught.readings import LONG_PERSISTENCE_S, Reading
from labrobfail_supervisor.detectors.taught.sample import Sample
from labrobfail_supervisor.teaching.encoding import EncodedRun
from labrobfail_supervisor.teaching.synthetic_failures import (
    OBJECT_SHARES,
    TRIALS,
    EditOutcome,
    with_object,
)
from labrobfail_supervisor.teaching.task_fit import TaskFit

LEAST_STALL_S = 6.0


@dataclass(frozen=True)
class SelfTest:
    fit: TaskFit
    runs: Sequence[EncodedRun]
    limits: Mapping[str, float]
    allowances: Allowances | None
    backbone: Backbone

    def trial(self, number: int) -> list[EditOutcome]:
        """Edit each failure into one run, at a time and in a view that depend on `number`."""
        left_out = number * max(len(self.runs) // TRIALS, 1) % len(self.runs)
        run, span, views = self.runs[left_out], self.fit.spans[left_out], self.fit.views
        task, encoders = self.fit.task(left_out), self.fit.encoders(left_out)
        samples, length = run.samples(views, encoders), span.stop - span.start
        first = span.start + round(length * (0.3 + 0.35 * number / (TRIALS - 1)))
        monitor = Monitor(task, views, self.limits, self.allowances)
        monitor.expects_run = True
        for sample in samples[:first]:
            monitor.update(sample)
        name = list(views)[number % len(views)]

        def picture(index: int) -> Pixels:
            return Decoder().compressed(run.jpegs[name][index])

        def alarm(rest: Iterator[Sample], ends: bool) -> tuple[Reading | None, int]:
            """Give it `rest` in place of what followed, and count the samples to the alarm."""
            shared = (task, views, *samples)
            copy, count = deepcopy(monitor, {id(each): each for each in shared}), 0
            for count, sample in enumerate(rest):
                time_s = samples[first].signals.time_s + count * task.period_s
                edited = replace(sample, signals=replace(sample.signals, time_s=time_s))
                if found := copy.update(edited).alarm:
                    return found, count
            return copy.finish().alarm if ends else None, count

        def pasted(index: int, share: float) -> Sample:
            pixels = with_object(picture(index), share, views[name], number)
            seen = encoders[name](pixels, self.backbone.features(pixels, views[name]), views[name])
            return replace(samples[index], pictures={**samples[index].pictures, name: seen})

        outcomes = []
        briefly = range(first, len(samples))[: int(LONG_PERSISTENCE_S / task.period_s) + 3]
        for kind, share in OBJECT_SHARES.items():
            found, count = alarm((pasted(index, share) for index in briefly), ends=False)
            shown = with_object(picture(briefly[count]), share, views[name], number)
            outcomes.append(EditOutcome.of(kind, bool(found), shown, found.region if found else ()))
        still = max(length // 3, round(LEAST_STALL_S / task.period_s))
        back = np.arange(first, max(first - length // 3, 0), -1).tolist()
        edits = {
            "stall": [first] * still,
            "reversal": back + back[::-1],
            "skip": list(range(min(first + length // 4, len(samples) - 1), len(samples))),
            "cut": [first],
        }
        for kind, indices in edits.items():
            found, count = alarm(
                (samples[index] for index in indices), ends=kind in ("skip", "cut")
            )
            outcomes.append(EditOutcome.of(kind, bool(found), picture(indices[count])))
        return outcomes
