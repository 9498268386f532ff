"""The usual footage of a latency trial: a slip on the simulated bench."""

from contextlib import closing
from dataclasses import replace

import cv2
import numpy as np

from labrobfail_supervisor.core.signals import StepEvent
from labrobfail_supervisor.execution.panda import FINGER, JOINT_NAMES
from labrobfail_supervisor.execution.pose import Array
from labrobfail_supervisor.sim.bench import Bench
from labrobfail_supervisor.sim.cameras import Cameras
from labrobfail_supervisor.sim.scenario import load_scenario
from labrobfail_supervisor.stepped.episode import Episode
from labrobfail_supervisor.tools.latency.footage import PreparedFrame
from labrobfail_supervisor.tools.latency.load import CameraLoad

SCENARIO, STEP, VESSEL = "pick_place", "place_acid", "acid_beaker"
POSES, TICKS_TO_FIRST_POSE, TICKS_BETWEEN_POSES = 8, 15, 2
RENDER_PX, SPILL_S = 480, 1.5
POSE_S, OVERLOOKED_S = 0.04, 2.0
_ON_ITS_SIDE = (0.5**0.5, 0.0, 0.5**0.5, 0.0)


class SimulatedSlip:
    """While it is permitted, the arm carries a beaker a little way and then has lost it.

    Without a permit the arm stands, and has the beaker again.
    """

    def __init__(self, load: CameraLoad, seed: int) -> None:
        self._carrying, self._dropped = _render(load, seed)
        self._at, self._heading, self._moved_s, self._lost = 0, 1, 0.0, False

    @property
    def frame(self) -> PreparedFrame:
        return self._dropped[self._at] if self._lost else self._carrying[self._at]

    def advance(self, now_s: float, allowed: bool) -> list[StepEvent]:
        if self._lost:
            if not allowed or now_s - self._moved_s > OVERLOOKED_S:
                self._lost, self._heading = False, -self._heading
        elif allowed and now_s - self._moved_s > 0.9 * POSE_S:
            self._moved_s = now_s
            self._lost = not 0 <= self._at + self._heading < POSES
            self._at += 0 if self._lost else self._heading
        return []


def _render(load: CameraLoad, seed: int) -> tuple[list[PreparedFrame], dict[int, PreparedFrame]]:
    """Return each pose of the carry, and its first and last one with the beaker lost."""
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
        ends = (0, POSES - 1)
        return carrying, {end: replace(still(arms[end]), shows_failure=True) for end in ends}


def _drop(bench: Bench) -> None:
    bench.halt()
    place = bench.data.joint(bench.model.body(f"labware/{VESSEL}").jntadr[0]).qpos
    place[2], place[3:] = bench.protocol.labware[VESSEL].diameter_m / 2, _ON_ITS_SIDE
    bench.refresh()
    bench.run_until(bench.time_s + SPILL_S)
