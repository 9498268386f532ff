"""A small VLM's folder: its card, and the few weights that are not the base model's.

The weights' names begin with `tower.`, `projector.` or `lora.`, or are those named below.
"""

from pathlib import Path

import numpy as np
from huggingface_hub import snapshot_download
from numpy.typing import NDArray
from safetensors import SafetensorError
from safetensors.numpy import load_file

from labrobfail_supervisor.core.errors import InputError

SHIPPED = Path(__file__).with_name("shipped")
WEIGHTS = "small.safetensors"
PHRASE_EMBEDDINGS, SPOKEN_TOKENS, SPOKEN_ROWS = "phrases", "spoken.tokens", "spoken.rows"
"""It has output weights only for the tokens that it was taught to say. The rest get their mean."""
Weights = dict[str, NDArray[np.float32]]


def is_small(folder: Path) -> bool:
    return (folder / WEIGHTS).is_file()


def read_weights(folder: Path) -> Weights:
    try:
        stored = load_file(folder / WEIGHTS)
    except SafetensorError as error:
        raise InputError(f"{folder / WEIGHTS} is damaged: {error}") from error
    return {name: values.astype(np.float32) for name, values in stored.items()}


def fetch_base(base: str) -> Path:
    """Return the folder of a base model, which is given as that or by its name on the hub."""
    if Path(base).is_dir():
        return Path(base)
    try:
        wanted = ["*.json", "*.txt", "*.jinja", "*.safetensors", "LICEN*"]
        return Path(snapshot_download(base, allow_patterns=wanted))
    except Exception as error:
        cause = str(error).strip().splitlines()[0]
        raise InputError(f"'{base}' is no folder, and cannot be fetched: {cause}") from error
