"""The supervisor's settings. `config/supervisor.yaml` explains each."""

from pathlib import Path
from typing import Any, Literal, Self

from pydantic import ConfigDict, Field, field_validator, model_validator

from labrobfail_supervisor.cameras.buffer import BufferConfig
from labrobfail_supervisor.cameras.health import CameraConfig
from labrobfail_supervisor.cameras.sync import SyncConfig
from labrobfail_supervisor.core.errors import not_one_of
from labrobfail_supervisor.core.verdict import Action
from labrobfail_supervisor.detectors.plugin import PluginConfig
from labrobfail_supervisor.detectors.reflex.detector import ReflexConfig
from labrobfail_supervisor.detectors.rules import RulesConfig
from labrobfail_supervisor.detectors.taught.detector import TaughtConfig
from labrobfail_supervisor.detectors.vlm.detector import VlmConfig
from labrobfail_supervisor.documents.schema import Document, Namespace, Section
from labrobfail_supervisor.files import read_document, resolve_paths, share_directory
from labrobfail_supervisor.gating.calls import Call
from labrobfail_supervisor.plugins import installed_detectors, is_class_name


class Detectors(Section):
    """The detectors' settings. A detector runs if its key is present. Others are users' own."""

    model_config = ConfigDict(extra="allow")
    __pydantic_extra__: dict[str, PluginConfig] = Field(init=False)
    rules: RulesConfig | None = None
    reflex: ReflexConfig | None = None
    taught: TaughtConfig | None = None
    vlm: VlmConfig | None = None

    @field_validator("*", mode="before")
    @classmethod
    def _bare_key_means_defaults(cls, value: Any) -> Any:
        return {} if value is None else value

    @classmethod
    def refusal_of(cls, key: object) -> str:
        if is_class_name(key) or key in (installed := installed_detectors()):
            return ""
        return not_one_of("key", key, [*cls.model_fields, *installed, "module:Class"])

    @model_validator(mode="after")
    def _name_plugins(self) -> Self:
        for name, config in self.plugins.items():
            config.name_as(name)
        return self

    @property
    def plugins(self) -> dict[str, PluginConfig]:
        return self.__pydantic_extra__


class CorrectionConfig(Section):
    attempts: int = Field(default=2, ge=0, le=10)
    valid_s: float = Field(default=3.0, gt=0)
    deadline_s: float = Field(default=25.0, gt=0)
    approval: bool | tuple[Action, ...] = False

    @field_validator("approval", mode="before")
    @classmethod
    def _known_actions(cls, value: Any) -> Any:
        for name in value if isinstance(value, list) else ():
            if name not in list(Action):
                raise ValueError(not_one_of("action", name, Action))
        return value

    def needs_approval(self, action: Action) -> bool:
        return self.approval if isinstance(self.approval, bool) else action in self.approval


class ServiceConfig(Section):
    """What `labrobfail run` starts beside the supervisor. The node itself reads none of it."""

    title: str = Field(default="", max_length=100)
    namespace: Namespace = ""
    state_dir: Path | None = None
    gate: Literal["guard", "executor", "python"] | None = None
    journal_config: Path | None = None
    console_config: Path | None = None
    vlm_serve: str = ""
    scenario: str = ""
    simulated_cell: Path | None = None


class SupervisorConfig(Document):
    cameras: dict[str, CameraConfig] = Field(min_length=1, max_length=6)
    joint_states: str = "joint_states"
    protocol: Path | None = None
    sync: SyncConfig = SyncConfig()
    buffer: BufferConfig = BufferConfig()
    detectors: Detectors
    corrections: CorrectionConfig = CorrectionConfig()
    gate_timeout_s: float = Field(default=1.0, gt=0)
    stop_calls: tuple[Call, ...] = ()
    gate_config: Path | None = None
    service: ServiceConfig = ServiceConfig()

    @model_validator(mode="after")
    def _check_detectors(self) -> Self:
        if not any(config for _, config in self.detectors):
            raise ValueError(f"detectors: name at least one of {', '.join(Detectors.model_fields)}")
        kept = [name for name, config in self.detectors if config and config.when == "alarm"]
        if len(kept) > 1 or len(kept) == sum(bool(config) for _, config in self.detectors):
            raise ValueError(
                f"detectors: 'when: alarm' is given for {' and '.join(kept)}; only one may have "
                "it, and another must raise the alarms"
            )
        return self


def read_config(path: Path) -> SupervisorConfig:
    """Read a config. Paths in the file count from the file's own folder."""
    config = read_document(SupervisorConfig, path)
    detectors = {name: resolve_paths(each, path) for name, each in config.detectors if each}
    update: dict[str, Section] = {"detectors": config.detectors.model_copy(update=detectors)}
    if "service" in config.model_fields_set:
        update["service"] = resolve_paths(config.service, path)
    return resolve_paths(config, path).model_copy(update=update)


def sim_config_path() -> Path:
    return share_directory() / "config" / "sim_supervisor.yaml"
