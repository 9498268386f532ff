"""The pictures of a latency trial, made beforehand so that rendering takes none of its time."""

from contextlib import closing
from dataclasses import dataclass

import cv2
import numpy as np

from labrobfail_supervisor.cameras.frames import Pixels
from labrobfail_supervisor.execution.panda import FINGER, JOINT_NAMES
from labrobfail_supervisor.execution.pose import Array
from labrobfail_supervisor.sim.bench import Bench
from labrobfail_supervisor.sim.cameras import Cameras
from labrobfail_supervisor.sim.scenario import load_scenario
from labrobfail_supervisor.stepped.episode import Episode
from labrobfail_supervisor.tools.latency.load import CameraLoad

SCENARIO, STEP, VESSEL = "pick_place", "place_acid", "acid_beaker"
POSES, TICKS_TO_FIRST_POSE, TICKS_BETWEEN_POSES = 8, 15, 2
RENDER_PX, SPILL_S = 480, 1.5
_ON_ITS_SIDE = (0.5**0.5, 0.0, 0.5**0.5, 0.0)


@dataclass(frozen=True)
class PreparedFrame:
    joints: dict[str, float]
    views: list[Pixels]


@dataclass(frozen=True)
class PreparedFootage:
    """The arm carries a beaker. `dropped` has its first and last pose, with the beaker lost."""

    carrying: list[PreparedFrame]
    dropped: dict[int, PreparedFrame]


def render_footage(load: CameraLoad, seed: int) -> PreparedFootage:
    bench = Bench(load_scenario(SCENARIO), seed)
    episode, arms, carrying = Episode(bench), [], []
    with closing(Cameras(bench, RENDER_PX)) as cameras:

        def still(arm: Array) -> PreparedFrame:
            cameras.capture()
            cameras.data.qpos[:FINGER] = arm
            joints = dict(zip(JOINT_NAMES, cameras.data.qpos.tolist(), strict=False))
            views = (
                cv2.resize(v, (load.width_px, load.height_px)) for v in cameras.render().values()
            )
            return PreparedFrame(joints, [np.asarray(view, np.uint8) for view in views])

        episode.begin()
        while episode.executor.run and episode.executor.run.step.id != STEP:
            episode.tick()
        for number in range(POSES):
            for _ in range(TICKS_BETWEEN_POSES if number else TICKS_TO_FIRST_POSE):
                episode.tick()
            arms.append(bench.data.qpos[:FINGER].copy())
            carrying.append(still(arms[-1]))
        _drop(bench)
        return PreparedFootage(carrying, {end: still(arms[end]) for end in (0, POSES - 1)})


def _drop(bench: Bench) -> None:
    bench.halt()
    place = bench.data.joint(bench.model.body(f"labware/{VESSEL}").jntadr[0]).qpos
    place[2], place[3:] = bench.protocol.labware[VESSEL].diameter_m / 2, _ON_ITS_SIDE
    bench.refresh()
    bench.run_until(bench.time_s + SPILL_S)
