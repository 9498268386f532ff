"""Photographs the bench, and maps between the front picture and the bench by the true camera."""

from collections.abc import Sequence
from contextlib import closing
from typing import Literal

import numpy as np
from numpy.random import Generator
from numpy.typing import ArrayLike
from scipy.spatial.transform import Rotation

from labrobfail_supervisor.cameras.decoding import encode_jpeg
from labrobfail_supervisor.cameras.frames import Pixels
from labrobfail_supervisor.core.errors import InputError
from labrobfail_supervisor.core.signals import Phase
from labrobfail_supervisor.exam.question import Footage
from labrobfail_supervisor.exam.sim.scene_builder import Items, Steps, bench_of, scattered
from labrobfail_supervisor.execution.moves import Tilt, Trace
from labrobfail_supervisor.execution.pose import Array
from labrobfail_supervisor.sim.bench import Bench
from labrobfail_supervisor.sim.cameras import Cameras
from labrobfail_supervisor.sim.ground_truth import assess
from labrobfail_supervisor.stepped.episode import Episode

VIEW = "front"
STILL_PX = 512
Moment = tuple[int, Literal["near", "work", "end"]]
"""A step's index, and when: as it begins to act, at the height of that, or when it is over."""
FRAME_PX = 384
_TRIES = 8


def photographed(bench: Bench) -> dict[str, Pixels]:
    with closing(Cameras(bench, STILL_PX)) as cameras:
        return cameras.shoot()


class CameraProjection:
    def __init__(self, bench: Bench) -> None:
        # Not `bench.data`, which keeps the camera where it was before the seed displaced it.
        camera = bench.model.camera(VIEW)
        self.position_m = np.array(camera.pos)
        self._axes = Rotation.from_quat(np.roll(camera.quat, -1)).as_matrix() * [1, -1, -1]
        self._focal = 0.5 / np.tan(np.radians(camera.fovy[0]) / 2)

    def places(self, points_m: ArrayLike) -> Array:
        seen_m = (np.asarray(points_m) - self.position_m) @ self._axes
        return np.asarray(0.5 + self._focal * seen_m[..., :2] / seen_m[..., 2:])

    def on_plane(self, place: ArrayLike, through_m: Array, normal: Array) -> Array | None:
        """Return where a place's line of sight meets a plane, or None if it does not."""
        ray = self._axes @ np.append((np.asarray(place) - 0.5) / self._focal, 1.0)
        ahead, closing_in = (through_m - self.position_m) @ normal, ray @ normal
        return self.position_m + ray * ahead / closing_in if ahead * closing_in > 0 else None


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
    (index, when), run, stream = moment, episode.executor.run, episode.executor.commander.stream
    if run is None or run.finished or run.step_index != index:
        return run is None or run.finished or run.step_index > index
    if when == "near":
        return run.move.phase is Phase.ACT
    if when == "work" and stream and isinstance(run.move, Tilt | Trace):
        return stream.progress > (0.85 if isinstance(run.move, Tilt) else 0.3)
    return when == "work" and run.move.phase is Phase.LEAVE
