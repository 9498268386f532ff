"""Running an ONNX network on the processor."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import onnxruntime

from labrobfail_supervisor.core.errors import InputError


def open_network(
    source: Path | bytes, threads: int = 1, dimensions: Mapping[str, int] | None = None
) -> Any:
    """Return a session. What depends only on the given `dimensions` is computed once, here."""
    options = onnxruntime.SessionOptions()
    for name, length in (dimensions or {}).items():
        options.add_free_dimension_override_by_name(name, length)
    options.intra_op_num_threads, options.inter_op_num_threads = threads, 1
    # Otherwise its threads spin on from one frame to the next.
    options.add_session_config_entry("session.force_spinning_stop", "1")
    given = source if isinstance(source, bytes) else str(source.expanduser())
    try:
        return onnxruntime.InferenceSession(given, options, ["CPUExecutionProvider"])
    except Exception as error:
        raise InputError(f"cannot load {source!s:.300}: {error}") from error
