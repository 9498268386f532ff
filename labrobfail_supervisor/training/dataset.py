"""The examples on disk, one file for each episode, so that making them resumes after a kill."""

import io
import zipfile
from collections.abc import Callable
from contextlib import closing
from pathlib import Path

import numpy as np

from labrobfail_supervisor.files import write_atomically
from labrobfail_supervisor.training.examples import Examples, make_examples
from labrobfail_supervisor.workers import in_processes

FIRST_SEED = {"train": 1_000_000, "validation": 2_000_000}


def _store(path: Path) -> None:
    examples, packed = make_examples(int(path.stem)), io.BytesIO()
    np.savez(
        packed,
        jpegs=np.frombuffer(b"".join(examples.jpegs), np.uint8),
        jpeg_ends=np.cumsum([len(jpeg) for jpeg in examples.jpegs], dtype=int),
        marks=np.concatenate([np.empty((0, 3)), *examples.marks]),
        mark_ends=np.cumsum([len(marks) for marks in examples.marks], dtype=int),
    )
    write_atomically(path, packed.getvalue())


def load_split(
    folder: Path, split: str, episodes: int, workers: int, report: Callable[[str], None]
) -> Examples:
    paths = [folder / f"{FIRST_SEED[split] + number}.npz" for number in range(episodes)]
    if missing := [path for path in paths if not zipfile.is_zipfile(path)]:
        with closing(in_processes(_store, missing, min(workers, len(missing)))) as stored:
            for count, _ in enumerate(stored, episodes - len(missing) + 1):
                if count % 50 == 0 or count == episodes:
                    report(f"simulated {count} of {episodes} {split} episodes")
    examples = Examples()
    for file in map(np.load, paths):
        examples.jpegs += [
            jpeg.tobytes() for jpeg in np.split(file["jpegs"], file["jpeg_ends"])[:-1]
        ]
        examples.marks += np.split(file["marks"], file["mark_ends"])[:-1]
    return examples
