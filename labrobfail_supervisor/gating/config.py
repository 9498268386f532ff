"""The settings of the guard and of the Python gate. `config/guard.yaml` explains each."""

from typing import Literal

from pydantic import Field, field_validator

from labrobfail_supervisor.documents.schema import Document
from labrobfail_supervisor.gating.calls import Call, Device
from labrobfail_supervisor.gating.correction_budget import Budget


class GuardConfig(Document):
    mode: Literal["enforce", "shadow"] = "shadow"
    joint_states: str = "joint_states"
    joints: tuple[str, ...] = ()
    permit_timeout_s: float = Field(default=0.25, gt=0, le=2)
    joint_timeout_s: float = Field(default=0.3, gt=0, le=2)
    braking_s: float = Field(default=1.0, gt=0, le=10)
    max_hold_s: float | None = Field(default=30.0, gt=0)
    devices: dict[str, Device] = {}
    safe_stop: Call | None = None
    corrections: Budget = Budget()

    @field_validator("safe_stop")
    @classmethod
    def _answers(cls, call: Call | None) -> Call | None:
        if call and (call.topic or call.optional):
            raise ValueError("it must be a service, which answers once the vessel is upright")
        return call
