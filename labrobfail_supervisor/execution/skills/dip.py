"""Lowering a tool into a vessel, for the skills that use one."""

from labrobfail_supervisor.core.errors import InputError
from labrobfail_supervisor.core.signals import Phase
from labrobfail_supervisor.execution import grasps
from labrobfail_supervisor.execution.moves import Inspect, Move, Reach
from labrobfail_supervisor.execution.pose import UP, Pose
from labrobfail_supervisor.execution.world_model import WorldModel
from labrobfail_supervisor.protocol.labware import CONTAINERS, LabwareKind
from labrobfail_supervisor.protocol.shapes import SHAFT_M, hollow
from labrobfail_supervisor.protocol.steps import Step

ABOVE_FLOOR_M = 0.008
HOVER_M = 0.015


class Dip:
    """The hand's poses with the tool's point over the vessel in `role`, in its mouth, and deep."""

    def __init__(self, step: Step, world: WorldModel, tool_kind: LabwareKind, role: str) -> None:
        tool, _ = world.find(step, "object", [tool_kind])
        self.vessel, base_m = world.find(step, role, CONTAINERS)
        self._name = getattr(step, role)
        self._volume_ml = world.volume_ml(step, self._name)
        floor, rim_m = grasps.grasp_pose(tool, base_m), self.vessel.height_m
        self._point_m = max(ABOVE_FLOOR_M, rim_m - SHAFT_M + 0.006)
        self._deep = floor.moved(self._point_m * UP)
        self.in_mouth = floor.moved((rim_m - 0.012) * UP)
        self._hover = floor.moved((rim_m + HOVER_M) * UP)
        self._above = floor.moved((world.carry_height_m(step.object) - base_m[2]) * UP)

    def submerged(self, less_ml: float = 0.0) -> Pose:
        """Return the deep pose. Raises InputError if it is dry once `less_ml` is taken out."""
        if hollow(self.vessel).level_m(self._volume_ml - less_ml) < self._point_m + 0.004:
            raise InputError(f"there is too little in '{self._name}' for the tool to reach")
        return self._deep

    def around(self, work: list[Move]) -> list[Move]:
        return [
            Reach(Phase.APPROACH, self._above, speed=0.8),
            Reach(Phase.APPROACH, self._hover, speed=0.6),
            Inspect(),
            *work,
            Reach(Phase.LEAVE, self._above, speed=0.7),
        ]
