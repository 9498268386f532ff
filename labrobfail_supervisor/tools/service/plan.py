"""Which processes a cell's config asks for, given what operators have chosen since."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Literal

import yaml

from labrobfail_supervisor.core.errors import InputError
from labrobfail_supervisor.core.signals import Mode
from labrobfail_supervisor.detectors.taught.model import read_card
from labrobfail_supervisor.documents.schema import Document, validate
from labrobfail_supervisor.execution.config import ExecutorConfig, read_executor_config
from labrobfail_supervisor.files import read_document, write_atomically
from labrobfail_supervisor.gating.config import GuardConfig
from labrobfail_supervisor.gating.standalone import pour_refusal
from labrobfail_supervisor.gating.stores import default_state_directory
from labrobfail_supervisor.journal.cell_state import cell_name
from labrobfail_supervisor.journal.config import read_journal_config
from labrobfail_supervisor.protocol.steps import Protocol
from labrobfail_supervisor.ros.bringup import (
    Process,
    auxiliary_processes,
    sim_processes,
    supervisor_processes,
    with_server,
)
from labrobfail_supervisor.ros.gate_config import read_gate_config
from labrobfail_supervisor.supervision.config import SupervisorConfig, read_config

CHOICES = "choices.json"
_IN_USE = "supervisor-in-use.yaml"


class Choices(Document):
    """What operators have switched to. `instead_of` is the config's model at the time."""

    model: Path | None = None
    instead_of: Path | None = None
    mode: Literal["enforce"] | None = None


class CellPlan:
    """Turns a supervisor's config into processes. `arguments` are those of the launch files.

    `gate` is the node to start as the gate, or nothing if the user's program has it. A cell in
    shadow mode starts without an `untaught_model`, which its config names but is not there yet.
    """

    def __init__(self, path: Path, arguments: Mapping[str, str] | None = None) -> None:
        self.path, self._config = path.expanduser().resolve(), read_config(path)
        service, given = self._config.service, dict(arguments or {})
        self.namespace = service.namespace.strip("/")
        self.title = service.title or cell_name(self.namespace)
        self.scenario = given.get("scenario") or self._beside_config(service.scenario)
        usual = default_state_directory(self.namespace, simulated=bool(self.scenario))
        self.state_dir = Path(given.get("state_dir") or service.state_dir or usual)
        named = {
            "journal_config": service.journal_config,
            "console_config": service.console_config,
            "vlm_serve": self._beside_config(service.vlm_serve),
            "cell": service.simulated_cell,
        }
        given = {key: str(value) for key, value in named.items() if value} | given
        self.server, self._arguments = with_server(given)
        journal = read_journal_config(Path(each) if (each := given.get("journal_config")) else None)
        folder = given.get("journal_folder") or journal.folder or self.state_dir / "journal"
        self.journal_folder = Path(folder).resolve()
        intended = self._config.protocol
        self._intended = read_document(Protocol, intended) if intended else None
        self.gate, self._gate_config = self._find_gate()
        self.configured_mode = Mode(given.get("mode") or self._gate_config.mode)
        taught = self._config.detectors.taught
        self._named_model = taught.model if taught else None
        untaught = taught and not taught.model.exists() and self.configured_mode is Mode.SHADOW
        self.untaught_model = self._named_model if untaught else None
        self.configured_model = None if untaught else self._named_model
        self.first_episode = {"seed": "0", "fault": "none", **given, "scenario": self.scenario}

    @property
    def starts_runs(self) -> bool:
        return self.gate == "executor" and bool(self._config.protocol) and not self.scenario

    @property
    def has_devices(self) -> bool:
        return bool(self._gate_config.devices)

    def read_choices(self) -> tuple[Choices, str]:
        """Return the stored choices, and a note if a change to the config has voided one."""
        path = self.state_dir / CHOICES
        stored = read_document(Choices, path) if path.exists() else Choices()
        if stored.model and stored.instead_of != self._named_model:
            note = f"the config's model has changed, so it replaces {stored.model}"
            return stored.model_copy(update={"model": None, "instead_of": None}), note
        return stored, ""

    def save_choices(self, choices: Choices) -> None:
        stored = choices.model_copy(update={"instead_of": choices.model and self._named_model})
        write_atomically(self.state_dir / CHOICES, stored.model_dump_json(indent=1).encode())

    def model(self, choices: Choices) -> Path | None:
        return choices.model or self.configured_model

    def mode(self, choices: Choices) -> Mode:
        return Mode(choices.mode or self.configured_mode) if self.gate else self.configured_mode

    def config(self, choices: Choices) -> SupervisorConfig:
        """Return the supervisor's config, with the model that is to be used."""
        data = self._config.model_dump(exclude_unset=True, exclude={"service"})
        taught = data["detectors"].pop("taught", {})
        if model := self.model(choices):
            data["detectors"]["taught"] = taught | {"model": model}
        data["detectors"] = data["detectors"] or {"rules": {"gripper_joint": ""}}
        return validate(SupervisorConfig, data, str(self.path))

    def judges_pictures(self, choices: Choices) -> bool:
        others = {name for name, each in self._config.detectors if each} - {"rules", "taught"}
        return bool(self.model(choices) or others or self._arguments.get("vlm_url"))

    def other_mode_refusal(self, choices: Choices) -> str:
        """Say why the cell cannot be put in the other mode, or nothing."""
        if not self.gate:
            return "the gate is in your own program, which chooses its mode"
        if self.configured_mode is Mode.ENFORCE:
            return "the gate's config says enforce, which the console cannot undo"
        return "" if choices.mode else self.enforcing_refusal(choices)

    def enforcing_refusal(self, choices: Choices) -> str:
        if not self.judges_pictures(choices):
            return "without a model nothing judges the pictures, so enforcing needs one"
        if self.gate != "guard" or not isinstance(guard := self._gate_config, GuardConfig):
            return ""
        if not guard.devices:
            return "the guard has no devices, so it could hold nothing; list them in gate_config"
        return pour_refusal(guard, self._intended)

    def require_usable(self, choices: Choices, before: Choices) -> None:
        """Refuse choices with which the cell could never grant a permit.

        Going back to shadow mode is allowed whatever has become of the model.
        """
        relied_on = choices.mode or choices.model != before.model
        if choices.model and relied_on and (blindness := read_card(choices.model).blindness):
            raise InputError(f"that model would grant no permit, as {blindness}")
        if choices.mode and self.gate and (refusal := self.enforcing_refusal(choices)):
            raise InputError(refusal)

    def cell(self, choices: Choices, folder: Path, episode: Mapping[str, str]) -> list[Process]:
        """List the supervisor, the gate and any bench. `folder` gets the latches and the config.

        The config is a copy, so that a restart never reads a file that is being edited.
        """
        config = self.config(choices).model_dump(mode="json", exclude_unset=True)
        write_atomically(folder / _IN_USE, yaml.safe_dump(config, sort_keys=False).encode())
        given = self._arguments | {"config": str(folder / _IN_USE), "state_dir": str(folder)}
        given["mode"] = self.mode(choices) if self.gate else ""
        if self.scenario:
            usual = {"scenario": self.scenario, "autostart": "false"}
            return sim_processes({**usual, **given, **episode}, folder)
        processes = supervisor_processes(given | ({self.gate: "true"} if self.gate else {}))
        protocol = {"protocol": str(self._config.protocol or "")}
        return [_with(each, protocol) if each.name == "executor" else each for each in processes]

    def auxiliaries(self) -> list[Process]:
        given = self._arguments | {"journal_folder": str(self.journal_folder)}
        title = {"title": self._config.service.title}
        processes = auxiliary_processes(given, self.state_dir)
        return [_with(each, title) if each.name == "console" else each for each in processes]

    def _find_gate(self) -> tuple[str, GuardConfig | ExecutorConfig]:
        path, kind = self._config.gate_config, self._config.service.gate
        if self.scenario:
            return "executor", ExecutorConfig()
        if kind == "executor":
            return kind, read_executor_config(path) if path else ExecutorConfig()
        config = read_gate_config(path) if path else GuardConfig()
        found = "guard" if isinstance(config, GuardConfig) else "executor"
        if kind and found == "executor":
            raise InputError(f"{self.path}: service.gate is {kind}, but {path} is an executor's")
        return "" if kind == "python" else found, config

    def _beside_config(self, name: str) -> str:
        """A name may also be a path, which counts from the config's folder."""
        path = self.path.parent / name
        return str(path) if name and path.exists() and ("." in name or "/" in name) else name


def _with(process: Process, parameters: Mapping[str, str]) -> Process:
    return replace(process, parameters={**process.parameters, **parameters})
