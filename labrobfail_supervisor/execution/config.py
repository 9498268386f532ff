"""The executor's settings. `config/executor.yaml` explains each."""

from pathlib import Path
from typing import Literal

from pydantic import Field

from labrobfail_supervisor.documents.schema import Document, Section
from labrobfail_supervisor.execution.arm import ArmConfig, GripperConfig
from labrobfail_supervisor.files import anchored, read_document
from labrobfail_supervisor.gating.calls import Device
from labrobfail_supervisor.gating.correction_budget import Budget


class CorrectionLimits(Budget):
    speed_m_s: float = Field(default=0.1, gt=0, le=0.25)


class Workspace(Section):
    """The box, in the base frame, that the gripper's tip stays in."""

    min_m: tuple[float, float, float] = (0.2, -0.5, 0.02)
    max_m: tuple[float, float, float] = (0.8, 0.5, 0.7)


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
    devices: dict[str, Device] = {}


def read_executor_config(path: Path) -> ExecutorConfig:
    config = read_document(ExecutorConfig, path)
    return config.model_copy(update={"arm": anchored(config.arm, path)})
