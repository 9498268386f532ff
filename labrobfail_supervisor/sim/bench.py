"""The simulated cell's physics, behind the interface of a trajectory controller."""

from collections import Counter

import mujoco
import numpy as np

from labrobfail_supervisor.core.errors import InputError, not_one_of
from labrobfail_supervisor.core.protocol import Protocol
from labrobfail_supervisor.execution.kinematics import FINGER, HOME, JOINT_NAMES, Array
from labrobfail_supervisor.execution.stream import Trajectory
from labrobfail_supervisor.sim.faults import NO_FAULT, draw_fault
from labrobfail_supervisor.sim.liquid import Liquid, Vessel, capacity_ml, flow
from labrobfail_supervisor.sim.looks import Looks
from labrobfail_supervisor.sim.scene import build_model

CONTROL_S = 0.004
LIQUID_EVERY = 5
PLACEMENT_NOISE_M = 0.002
CRACKING_SPEED_M_S = 1.0
WET_FRICTION = 0.004
ALOFT_M = 0.02


class Bench:
    """A seed gives the same bench with and without a fault, so each failure has its twin.

    Like a real controller it has no watchdog: it plays its last trajectory to the end.
    """

    def __init__(self, protocol: Protocol, seed: int, fault: str = NO_FAULT) -> None:
        if seed < 0:
            raise InputError(f"the seed must be 0 or more, not {seed}")
        layout_rng, looks_rng, fault_rng, self.noise_rng = np.random.default_rng(seed).spawn(4)
        self.protocol = protocol
        self.fault = draw_fault(fault, protocol, fault_rng)
        positions_m = {
            name: np.array(item.position_m) + layout_rng.normal(0, PLACEMENT_NOISE_M, 2)
            for name, item in protocol.labware.items()
        }
        if self.fault:
            positions_m[self.fault.labware] += self.fault.offset_m
        self.model = build_model(protocol, positions_m)
        self.data = mujoco.MjData(self.model)
        self.looks = Looks(self.model, protocol)
        self.looks.draw(looks_rng)
        self.vessels = {
            name: Vessel(item, Liquid(Counter(item.contents_ml)))
            for name, item in protocol.labware.items()
            if item.kind == "vessel"
        }
        for name, vessel in self.vessels.items():
            if vessel.liquid.volume_ml > (most_ml := capacity_ml(vessel.shape, 0.0)):
                raise InputError(f"labware '{name}' holds {most_ml:.0f} ml, less than its contents")
        self.data.qpos[:9] = [*HOME, HOME[-1]]
        self.data.ctrl[:] = HOME
        self._times_s, self._setpoints = np.zeros(1), HOME[None]
        self._falling_m_s = dict.fromkeys(self.vessels, 0.0)
        self._aloft_s = 0.0
        self._ticks = 0
        self.refresh()

    @property
    def time_s(self) -> float:
        return self._ticks * CONTROL_S

    @property
    def joint_positions(self) -> dict[str, float]:
        return dict(zip(JOINT_NAMES, self.data.qpos.tolist(), strict=False))

    def position_m(self, labware: str) -> Array:
        return np.array(self.data.body(f"labware/{labware}").xpos)

    def command(self, trajectory: Trajectory) -> None:
        """Replace the motion in progress. Joints that are not named hold their setpoints."""
        times_s, positions = trajectory.times_s, trajectory.positions
        for name in trajectory.names:
            if name not in JOINT_NAMES:
                raise InputError(not_one_of("joint", name, JOINT_NAMES))
        if not len(times_s) or positions.shape != (len(times_s), len(trajectory.names)):
            raise InputError("a trajectory needs points, each with a position for every joint")
        if not np.isfinite(positions).all() or np.any(np.diff(times_s) <= 0):
            raise InputError("a trajectory needs finite positions at rising times")
        self._setpoints = np.tile(self.data.ctrl, (len(times_s) + 1, 1))
        self._setpoints[1:, [JOINT_NAMES.index(name) for name in trajectory.names]] = positions
        self._times_s = self.time_s + np.append(0.0, times_s)

    def halt(self) -> None:
        """The arm's own stop call: drop the trajectory, stay where it is, and keep the grip."""
        here = np.append(self.data.qpos[:FINGER], self.data.ctrl[FINGER])
        self._times_s, self._setpoints = np.zeros(1), here[None]

    def run_until(self, time_s: float) -> None:
        while self.time_s + CONTROL_S / 2 < time_s:
            self._ticks += 1
            place = np.interp(self.time_s, self._times_s, np.arange(len(self._times_s)))
            low = int(place)
            high = min(low + 1, len(self._times_s) - 1)
            rise = self._setpoints[high] - self._setpoints[low]
            self.data.ctrl[:] = self._setpoints[low] + (place - low) * rise
            mujoco.mj_step(self.model, self.data, round(CONTROL_S / self.model.opt.timestep))
            if self._ticks % LIQUID_EVERY == 0:
                self._track_vessels()
                self._break_and_wet(LIQUID_EVERY * CONTROL_S)
                flow(list(self.vessels.values()), LIQUID_EVERY * CONTROL_S)

    def refresh(self) -> None:
        """Recompute all poses after the state was set directly."""
        mujoco.mj_forward(self.model, self.data)
        self._track_vessels()

    def _track_vessels(self) -> None:
        for name, vessel in self.vessels.items():
            body = self.data.body(f"labware/{name}")
            vessel.base_m, vessel.axis = body.xpos.copy(), body.xmat[2::3].copy()

    def _break_and_wet(self, duration_s: float) -> None:
        for name, vessel in self.vessels.items():
            falling_m_s = -float(self.data.qvel[self.model.body(f"labware/{name}").dofadr[0] + 2])
            vessel.cracked |= self._falling_m_s[name] > CRACKING_SPEED_M_S > falling_m_s
            self._falling_m_s[name] = falling_m_s
        if self.fault and self.fault.slip_after_s is not None:
            # A drip runs down the wall and gets under the pads, again on every attempt.
            aloft = self.vessels[self.fault.labware].base_m[2] > ALOFT_M
            self._aloft_s = self._aloft_s + duration_s if aloft else 0.0
            friction = WET_FRICTION if self._aloft_s > self.fault.slip_after_s else 1.0
            for pad in ("left_pad", "right_pad"):
                self.model.geom(pad).friction[:2] = friction, 0.02 * friction
