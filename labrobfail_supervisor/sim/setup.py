"""Draws everything about an episode that depends on its seed."""

import numpy as np

from labrobfail_supervisor.core.errors import InputError
from labrobfail_supervisor.execution.fault_hooks import FaultHooks
from labrobfail_supervisor.protocol.labware import LabwareKind
from labrobfail_supervisor.protocol.steps import Protocol
from labrobfail_supervisor.sim.faults import draw_fault
from labrobfail_supervisor.sim.faults.control import AimNoise
from labrobfail_supervisor.sim.faults.fault import Physics
from labrobfail_supervisor.sim.layout import Layout
from labrobfail_supervisor.sim.scenery import Scenery
from labrobfail_supervisor.sim.splits import Split, vary

PLACEMENT_NOISE_M = {LabwareKind.VESSEL: 0.002, LabwareKind.PAD: 0.002}
OTHER_PLACEMENT_NOISE_M = 0.001
AIM_NOISE_M = 0.0006
PHYSICS_SPREAD = 0.2


class Setup:
    """One episode's draws. The fault has its own stream, so the same seed gives a good twin.

    With no `split` the bench is as the protocol has it, and the fault strikes the first step that
    it can. With one, the labware, layout and room are varied, the arm and the physics have a
    little noise, and the fault strikes any step. Episodes with the same `look` share the labware,
    layout, room and cameras, as the runs of one real cell do.
    """

    def __init__(
        self,
        protocol: Protocol,
        seed: int,
        fault: str,
        split: Split | None = None,
        strength: float = 1.0,
        look: int | None = None,
    ) -> None:
        if seed < 0:
            raise InputError(f"the seed must be 0 or more, not {seed}")
        streams = np.random.default_rng(seed).spawn(7)
        (
            layout_rng,
            self.appearance_rng,
            fault_rng,
            self.noise_rng,
            shapes_rng,
            room_rng,
            spread_rng,
        ) = streams
        if look is not None:
            self.appearance_rng, shapes_rng, room_rng = np.random.default_rng(look).spawn(3)
        self.protocol = protocol = vary(protocol, split, shapes_rng) if split else protocol
        self.fault = draw_fault(fault, protocol, fault_rng, strength, anywhere=split is not None)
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
        if self.fault and self.fault.labware:
            self.errors_m[self.fault.labware] += self.fault.offset_m
        if self.fault and self.fault.physics:
            self.physics = self.fault.physics

    def hooks(self) -> FaultHooks:
        """Return the executor's part of the fault and of the noise, fresh for one run."""
        return AimNoise(self.fault.hooks() if self.fault else FaultHooks(), self._aim_errors_m)
