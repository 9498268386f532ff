"""Draws everything about an episode that depends on its seed."""

import numpy as np

from labrobfail_supervisor.cameras.sim_mounts import CAMERAS
from labrobfail_supervisor.core.errors import InputError
from labrobfail_supervisor.execution.fault_hooks import FaultHooks
from labrobfail_supervisor.protocol.labware import LabwareKind
from labrobfail_supervisor.protocol.steps import Protocol
from labrobfail_supervisor.sim.cell import Cell, moved_mounts, nominal_mounts, with_cameras
from labrobfail_supervisor.sim.faults import draw_fault
from labrobfail_supervisor.sim.faults.control import AimNoise
from labrobfail_supervisor.sim.faults.fault import STRAY, Physics
from labrobfail_supervisor.sim.joint_sensors import JointSensors
from labrobfail_supervisor.sim.layout import Layout
from labrobfail_supervisor.sim.scenery import Scenery
from labrobfail_supervisor.sim.splits import Split, off_size, vary

PLACEMENT_NOISE_M = {LabwareKind.VESSEL: 0.002, LabwareKind.PAD: 0.002}
OTHER_PLACEMENT_NOISE_M = 0.001
AIM_NOISE_M = 0.0006
PHYSICS_SPREAD = 0.2


class Setup:
    """One episode's draws. The fault has its own stream, so the same seed gives a good twin.

    With no `split` the bench is as the protocol has it, and the fault strikes the first step that
    it can. With one, the labware, layout and room are varied, the arm and the physics have a
    little noise, and the fault strikes any step. Episodes with the same `look` share the labware,
    layout, room and cameras, as the runs of one real cell do. So do those of one `cell`.

    Attributes:
        protocol: What the executor and the detectors are given.
        actual: The same, with the labware and the reagents that are truly on the bench.
        exact_mounts: The cameras that stand just where `mounts` has them. The others are a
            little off.
    """

    def __init__(
        self,
        protocol: Protocol,
        seed: int,
        fault: str,
        split: Split | None = None,
        strength: float = 1.0,
        look: int | None = None,
        cell: Cell | None = None,
    ) -> None:
        if seed < 0:
            raise InputError(f"the seed must be 0 or more, not {seed}")
        streams = np.random.default_rng(seed).spawn(10)
        (
            layout_rng,
            self.appearance_rng,
            fault_rng,
            self.noise_rng,
            shapes_rng,
            room_rng,
            spread_rng,
            cell_rng,
            joints_rng,
            self.policy_rng,
        ) = streams
        if (look := cell.seed if cell and look is None else look) is not None:
            shared = np.random.default_rng(look).spawn(4)
            self.appearance_rng, shapes_rng, room_rng, cell_rng = shared
        novel, cell = split is Split.NOVEL_CELLS, cell or Cell()
        self.protocol = protocol = vary(protocol, split, shapes_rng) if split else protocol
        self.fault = draw_fault(fault, protocol, fault_rng, strength, split is not None, novel)
        self.disturbance = self.fault.disturbance if self.fault else None
        self.actual = off_size(protocol, cell_rng) if novel else protocol
        if self.disturbance and (stray := self.disturbance.stray):
            reagents = protocol.reagents | {STRAY: stray}
            self.actual = self.actual.model_copy(update={"reagents": reagents})
        self.joint_sensors = JointSensors(cell_rng if novel else None, joints_rng)
        self.light = cell.light
        self.shadows = novel if cell.light.shadows is None else cell.light.shadows
        self.auto_exposure = novel if cell.light.auto_exposure is None else cell.light.auto_exposure
        self.errors_m = {
            name: layout_rng.normal(0, PLACEMENT_NOISE_M.get(item.kind, OTHER_PLACEMENT_NOISE_M), 2)
            for name, item in protocol.labware.items()
        }
        self.scenery: Scenery | None = None
        self.physics = Physics()
        self._aim_errors_m = {}
        if split:
            self.scenery = Scenery(split.scenes, Layout(protocol).free_spots_m(), room_rng)
            self.physics = Physics.draw(PHYSICS_SPREAD, spread_rng)
            self._aim_errors_m = {
                s.id: spread_rng.normal(0, AIM_NOISE_M, 2) for s in protocol.steps
            }
        mounts = moved_mounts(protocol, cell_rng) if novel else nominal_mounts(protocol)
        if self.scenery and not novel:
            mounts |= {name: self.scenery.moved(name, mounts[name]) for name in CAMERAS[:2]}
        self.mounts = with_cameras(mounts, cell)
        self.exact_mounts = set(CAMERAS if novel else cell.cameras)
        if self.fault and self.fault.labware:
            self.errors_m[self.fault.labware] += self.fault.offset_m
        if self.fault and self.fault.physics:
            self.physics = self.fault.physics

    def hooks(self) -> FaultHooks:
        """Return the executor's part of the fault and of the noise, fresh for one run."""
        return AimNoise(self.fault.hooks() if self.fault else FaultHooks(), self._aim_errors_m)
