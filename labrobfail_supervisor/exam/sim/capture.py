"""Running a protocol, and taking the front view at chosen moments of its steps."""

from collections.abc import Sequence
from contextlib import closing
from typing import Literal

from numpy.random import Generator

from labrobfail_supervisor.cameras.decoding import encode_jpeg
from labrobfail_supervisor.core.errors import InputError
from labrobfail_supervisor.core.signals import Phase
from labrobfail_supervisor.exam.question import Footage
from labrobfail_supervisor.exam.sim.projection import VIEW
from labrobfail_supervisor.exam.sim.scene_builder import Items, Steps, bench_of, scattered
from labrobfail_supervisor.execution.moves import Tilt, Trace
from labrobfail_supervisor.sim.bench import Bench
from labrobfail_supervisor.sim.cameras import Cameras
from labrobfail_supervisor.sim.ground_truth import assess
from labrobfail_supervisor.stepped.episode import Episode

Moment = tuple[int, Literal["near", "work", "end"]]
"""A step's index, and when: as it begins to act, at the height of that, or when it is over."""
FRAME_PX = 384
_TRIES = 8


def filmed(items: Items, steps: Steps, moments: Sequence[Moment], rng: Generator) -> Footage:
    """Run the steps, and photograph the start and each moment. A failed run is laid out anew."""
    for _ in range(_TRIES):
        bench = bench_of(scattered(items, steps, rng), steps, rng)
        frames = _run(bench, moments)
        if len(frames) > len(moments) and not assess(bench).problems:
            return Footage(frames, len(frames), grids=True)
    raise InputError("the simulated arm cannot do a question's steps; try another --seed")


def _run(bench: Bench, moments: Sequence[Moment]) -> tuple[bytes, ...]:
    episode, due = Episode(bench), list(moments)
    with closing(Cameras(bench, FRAME_PX)) as cameras:
        frames = [cameras.shoot()[VIEW]]
        for _ in episode.ticks(rehearse=False):
            if episode.executor.gate.stop:
                return ()
            if due and _has_come(due[0], episode):
                frames.append(cameras.shoot()[VIEW])
                del due[0]
    return tuple(encode_jpeg(frame, 95) for frame in frames)


def _has_come(moment: Moment, episode: Episode) -> bool:
    (index, when), run, stream = moment, episode.executor.run, episode.executor.driver.stream
    if run is None or run.finished or run.step_index != index:
        return run is None or run.finished or run.step_index > index
    if when == "near":
        return run.move.phase is Phase.ACT
    if when == "work" and stream and isinstance(run.move, Tilt | Trace):
        return stream.progress > (0.85 if isinstance(run.move, Tilt) else 0.3)
    return when == "work" and run.move.phase is Phase.LEAVE
