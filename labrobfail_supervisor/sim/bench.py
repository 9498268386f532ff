"""The simulated cell's physics, behind the interface of a trajectory controller."""

from collections import Counter

import mujoco
import numpy as np

from labrobfail_supervisor.core.errors import InputError, not_one_of
from labrobfail_supervisor.execution.grasps import BULB_HELD_M, BULB_SQUEEZED_M
from labrobfail_supervisor.execution.panda import FINGER, HOME, JOINT_NAMES
from labrobfail_supervisor.execution.pose import UP, Array
from labrobfail_supervisor.execution.stream import Trajectory
from labrobfail_supervisor.protocol.labware import CONTAINERS, LOOSE, TOOLS, LabwareKind
from labrobfail_supervisor.protocol.steps import Protocol
from labrobfail_supervisor.sim import props
from labrobfail_supervisor.sim.appearance import Appearance
from labrobfail_supervisor.sim.cell import Cell
from labrobfail_supervisor.sim.faults import NO_FAULT
from labrobfail_supervisor.sim.liquid import Liquid, Piece, Tool, Vessel
from labrobfail_supervisor.sim.mechanisms import Mechanisms
from labrobfail_supervisor.sim.scene import build_model
from labrobfail_supervisor.sim.setup import Setup
from labrobfail_supervisor.sim.splits import Split

CONTROL_S = 0.004
LABWARE_EVERY = 5
CRACKING_SPEED_M_S = 1.0
WET_FRICTION = 0.004
ALOFT_M = 0.02
SETTLED_M_S = 0.005
HARD_KNOCK_N_M = 50.0
SHELF_M = np.array([4.0, 4.0, -0.8])
ARMS_REACH_M, MOVING_M_S = 0.3, 0.01

# MuJoCo would print its warnings, and log them to a file in the working directory.
mujoco.set_mju_user_warning(lambda text: None)


class UnstableError(InputError):
    """The physics has diverged, so nothing that follows means anything."""


class OverfullError(InputError):
    """A vessel cannot hold what the protocol puts in it."""


class Bench:
    """The simulated cell. Like a real controller, it plays its last trajectory to the end.

    Attributes:
        gripped: The loose labware that both fingers touch.
        knocked: Whether the arm has pushed hard against something.
        absent: The labware that somebody has taken off the bench.
        touched_by_people: The labware that somebody has done anything to.
        disturbed_s: When the disturbance began, if it has.
        beside_person_s: For how long the arm has moved with a person in its reach.
    """

    def __init__(
        self,
        protocol: Protocol,
        seed: int,
        fault: str = NO_FAULT,
        split: Split | None = None,
        strength: float = 1.0,
        look: int | None = None,
        cell: Cell | None = None,
    ) -> None:
        self.setup = setup = Setup(protocol, seed, fault, split, strength, look, cell)
        self.protocol, self.fault, self.noise_rng = setup.protocol, setup.fault, setup.noise_rng
        self.actual, self.model = setup.actual, build_model(setup)
        self.prop = setup.disturbance.prop if setup.disturbance else None
        self.pieces = {
            name: _kind_of_piece(item.kind)(item, Liquid(Counter(item.contents_ml)))
            for name, item in self.actual.labware.items()
            if item.kind in LOOSE
        }
        self.vessels = {n: piece for n, piece in self.pieces.items() if isinstance(piece, Vessel)}
        self.tools = {n: piece for n, piece in self.pieces.items() if isinstance(piece, Tool)}
        for name, vessel in self.vessels.items():
            if vessel.liquid.volume_ml > (most_ml := vessel.inside.full_ml):
                raise OverfullError(
                    f"labware '{name}' holds {most_ml:.0f} ml, less than its contents"
                )
        for rod in (tool for tool in self.tools.values() if tool.shape.kind is LabwareKind.ROD):
            rod.film, rod.liquid = rod.liquid, rod.film
        self._bodies = {name: self.model.body(f"labware/{name}") for name in self.pieces}
        self._pads = [self.model.geom(side) for side in ("left_pad", "right_pad")]
        self.data = mujoco.MjData(self.model)
        self._scale_physics()
        self.appearance = Appearance(self.model, setup)
        self.appearance.draw(setup.appearance_rng)
        self.mechanisms = Mechanisms(self.actual, self.model, self.data, self.pieces)
        self._sensors = setup.joint_sensors
        self.data.ctrl[:] = home = HOME + self._sensors.offsets
        self.data.qpos[:9] = [*home, home[-1]]
        self.gripped, self.knocked = "", False
        self._times_s, self._setpoints = np.zeros(1), home[None]
        self._aloft_s = 0.0
        self._ticks = 0
        self.absent: set[str] = set()
        self.touched_by_people: set[str] = set()
        self.disturbed_s: float | None = None
        self.beside_person_s = self._travelled_m = 0.0
        self.refresh()
        self.started_m = {name: piece.base_m for name, piece in self.pieces.items()}
        self._tip_m = self.data.site("tip").xpos.copy()
        self._disturb(0.0)

    @property
    def time_s(self) -> float:
        return self._ticks * CONTROL_S

    @property
    def joint_positions(self) -> dict[str, float]:
        """As the arm reports them."""
        reading = self._sensors.reading(self.data.qpos[: len(JOINT_NAMES)])
        return dict(zip(JOINT_NAMES, reading.tolist(), strict=True))

    @property
    def prop_m(self) -> Array:
        return np.asarray(self.data.mocap_pos[self.model.body(props.BODY).mocapid[0]])

    @property
    def unsettled(self) -> bool:
        """Some labware is still falling, sliding or rolling."""
        return any(np.abs(p.velocity_m_s).max() > SETTLED_M_S for p in self.pieces.values())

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
        if not np.isfinite(positions).all() or (times_s[1:] <= times_s[:-1]).any():
            raise InputError("a trajectory needs finite positions at rising times")
        self._setpoints = np.repeat(self.data.ctrl[None], len(times_s) + 1, axis=0)
        named = [JOINT_NAMES.index(name) for name in trajectory.names]
        self._setpoints[1:, named] = positions + self._sensors.offsets[named]
        self._times_s = self.time_s + np.concatenate([[0.0], times_s])

    def halt(self) -> None:
        """Do as an arm's own stop call does: drop the trajectory, stay put and keep the grip."""
        here = np.append(self.data.qpos[:FINGER], self.data.ctrl[FINGER])
        self._times_s, self._setpoints = np.zeros(1), here[None]

    def run_until(self, time_s: float) -> None:
        """Step the physics up to `time_s`. Raises UnstableError if it diverges."""
        ticks = np.arange(self._ticks + 1, round(time_s / CONTROL_S) + 1)
        places = np.interp(ticks * CONTROL_S, self._times_s, np.arange(len(self._times_s)))
        lows = places.astype(int)
        below = self._setpoints[lows]
        rises = self._setpoints[np.minimum(lows + 1, len(self._times_s) - 1)] - below
        control, steps = self.data.ctrl, round(CONTROL_S / self.model.opt.timestep)
        for setpoint in below + (places - lows)[:, None] * rises:
            self._ticks += 1
            control[:] = setpoint
            mujoco.mj_step(self.model, self.data, steps)
            self._sensors.note(self.time_s, self.data.qpos[: len(JOINT_NAMES)])
            if self._ticks % LABWARE_EVERY == 0:
                self._update_labware(LABWARE_EVERY * CONTROL_S)

    def refresh(self) -> None:
        """Recompute all poses after the state was set directly."""
        mujoco.mj_forward(self.model, self.data)
        for name in self.pieces:
            self._track(name)

    def move_prop(self, to_m: Array) -> None:
        self.prop_m[:] = to_m

    def take_away(self, name: str) -> None:
        self.absent.add(name)
        self._put(name, SHELF_M, np.array([1.0, 0.0, 0.0, 0.0]))

    def knock_over(self, name: str, way: Array) -> None:
        """Lay a vessel on its side, with its mouth pointing along the level vector `way`."""
        piece = self.pieces[name]
        base_m = piece.base_m + piece.shape.diameter_m / 2 * (way + UP)
        self._put(name, base_m, np.append(1.0, np.cross(UP, way)) / np.sqrt(2))

    def refill(self, name: str, contents_ml: Counter[str]) -> None:
        self.touched_by_people.add(name)
        self.pieces[name].liquid.by_reagent_ml = contents_ml

    def _put(self, name: str, base_m: Array, quaternion: Array) -> None:
        self.touched_by_people.add(name)
        self.data.joint(self._bodies[name].jntadr[0]).qpos[:] = [*base_m, *quaternion]
        self.refresh()

    def _disturb(self, duration_s: float) -> None:
        if (disturbance := self.setup.disturbance) is None:
            return
        before_m, self._tip_m = self._tip_m, self.data.site("tip").xpos.copy()
        self._travelled_m += (way_m := float(np.linalg.norm(self._tip_m - before_m)))
        if self.disturbed_s is None and self._travelled_m >= disturbance.after_m:
            self.disturbed_s = self.time_s
        if self.disturbed_s is not None:
            disturbance.act(self, self.time_s - self.disturbed_s)
        if self.prop and self.prop.kind is props.PropKind.PERSON:
            near = np.linalg.norm(self.prop_m - self._tip_m) < ARMS_REACH_M
            self.beside_person_s += duration_s * bool(near and way_m > MOVING_M_S * duration_s)

    def _scale_physics(self) -> None:
        physics = self.setup.physics
        for body in self._bodies.values():
            body.mass[:] *= physics.mass
            body.inertia[:] *= physics.mass
        mujoco.mj_setConst(self.model, self.data)
        self._set_friction(physics.friction)

    def _set_friction(self, friction: float) -> None:
        # The pads have priority, so theirs is the friction of every contact that they make.
        for pad in self._pads:
            pad.friction[:2] = friction, 0.02 * friction

    def _track(self, name: str) -> None:
        piece, body, data = self.pieces[name], self._bodies[name], self.data
        falling_m_s, first = -piece.velocity_m_s[2], body.dofadr[0]
        piece.base_m, piece.axis = data.xpos[body.id].copy(), data.xmat[body.id, 2::3].copy()
        piece.velocity_m_s = data.qvel[first : first + 3].copy()
        if isinstance(piece, Vessel) and name != self.gripped:
            piece.cracked |= bool(falling_m_s > CRACKING_SPEED_M_S > -piece.velocity_m_s[2])

    def _update_labware(self, duration_s: float) -> None:
        data = self.data
        if data.warning.number.any():
            raise UnstableError(f"the simulation became unstable at {self.time_s:.2f} s")
        self.knocked |= bool(np.abs(data.qfrc_constraint[:FINGER]).max() > HARD_KNOCK_N_M)
        awake = data.body_awake
        moving = [
            name
            for name, body in self._bodies.items()
            if awake[body.id] or self.pieces[name].velocity_m_s.any()
        ]
        self.gripped = self._find_gripped(moving)
        for name in moving:
            self._track(name)
        self.mechanisms.update(moving, self.gripped, duration_s)
        vessels = list(self.vessels.values())
        for name, tool in self.tools.items():
            if name in moving:
                tool.dip(vessels, duration_s)
                if tool.shape.kind is LabwareKind.PIPETTE:
                    tool.work_bulb(self._squeeze if name == self.gripped else 0.0, vessels)
        for vessel in vessels:
            if not vessel.calm:
                viscosity_mpa_s = vessel.liquid.viscosity_mpa_s(self.actual.reagents)
                vessel.flow(vessels, viscosity_mpa_s * self.setup.physics.viscosity, duration_s)
        self._wet(duration_s)
        self._disturb(duration_s)

    @property
    def _squeeze(self) -> float:
        depth_m = self.data.qpos[FINGER] - self.data.ctrl[FINGER] - BULB_HELD_M
        return float(min(max(depth_m / (BULB_SQUEEZED_M - BULB_HELD_M), 0.0), 1.0))

    def _find_gripped(self, among: list[str]) -> str:
        if not among:
            return ""
        pairs, body_of = self.data.contact.geom.tolist(), self.model.geom_bodyid
        left, right = (
            {body_of[sum(pair) - pad.id] for pair in pairs if pad.id in pair} for pad in self._pads
        )
        return next((name for name in among if self._bodies[name].id in left & right), "")

    def _wet(self, duration_s: float) -> None:
        """A drip runs down the wall and gets under the pads, again on every attempt."""
        if self.fault and self.fault.slip_after_s is not None:
            name = self.fault.labware
            aloft = self.pieces[name].base_m[2] - self.started_m[name][2] > ALOFT_M
            self._aloft_s = self._aloft_s + duration_s if aloft else 0.0
            wet = self._aloft_s > self.fault.slip_after_s
            self._set_friction(WET_FRICTION if wet else self.setup.physics.friction)


def _kind_of_piece(kind: LabwareKind) -> type[Piece]:
    return Vessel if kind in CONTAINERS else Tool if kind in TOOLS else Piece
