"""A small VLM's folder: its card, and the few weights that are not the base model's.

The weights' names begin with `tower.`, `projector.` or `lora.`, or are those named below.
"""

import hashlib
from pathlib import Path

import numpy as np
from huggingface_hub import snapshot_download
from numpy.typing import NDArray
from safetensors import SafetensorError
from safetensors.numpy import load_file

from labrobfail_supervisor.core.errors import InputError
from labrobfail_supervisor.serving.small import design

SHIPPED = Path(__file__).with_name("shipped")
WEIGHTS = "small.safetensors"
PHRASE_EMBEDDINGS, SPOKEN_TOKENS, SPOKEN_ROWS = "phrases", "spoken.tokens", "spoken.rows"
"""It has output weights only for the tokens that it was taught to say."""
Weights = dict[str, NDArray[np.float32]]


def is_small(folder: Path) -> bool:
    return (folder / WEIGHTS).is_file()


def digest(folder: Path) -> str:
    """Return what tells one model's weights from another's."""
    return hashlib.sha256((folder / WEIGHTS).read_bytes()).hexdigest()[:16]


def read_weights(folder: Path) -> Weights:
    try:
        stored = load_file(folder / WEIGHTS)
    except SafetensorError as error:
        raise InputError(f"{folder / WEIGHTS} is damaged: {error}") from error
    return {name: values.astype(np.float32) for name, values in stored.items()}


def unspoken_row(weights: Weights) -> NDArray[np.float32]:
    """Return the output row for a token that it was not taught: the mean of its words' rows."""
    amounts = sum(len(sizes) for _, sizes in design.AMOUNTS.values())
    return np.asarray(weights[SPOKEN_ROWS][:-amounts].mean(axis=0))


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
