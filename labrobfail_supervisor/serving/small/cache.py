"""Keeps assembled small VLMs in the user's cache folder, as each takes some seconds to make."""

import os
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from labrobfail_supervisor.detectors.vlm.prompt_format import CARD, VlmCard
from labrobfail_supervisor.files import read_document
from labrobfail_supervisor.serving.small import assembly, stored
from labrobfail_supervisor.serving.small.gguf_files import write_for_llama_cpp

VERSION = 1
"""Raised whenever the same weights are assembled into other files."""
_WRITERS = {"vllm": assembly.write_for_vllm, "llama-server": write_for_llama_cpp}


def assembled_folder(model: Path, program: str) -> Path:
    """Return the model's files for that program. Only the first call needs the base model."""
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "labrobfail"
    if (folder := cache / f"vlm-{VERSION}-{stored.digest(model)}-{program}").is_dir():
        return folder
    card, own = read_document(VlmCard, model / CARD), stored.read_weights(model)
    base = stored.fetch_base(card.base)
    weights = assembly.assembled(own, base, card.base_fingerprint)
    cache.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(dir=cache) as stage:
        _WRITERS[program](weights, base, Path(stage, "model"))
        # Another process may have made the same meanwhile.
        with suppress(OSError):
            Path(stage, "model").rename(folder)
    return folder
