"""Defines the executor's settings. `config/executor.yaml` explains each.

The executor's joint vectors hold the arm's joints from base to tip, and then half the gap between
the fingers in metres, whatever the gripper's own joint measures.
"""

from pathlib import Path
from typing import Literal, Self

from pydantic import Field, model_validator

from labrobfail_supervisor.documents.schema import Document, Section
from labrobfail_supervisor.execution.pose import Array
from labrobfail_supervisor.files import read_document, resolve_paths
from labrobfail_supervisor.gating.calls import Device
from labrobfail_supervisor.gating.correction_budget import Budget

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


class CorrectionLimits(Budget):
    speed_m_s: float = Field(default=0.1, gt=0, le=0.25)


class Workspace(Section):
    """The box, in the base frame, that the gripper's tip stays in."""

    min_m: tuple[float, float, float] = (0.2, -0.5, 0.02)
    max_m: tuple[float, float, float] = (0.8, 0.5, 0.7)


class PolicyConfig(Section):
    """`name` is as for `--policy`. A view that `cameras` lacks has the simulated cell's topic."""

    name: str = ""
    cameras: dict[str, str] = {}
    timeout_s: float = Field(default=10.0, gt=0, le=120)


class ExecutorConfig(Document):
    mode: Literal["enforce", "shadow"] = "shadow"
    joint_states: str = "joint_states"
    joint_trajectory: str = "arm_controller/joint_trajectory"
    permit_timeout_s: float = Field(default=0.25, gt=0, le=2)
    joint_timeout_s: float = Field(default=0.3, gt=0, le=2)
    speed_m_s: float = Field(default=0.4, gt=0, le=1)
    joint_speed_rad_s: float = Field(default=2.0, gt=0, le=2.6)
    safe_stop_speed_rad_s: float = Field(default=2.0, gt=0, le=2.6)
    collision_error_rad: float = Field(default=0.06, gt=0)
    workspace: Workspace = Workspace()
    corrections: CorrectionLimits = CorrectionLimits()
    arm: ArmConfig = ArmConfig()
    gripper: GripperConfig = GripperConfig()
    policy: PolicyConfig = PolicyConfig()
    devices: dict[str, Device] = {}


def read_executor_config(path: Path) -> ExecutorConfig:
    config = read_document(ExecutorConfig, path)
    return config.model_copy(update={"arm": resolve_paths(config.arm, path)})
