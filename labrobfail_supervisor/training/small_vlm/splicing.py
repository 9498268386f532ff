"""Makes runs out of the steps of filmed episodes, in the right order and in wrong ones.

A failure of order is made of steps that each look right, so it needs no physics of its own.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import groupby, takewhile

import numpy as np

from labrobfail_supervisor.core.correction_text import go_back_to
from labrobfail_supervisor.core.taxonomy import FailureType, Severity
from labrobfail_supervisor.datagen.recording import choose_keyframes
from labrobfail_supervisor.protocol.findings import Finding, with_hindsight
from labrobfail_supervisor.protocol.steps import Protocol
from labrobfail_supervisor.recordings.labels import Failure
from labrobfail_supervisor.training.vlm.runs import Clip, LabelledRun

Take = Sequence[Clip]
"""One step as it was once filmed, from its first moment to its last."""
APART_S = 0.01


def as_run(protocol: Protocol, clips: list[Clip], failure: Failure | None) -> LabelledRun:
    """Return a run of these clips, with the keyframes that the benchmark would choose."""
    events = [replace(clip.event, stamp_ns=n) for n, clip in enumerate(clips) if clip.event]
    chosen = choose_keyframes(protocol, events, range(events[-1].stamp_ns + 1 if events else 1))
    return LabelledRun(clips, protocol, failure, tuple(clips[key.frame].time_s for key in chosen))


def sound_takes(run: LabelledRun) -> list[Take]:
    """Return the steps that were over before any failure began."""
    onset_s = run.failure.onset_s if run.failure else np.inf
    return list(takewhile(lambda take: take[-1].time_s < onset_s, _takes(run)))


class Splicer:
    """Keeps every sound take of the given runs."""

    def __init__(self, runs: Iterable[LabelledRun]) -> None:
        self._takes = defaultdict[tuple[str, int], list[Take]](list)
        for run in runs:
            for index, take in enumerate(sound_takes(run)):
                self._takes[run.protocol.name if run.protocol else "", index].append(take)

    def draw(self, protocol: Protocol, random: np.random.Generator) -> list[Take]:
        """Draw a take of each step, or none at all if some step has never gone well."""
        options = [self._takes[protocol.name, index] for index in range(len(protocol.steps))]
        return [takes[random.integers(len(takes))] for takes in options] if all(options) else []


def in_order(protocol: Protocol, takes: Sequence[Take], order: Sequence[int]) -> LabelledRun:
    """Return the run that does the steps in that order, labelled as the simulator would."""
    # A take's first clip shows where the step before it ended, which a jump leaves out.
    parts = [
        takes[index][index != before + 1 :]
        for before, index in zip([-1, *order], order, strict=False)
    ]
    clips, failure = _joined(takes[0][0], parts), None
    if (due := next((n for n, index in enumerate(order) if n != index), None)) is not None:
        due_id, begun = protocol.steps[due].id, [protocol.steps[index].id for index in order]
        early = Finding(FailureType.STEP_OMISSION, "", due_step_id=due_id)
        failure = Failure(
            type=with_hindsight(early, protocol, begun).failure_type,
            severity=Severity.RECOVERABLE,
            onset_s=clips[1 + sum(map(len, parts[:due]))].time_s,
            correction=go_back_to(due_id).text,
        )
    return as_run(protocol, clips, failure)


def after_takes(run: LabelledRun, takes: Sequence[Take]) -> LabelledRun:
    """Return a failed run, with these takes in place of its own sound ones."""
    assert run.failure and run.protocol
    count = len(sound_takes(run))
    if not (rest := _takes(run)[count:]):
        return run
    clips = _joined(takes[0][0], [*takes[:count], *rest])
    later_s = clips[-1].time_s - rest[-1][-1].time_s
    times_s = {"onset_s": run.failure.onset_s, "harm_s": run.failure.harm_s}
    moved_s = {key: time_s + later_s for key, time_s in times_s.items() if time_s is not None}
    return as_run(run.protocol, clips, run.failure.model_copy(update=moved_s))


def _takes(run: LabelledRun) -> list[Take]:
    assert isinstance(run.source, list)
    steps = groupby(run.source, lambda clip: clip.event and clip.event.step_id)
    return [list(clips) for step_id, clips in steps if step_id]


def _joined(start: Clip, takes: Iterable[Take]) -> list[Clip]:
    clips = [replace(start, time_s=0.0, event=None)]
    for take in takes:
        later_s = clips[-1].time_s + APART_S - take[0].time_s
        clips += [replace(clip, time_s=clip.time_s + later_s) for clip in take]
    return clips
