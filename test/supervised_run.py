"""Supervised runs of the real detectors, on a bench whose labware a test moves."""

from contextlib import closing

import mujoco
import numpy as np
from scipy.spatial.transform import Rotation

from labrobfail_supervisor.core.signals import Correction, InspectionAnswer
from labrobfail_supervisor.core.verdict import State, Verdict
from labrobfail_supervisor.execution.config import ExecutorConfig
from labrobfail_supervisor.execution.pose import UP
from labrobfail_supervisor.sim import props
from labrobfail_supervisor.sim.bench import Bench
from labrobfail_supervisor.sim.cameras import Cameras
from labrobfail_supervisor.stepped.episode import Episode
from labrobfail_supervisor.supervision.config import read_config, sim_config_path
from labrobfail_supervisor.supervision.pipeline import Pipeline


def pose_of(bench, name):
    """The position and quaternion of loose labware, to be written to."""
    start = bench.model.jnt_qposadr[bench.model.body(f"labware/{name}").jntadr[0]]
    return bench.data.qpos[start : start + 7]


def take_away(bench, name):
    pose_of(bench, name)[:3] = 1.5, 1.5, -0.8
    bench.refresh()


def topple(bench, name, bearing_rad=0.0):
    pose = pose_of(bench, name)
    pose[2] += bench.protocol.labware[name].diameter_m / 2
    pose[3:] = np.roll(Rotation.from_euler("xz", [np.pi / 2, bearing_rad]).as_quat(), 1)
    bench.refresh()


def lean(bench, name, turn_rad=0.6):
    pose, tip = pose_of(bench, name), bench.data.site("tip")
    turn = Rotation.from_rotvec(turn_rad * tip.xmat[1::3])
    pose[:3] = tip.xpos + turn.apply(pose[:3] - tip.xpos)
    pose[3:] = np.roll((turn * Rotation.from_quat(np.roll(pose[3:], -1))).as_quat(), 1)


def push(bench, name, way_m):
    pose_of(bench, name)[:2] += way_m
    bench.refresh()


def bench_with_stray(protocol, seed, split):
    """The fault is only to add its object to the scene. It may have laid it out already."""
    bench = Bench(protocol, seed, "foreign_object", split)
    bench.setup.disturbance = None
    bench.move_prop(props.OUT_OF_SIGHT_M)
    return bench


def put_stray(bench, name, aside=0.0, bearing_rad=0.0, slant_rad=None):
    """Lay an opaque disc on the mouth, `aside` radii off. With a slant, stand a rod there."""
    vessel, way = bench.pieces[name], props.level(bearing_rad)
    radius_m, height_m = vessel.shape.diameter_m / 2, vessel.shape.height_m
    geom = bench.model.geom(bench.model.body(props.BODY).geomadr[0])
    geom.type, geom.contype, geom.conaffinity = mujoco.mjtGeom.mjGEOM_CYLINDER, 0, 0
    geom.size[:2] = (1.1 * radius_m, 0.002) if slant_rad is None else (0.003, 0.8 * height_m)
    geom.pos[:], geom.sameframe = 0, 0
    geom.quat[:] = np.roll(Rotation.from_rotvec((slant_rad or 0) * way).as_quat(), 1)
    middle_m = height_m + 0.002 if slant_rad is None else 0.8 * height_m
    bench.move_prop(vessel.base_m + middle_m * UP + aside * radius_m * way)


class Supervised:
    def __init__(self, bench, rate_hz=10.0, **executor):
        self.bench, self.messages = bench, []
        self.pipeline = Pipeline("s", read_config(sim_config_path()), protocol=bench.protocol)
        self._cameras = Cameras(bench)
        config = ExecutorConfig(mode="enforce", **executor)
        self.episode = Episode(bench, self.pipeline, self._cameras, self._wire, config, rate_hz)
        self._ticks = self.episode.ticks(rehearse=False)

    def __enter__(self):
        return self

    def __exit__(self, *error):
        with closing(self._cameras):
            self.pipeline.close()

    @property
    def stop(self):
        return self.episode.executor.gate.stop

    @property
    def corrections(self):
        return self._sent(Correction)

    @property
    def answers(self):
        return self._sent(InspectionAnswer)

    @property
    def alarms(self):
        return [
            verdict
            for verdict in self._sent(Verdict)
            if verdict.run_id and verdict.state != State.OK
        ]

    def restart_supervisor(self, after_s):
        self.pipeline.close()
        self.episode.pipeline = None
        self.run(after_s)
        config, protocol = self.pipeline.config, self.bench.protocol
        self.episode.pipeline = self.pipeline = Pipeline("again", config, protocol=protocol)

    def until(self, step_id, phase):
        for _ in self._ticks:
            event = self.pipeline.progress.event
            if event and (event.step_id, event.phase) == (step_id, phase):
                return self
        raise AssertionError(f"it never got there; the stop is {self.stop}")

    def run(self, seconds=np.inf):
        end_s = self.bench.time_s + seconds
        for _ in self._ticks:
            if self.bench.time_s >= end_s:
                break
        return self

    def _sent(self, kind):
        return [message for message in self.messages if isinstance(message, kind)]

    def _wire(self, message):
        self.messages.append(message)
        return message
