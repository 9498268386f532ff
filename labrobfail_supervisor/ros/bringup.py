"""The processes of a cell. The launch files, `run` and the demo start them from these lists."""

import json
import sys
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from labrobfail_supervisor.core.errors import InputError, not_one_of
from labrobfail_supervisor.detectors.vlm.detector import USUAL_PORT, local_url
from labrobfail_supervisor.documents.schema import validate
from labrobfail_supervisor.files import read_document, share_directory, write_atomically
from labrobfail_supervisor.gating.config import GuardConfig
from labrobfail_supervisor.gating.standalone import pour_refusal
from labrobfail_supervisor.journal.config import read_journal_config
from labrobfail_supervisor.journal.heartbeat import heartbeat_url
from labrobfail_supervisor.journal.notifier import services_of
from labrobfail_supervisor.protocol.steps import Protocol
from labrobfail_supervisor.sim.scenario import scenario_path
from labrobfail_supervisor.supervision.config import read_config, sim_config_path

Arguments = Mapping[str, tuple[str, str]]
"""For each launch argument, its default and its description."""
NODE_ENVIRONMENT = {"OPENBLAS_NUM_THREADS": "1"}
"""The matrices are small, so more threads would only spin."""

_SUPERVISOR: Arguments = {
    "config": ("", "The supervisor's config file; config/supervisor.yaml explains it."),
    "taught_model": ("", "A folder from `labrobfail teach`; turns the taught detector on."),
    "taught_camera": ("", "The camera that it was taught on, if there are several."),
    "vlm_url": ("", "An OpenAI-compatible server; turns the vlm detector on."),
    "vlm_model": ("", "The model to ask for; by default the first that the server lists."),
    "vlm_rank": ("", "This cell's rank of a data-parallel server, so that its cache is used."),
    "vlm_when": ("", "always; or alarm: to diagnose alarms and check irreversible steps."),
}
_AUXILIARY: Arguments = {
    "journal": ("true", "Start the journal, which also sends the notifications."),
    "journal_config": ("", "Its config file; config/journal.yaml explains it."),
    "journal_folder": ("", "Where it is kept; by default `journal` in the state_dir."),
    "console": ("true", "Start the operator's web page, which logs its address."),
    "console_config": ("", "Its config file; config/console.yaml explains it."),
    "console_port": ("", "Its port; by default 8642, or any if that is taken."),
}
SERVER_ARGUMENTS: Arguments = {
    "vlm_serve": (
        "",
        "A model for `labrobfail serve`, such as shipped. The nodes start once it answers.",
    ),
    "vlm_port": (str(USUAL_PORT), "The port for vlm_serve."),
}
SUPERVISOR_ARGUMENTS: Arguments = {
    **_SUPERVISOR,
    "cameras": ("", "Camera topics, separated by commas, each optionally as name=topic."),
    "joint_states": ("", "The arm's joint states topic."),
    "protocol": ("", "The intended protocol; by default the one that the executor announces."),
    "state_dir": ("", "Where the latch is kept; by default under ~/.local/state/labrobfail."),
    "autostart": ("true", "Configure and activate the node at once."),
    "use_sim_time": ("false", "Take ROS time from /clock."),
    "executor": ("false", "Also start this package's executor, in shadow mode by default."),
    "executor_config": ("", "Its config file; config/executor.yaml explains it."),
    "guard": ("false", "Also start the guard, for an executor of your own. Shadow by default."),
    "guard_config": ("", "Its config file, like config/guard.yaml; by default gate_config."),
    "mode": ("", "The executor's or the guard's mode, enforce or shadow, over its config's."),
    **_AUXILIARY,
}
_GATES = {"executor": ("protocol",), "guard": ()}
SIM_ARGUMENTS: Arguments = {
    "scenario": ("pick_place", "A name from `labrobfail scenarios`, or a protocol file."),
    "fault": ("none", "A fault from `labrobfail scenarios`, or none."),
    "seed": ("0", "Varies the scene and the fault's size."),
    "split": ("", "Vary the bench as in this split, such as novel_cells."),
    "cell": ("", "A file like config/cell.yaml: the cell's cameras, light and seed."),
    "policy": ("", "In place of the skills: module:Class, a URL or a folder."),
    "supervisor": ("true", "With false, no supervisor runs and the gate is in shadow mode."),
    "mode": ("enforce", "The gate's mode: enforce or shadow."),
    "autostart": ("true", "Start the protocol as soon as the gate opens."),
    "state_dir": ("", "Where latches are kept; by default a new folder, as the bench is new too."),
    **_SUPERVISOR,
    **_AUXILIARY,
}


@dataclass(frozen=True)
class Process:
    """One node to start. `name` is also that of its program under lib/, unless `faulty`."""

    name: str
    parameters: Mapping[str, str]
    faulty: bool = False
    package: str = "ros"

    @property
    def program(self) -> str:
        return f"faulty_{self.name}" if self.faulty else self.name

    @property
    def command(self) -> list[str]:
        return [sys.executable, "-m", f"labrobfail_supervisor.{self.package}.{self.program}_node"]


def ur5e_arguments() -> Arguments:
    usual = {"config": share_directory() / "config/ur5e/supervisor.yaml", "guard": "true"}
    return {
        name: (str(usual.get(name, default)), description)
        for name, (default, description) in SUPERVISOR_ARGUMENTS.items()
    }


def supervisor_processes(arguments: Mapping[str, str]) -> list[Process]:
    given = _with_defaults(arguments, SUPERVISOR_ARGUMENTS)
    gates = [name for name in _GATES if is_true(name, given[name])]
    if len(gates) > 1:
        raise InputError("a cell has one gate: start either the executor or the guard")
    if given["mode"] and not gates:
        raise InputError("mode is the gate's: give executor:=true or guard:=true with it")
    others = (*_GATES, "mode", *_AUXILIARY)
    own = {key: value for key, value in given.items() if not key.startswith(others)}
    if not gates:
        return [Process("supervisor", own)]
    cell = read_config(Path(given["config"])) if given["config"] else None
    config = given[f"{gates[0]}_config"] or str((cell and cell.gate_config) or "")
    if gates == ["guard"]:
        intended = cell.protocol if cell else None
        _require_safe_pours(config, given["mode"], given["protocol"] or intended)
    gate = {key: given[key] for key in ("mode", "state_dir", "use_sim_time", *_GATES[gates[0]])}
    return [
        Process("supervisor", {**own, "gate_config": config}),
        Process(gates[0], {**gate, "config": config}),
    ]


def _require_safe_pours(config: str, mode: str, protocol: Path | str | None) -> None:
    """The guard would latch at once, so it is better that nothing starts."""
    if protocol and config:
        guard = read_document(GuardConfig, Path(config))
        refusal = pour_refusal(guard, read_document(Protocol, Path(protocol)))
        if refusal and (mode or guard.mode).strip().lower() == "enforce":
            raise InputError(refusal)


def sim_processes(arguments: Mapping[str, str], fresh_state_dir: Path) -> list[Process]:
    given = _with_defaults(arguments, SIM_ARGUMENTS)
    supervised = is_true("supervisor", given["supervisor"])
    episode = {key: given[key] for key in ("fault", "seed", "split", "cell") if given[key]}
    episode["scenario"] = protocol = str(scenario_path(given["scenario"]))
    if given["split"]:
        protocol = _varied_protocol(episode, fresh_state_dir)
    shared = {"protocol": protocol, "state_dir": given["state_dir"] or str(fresh_state_dir)}
    mode = given["mode"] if supervised else "shadow"
    supervisor = {key: given[key] for key in _SUPERVISOR} | shared
    supervisor["config"] = given["config"] or str(sim_config_path())
    faulty = given["fault"] not in ("", "none")
    executor = {
        **shared,
        "mode": mode,
        "autostart": given["autostart"],
        "policy": given["policy"],
        **(episode if faulty else {}),
    }
    return [
        Process("bench", episode),
        Process("executor", executor, faulty),
        *([Process("supervisor", supervisor)] if supervised else []),
    ]


def _varied_protocol(episode: Mapping[str, str], folder: Path) -> str:
    """Write the protocol with the split's layout, which is all that the other nodes are told."""
    from labrobfail_supervisor.ros.sim_parameters import SimParameters  # It needs MuJoCo.

    protocol = validate(SimParameters, episode, "the arguments").setup().protocol
    write_atomically(
        path := folder / "protocol.json", protocol.model_dump_json(exclude_unset=True).encode()
    )
    return str(path)


def auxiliary_processes(arguments: Mapping[str, str], state_dir: Path | str = "") -> list[Process]:
    """List the journal and the console. `state_dir` is used if the arguments name none."""
    given = _with_defaults(arguments, _AUXILIARY)
    if not is_true("supervisor", arguments.get("supervisor", "true")):
        return []
    if is_true("journal", given["journal"]) and given["journal_config"]:
        # It is started again whenever it ends, so a mistake must be found before that.
        notify = read_journal_config(Path(given["journal_config"])).notify
        services_of(notify)
        heartbeat_url(notify)
    journal = {"config": given["journal_config"], "folder": given["journal_folder"]}
    parameters = {
        "journal": {**journal, "state_dir": arguments.get("state_dir") or str(state_dir)},
        "console": {"config": given["console_config"], "port": given["console_port"]},
    }
    return [Process(name, each) for name, each in parameters.items() if is_true(name, given[name])]


def with_server(arguments: Mapping[str, str]) -> tuple[list[str], dict[str, str]]:
    """Return the command that serves the VLM, if one is wanted, and the nodes' arguments."""
    model, port = _with_defaults(arguments, SERVER_ARGUMENTS).values()
    if not model:
        return [], dict(arguments)
    if arguments.get("vlm_url"):
        raise InputError("give either vlm_serve, to start a server, or vlm_url, to use one")
    if not port.isdecimal():
        raise InputError(f"vlm_port is '{port}', which is not a port's number")
    serve = [sys.executable, "-m", "labrobfail_supervisor", "serve", model, "--port", port]
    return [*serve, "--json"], {**arguments, "vlm_url": local_url(int(port))}


def ros_parameters(process: Process) -> dict[str, str | bool]:
    """Return the parameters that are set. All are text, but rclpy's flag must be a boolean."""
    return {
        key: is_true(key, value) if key == "use_sim_time" else value
        for key, value in process.parameters.items()
        if value
    }


def parameter_flags(name: str, value: object) -> list[str]:
    """ROS reads the value as YAML, so text is quoted: `1.10` and `true` must stay text."""
    return ["-p", f"{name}:={json.dumps(value, ensure_ascii=False)}"]


def own_flags(process: Process) -> list[str]:
    return [word for each in ros_parameters(process).items() for word in parameter_flags(*each)]


def is_true(name: str, text: str) -> bool:
    if text.lower() not in ("true", "false"):
        raise InputError(not_one_of(f"value of {name}", text, ("true", "false")))
    return text.lower() == "true"


def _with_defaults(arguments: Mapping[str, str], known: Arguments) -> dict[str, str]:
    return {name: arguments.get(name, default) for name, (default, _) in known.items()}
