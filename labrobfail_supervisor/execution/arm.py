"""Which arm and gripper the executor drives. `config/executor.yaml` explains each key.

The executor's joint vectors hold the arm's joints from base to tip, and then half the gap between
the fingers in metres, whatever the gripper's own joint measures.
"""

from pathlib import Path
from typing import Literal, Self

from pydantic import Field, model_validator

from labrobfail_supervisor.documents.schema import Section
from labrobfail_supervisor.execution.pose import Array

FINGER = -1
GRIP_S = 0.6


class ArmConfig(Section):
    model: Path | None = None
    tip: str = "tip"
    tip_offset_m: tuple[float, float, float] = (0.0, 0.0, 0.0)
    tip_rpy_rad: tuple[float, float, float] = (0.0, 0.0, 0.0)
    joint_names: dict[str, str] = {}


class GripperConfig(Section):
    joint: str = Field(default="panda_finger_joint1", min_length=1)
    opening_at_zero_m: float = 0.0
    opening_per_unit_m: float = 2.0
    widest_m: float = Field(default=0.08, ge=0.02, le=0.3)
    stroke_s: float = Field(default=GRIP_S, gt=0, le=10)
    joint_trajectory: str = ""
    action: str = ""
    action_type: Literal["ParallelGripperCommand", "GripperCommand"] = "ParallelGripperCommand"
    max_effort: float = Field(default=20.0, gt=0)

    @model_validator(mode="after")
    def _can_be_driven(self) -> Self:
        if self.joint_trajectory and self.action:
            raise ValueError("give either 'joint_trajectory' or 'action'")
        if not self.opening_per_unit_m:
            raise ValueError("opening_per_unit_m cannot be 0")
        return self

    def travel_m(self, position: float) -> float:
        return (self.opening_at_zero_m + self.opening_per_unit_m * position) / 2

    def position(self, travel_m: Array) -> Array:
        return (2 * travel_m - self.opening_at_zero_m) / self.opening_per_unit_m
