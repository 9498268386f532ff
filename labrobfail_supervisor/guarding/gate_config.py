"""Reading the config of a cell's gate, whichever kind of gate that is."""

from pathlib import Path

from pydantic import BaseModel

from labrobfail_supervisor.execution.config import ExecutorConfig
from labrobfail_supervisor.execution.presets import with_presets
from labrobfail_supervisor.files import read_document
from labrobfail_supervisor.guarding.config import GuardConfig


class _Keys(BaseModel, extra="allow"):
    corrections: dict[str, object] | None = None


def read_gate_config(path: Path) -> GuardConfig | ExecutorConfig:
    """With its presets spelt out. It is an executor's if it has a key that only those have."""
    given = read_document(_Keys, path)
    only_executors = ExecutorConfig.model_fields.keys() - GuardConfig.model_fields.keys()
    config: GuardConfig | ExecutorConfig
    if only_executors & {*(given.model_extra or ()), *(given.corrections or ())}:
        config = read_document(ExecutorConfig, path)
    else:
        config = read_document(GuardConfig, path)
    return config.model_copy(update={"devices": with_presets(config.devices)})
