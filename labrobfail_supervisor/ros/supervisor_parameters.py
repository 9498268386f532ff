"""The supervisor's ROS parameters: a config file, and the few settings that override it."""

import re
from pathlib import Path
from typing import Any

from pydantic import field_validator

from labrobfail_supervisor.cameras.names import named_topics
from labrobfail_supervisor.documents.schema import Section, validate
from labrobfail_supervisor.files import share_directory
from labrobfail_supervisor.supervision.config import SupervisorConfig, read_config


class SupervisorParameters(Section):
    config: Path | None = None
    cameras: tuple[str, ...] = ()
    joint_states: str = ""
    protocol: Path | None = None
    taught_model: Path | None = None
    taught_camera: str = ""
    vlm_url: str = ""
    vlm_model: str = ""
    vlm_rank: int | None = None
    vlm_when: str = ""
    gate_config: Path | None = None
    state_dir: Path | None = None
    autostart: bool = True

    @field_validator("cameras", mode="before")
    @classmethod
    def _list_from_text(cls, value: Any) -> Any:
        return re.findall(r"[^\s,\[\]'\"]+", value) if isinstance(value, str) else value

    def resolve(self) -> SupervisorConfig:
        path = self.config or share_directory() / "config" / "supervisor.yaml"
        data = read_config(path).model_dump(exclude_unset=True)
        if self.cameras:
            data["cameras"] = {
                name: {**data["cameras"].get(name, {}), "topic": topic}
                for name, topic in named_topics(self.cameras).items()
            }
        own = ("joint_states", "protocol", "gate_config")
        data |= {key: value for key in own if (value := getattr(self, key))}
        for detector, key, value in (
            ("taught", "model", self.taught_model),
            ("taught", "camera", self.taught_camera),
            ("vlm", "url", self.vlm_url),
            ("vlm", "model", self.vlm_model),
            ("vlm", "rank", self.vlm_rank),
            ("vlm", "when", self.vlm_when),
        ):
            if value not in (None, ""):
                data["detectors"].setdefault(detector, {})[key] = value
        return validate(SupervisorConfig, data, f"{path} with the node's parameters")
