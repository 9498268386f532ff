"""The supervisor's ROS parameters: a config file, and the few settings that override it."""

import re
from pathlib import Path
from typing import Any

from pydantic import field_validator

from labrobfail_supervisor.core.errors import InputError
from labrobfail_supervisor.core.schema import Section, validate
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
            data["cameras"] = self._cameras(data["cameras"])
        data |= {
            key: value for key in ("joint_states", "protocol") if (value := getattr(self, key))
        }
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

    def _cameras(self, configured: dict[str, Any]) -> dict[str, Any]:
        cameras: dict[str, Any] = {}
        for entry in self.cameras:
            name, _, topic = entry.rpartition("=")
            name = name or re.sub(r"(/image\w*)?(/compressed)?$", "", topic).strip("/") or topic
            if name in cameras:
                raise InputError(f"cameras: '{name}' is given twice; write each as name=topic")
            cameras[name] = {**configured.get(name, {}), "topic": topic}
        return cameras
