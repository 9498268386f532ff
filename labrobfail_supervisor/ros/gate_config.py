"""Reading the config of a cell's gate, whichever kind of gate that is."""

from pathlib import Path

from labrobfail_supervisor.documents.spelling import folded
from labrobfail_supervisor.documents.yaml_tree import read_tree
from labrobfail_supervisor.execution.config import ExecutorConfig
from labrobfail_supervisor.files import read_document, read_text
from labrobfail_supervisor.gating.config import GuardConfig
from labrobfail_supervisor.gating.presets import with_presets


def read_gate_config(path: Path) -> GuardConfig | ExecutorConfig:
    """Read it with presets filled in. It is an executor's if it has a key that only those have."""
    given = _section(read_tree(read_text(path, GuardConfig.LARGEST_BYTES), str(path)).data)
    only_executors = ExecutorConfig.model_fields.keys() - GuardConfig.model_fields.keys()
    config: GuardConfig | ExecutorConfig
    if only_executors & {*given, *_section(given.get("corrections"))}:
        config = read_document(ExecutorConfig, path)
    else:
        config = read_document(GuardConfig, path)
    return config.model_copy(update={"devices": with_presets(config.devices)})


def _section(data: object) -> dict[str, object]:
    return {folded(key): value for key, value in data.items()} if isinstance(data, dict) else {}
