"""Checking a config or a protocol, and the files that it names, with no cell running."""

from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from difflib import get_close_matches
from pathlib import Path
from tempfile import TemporaryDirectory

from labrobfail_supervisor.console.auth import People
from labrobfail_supervisor.console.config import ConsoleConfig, read_console_config
from labrobfail_supervisor.core.errors import InputError
from labrobfail_supervisor.core.rounding import counted
from labrobfail_supervisor.core.signals import Mode
from labrobfail_supervisor.documents.schema import LARGEST_DOCUMENT_BYTES, Document
from labrobfail_supervisor.documents.spelling import folded
from labrobfail_supervisor.documents.yaml_tree import read_tree
from labrobfail_supervisor.execution.config import ExecutorConfig, read_executor_config
from labrobfail_supervisor.files import read_document, read_text, require_file
from labrobfail_supervisor.gating.config import GuardConfig
from labrobfail_supervisor.journal.config import JournalConfig, read_journal_config, with_secrets
from labrobfail_supervisor.journal.heartbeat import heartbeat_url
from labrobfail_supervisor.journal.notifier import services_of
from labrobfail_supervisor.protocol.steps import Protocol
from labrobfail_supervisor.recordings.labels import Labels, read_labels
from labrobfail_supervisor.ros import name_check
from labrobfail_supervisor.ros.gate_config import read_gate_config
from labrobfail_supervisor.sim.cell import Cell
from labrobfail_supervisor.supervision.config import SupervisorConfig, read_config
from labrobfail_supervisor.supervision.pipeline import Pipeline
from labrobfail_supervisor.tools.service.plan import CellPlan

Warn = Callable[[str], None]


def kind_of(path: Path) -> str:
    """Return the kind of file that has the most of its keys. Raises InputError if none has any."""
    data = read_tree(read_text(path, LARGEST_DOCUMENT_BYTES), str(path)).data
    keys = {folded(key) for key in data} - {"format"} if isinstance(data, dict) else set()
    shared = {
        name: sum(_likeness(key, list(kind.model_fields)) for key in keys)
        for name, (kind, _) in KINDS.items()
    }
    best = [name for name, count in shared.items() if count == max(shared.values())]
    # These pairs have keys in common, and the first is by far the more usual.
    for usual, other in (("guard", "executor"), ("supervisor", "simulation")):
        best = [name for name in best if name != other or usual not in best]
    if len(best) > 1 or 2 * shared[best[0]] < len(keys):
        names = ", ".join(KINDS)
        raise InputError(f"{path}: its keys do not tell what it is; give --kind, one of {names}")
    return best[0]


def _likeness(key: str, known: list[str]) -> float:
    """A misspelt key counts for a little less, so that the file's own message can name it."""
    return 1.0 if key in known else 0.75 * bool(get_close_matches(key, known, cutoff=0.8))


def check_file(path: Path, kind: str, warn: Warn) -> str:
    """Return what the file describes. Raises InputError for a mistake that would stop a cell."""
    return KINDS[kind][1](path, warn)


@contextmanager
def _naming(path: Path) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f"{path}: {error}") from error


def _supervisor(path: Path, warn: Warn) -> str:
    plan = CellPlan(path)
    choices, _ = plan.read_choices()
    config = plan.config(choices)
    with TemporaryDirectory() as folder:
        processes = [*plan.cell(choices, Path(folder), {}), *plan.auxiliaries()]
    for process in processes:
        if process.name in KINDS.keys() - {"supervisor"} and process.parameters.get("config"):
            check_file(Path(process.parameters["config"]), process.name, warn)
    if plan.gate == "guard" and plan.mode(choices) is Mode.ENFORCE and not plan.has_devices:
        raise InputError(
            f"{path}: a guard with no devices can hold nothing; list them in its config"
        )
    if plan.gate == "" and config.gate_config:
        _guard(config.gate_config, warn)
    with _naming(path):
        topics = (each.topic for each in config.cameras.values())
        name_check.check_names([*topics, config.joint_states])
        name_check.check_calls("stop_calls", config.stop_calls)
        pipeline = Pipeline("check", config)
    with closing(pipeline):
        for runner in (each for each in pipeline.runners if each.blindness):
            warn(f"detector {runner.name} grants no permit, as {runner.blindness}")
    if plan.untaught_model and not choices.model:
        warn(f"there is no model in {plan.untaught_model}; only `labrobfail run` starts without it")
    elif not plan.judges_pictures(choices):
        warn("no detector judges the pictures")
    if choices.model or choices.mode:
        warn(f"`labrobfail run` follows what was chosen in the console, in {plan.state_dir}")
    detectors = ", ".join(name for name, each in read_config(path).detectors if each)
    return f"a supervisor with {counted(len(config.cameras), 'camera')}, and {detectors}"


def _guard(path: Path, warn: Warn) -> str:
    if isinstance(read_gate_config(path), ExecutorConfig):
        return _executor(path, warn)
    config = read_document(GuardConfig, path)
    with _naming(path):
        name_check.check_names([config.joint_states])
        name_check.check_devices(config.devices)
        name_check.check_calls("safe_stop", filter(None, [config.safe_stop]))
    if not config.devices:
        warn(f"{path} lists no devices, so it can enforce only as a Python gate's config")
    return f"a gate in {config.mode} mode, with {counted(len(config.devices), 'device')}"


def _executor(path: Path, warn: Warn) -> str:
    # It needs MuJoCo, as the executor does.
    from labrobfail_supervisor.execution.planner import Planner

    config = read_executor_config(path)
    with _naming(path):
        name_check.check_names([config.joint_states, config.joint_trajectory])
        name_check.check_devices(config.devices)
    Planner(config)
    return f"an executor in {config.mode} mode"


def _journal(path: Path, warn: Warn) -> str:
    notify = read_journal_config(path).notify
    services_of(notify)
    heartbeat_url(notify)
    return f"a journal with {counted(len(notify.contacts), 'contact')}"


def _console(path: Path, warn: Warn) -> str:
    config = read_console_config(path)
    if config.people:
        People(config.people)
    remote = config.remote_cells
    files = [config.certificate, config.key, config.teaching.arm]
    for file in filter(None, [*files, *(each.ca_file for each in remote.values())]):
        require_file(file)
    for name, each in remote.items():
        with_secrets(each.token, f"remote_cells.{name}.token")
    return f"a console on {config.host}"


def _protocol(path: Path, warn: Warn) -> str:
    protocol = read_document(Protocol, path)
    return f"the protocol {protocol.name}, with {counted(len(protocol.steps), 'step')}"


def _simulation(path: Path, warn: Warn) -> str:
    read_document(Cell, path)
    return "a simulated cell"


def _labels(path: Path, warn: Warn) -> str:
    return f"the labels of {counted(len(read_labels(path)), 'recording')}"


KINDS: dict[str, tuple[type[Document], Callable[[Path, Warn], str]]] = {
    "supervisor": (SupervisorConfig, _supervisor),
    "guard": (GuardConfig, _guard),
    "executor": (ExecutorConfig, _executor),
    "journal": (JournalConfig, _journal),
    "console": (ConsoleConfig, _console),
    "protocol": (Protocol, _protocol),
    "simulation": (Cell, _simulation),
    "labels": (Labels, _labels),
}
