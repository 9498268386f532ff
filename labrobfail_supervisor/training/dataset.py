"""The examples on disk, one file for each episode, so that making them resumes after a kill."""

import io
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from typing import Any

import numpy as np
from rich.console import Console
from rich.progress import track

from labrobfail_supervisor.files import write_atomically
from labrobfail_supervisor.training.examples import make_examples

FIRST_SEED = {"train": 1_000_000, "validation": 2_000_000}


def _store(path: Path) -> None:
    packed = io.BytesIO()
    np.savez(packed, **make_examples(int(path.stem)))
    write_atomically(path, packed.getvalue())


def load_split(folder: Path, split: str, episodes: int, workers: int) -> dict[str, Any]:
    paths = [folder / f"{FIRST_SEED[split] + number}.npz" for number in range(episodes)]
    if missing := [path for path in paths if not path.exists()]:
        with ProcessPoolExecutor(workers, get_context("spawn")) as pool:
            done = pool.map(_store, missing)
            list(track(done, f"Simulating {split}", len(missing), console=Console(stderr=True)))
    files = [dict(np.load(path)) for path in paths]
    return {key: np.concatenate([file.pop(key) for file in files]) for key in list(files[0])}
