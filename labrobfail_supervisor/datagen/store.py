"""A data set's folder. A pair counts only once its record is written, which is done last."""

import json
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from labrobfail_supervisor.core.errors import InputError
from labrobfail_supervisor.datagen.index import INDEX, RECIPE, IndexEntry, read_index
from labrobfail_supervisor.datagen.pair import Pair
from labrobfail_supervisor.datagen.plan import Recipe
from labrobfail_supervisor.datagen.recording import Row
from labrobfail_supervisor.files import read_document, require_empty, sole_writer, write_atomically

QUESTIONS = "qa.jsonl"
DROPPED = "dropped.jsonl"
CARD = "README.md"


class Store:
    def __init__(self, folder: Path, recipe: Recipe) -> None:
        self.folder, self._recipe = folder, recipe

    def missing(self) -> list[int]:
        return [pair for pair in range(self._recipe.pairs) if not self._is_whole(pair)]

    def unpublish(self) -> None:
        """Remove the index and its like, which would be wrong while the data set changes."""
        for name in (INDEX, QUESTIONS, DROPPED, CARD):
            (self.folder / name).unlink(missing_ok=True)

    def add(self, pair: Pair) -> None:
        self._record_path(pair.number).unlink(missing_ok=True)
        self._remove_files(pair.number)
        try:
            # In the order of their names, so that their times do not tell which is the good one.
            for name, data in sorted(pair.files.items()):
                write_atomically(self.folder / name, data)
            sizes = {name: len(data) for name, data in sorted(pair.files.items())}
            record = {"wanted": pair.wanted, "rows": pair.rows, "dropped": pair.dropped}
            write_atomically(
                self._record_path(pair.number), json.dumps(record | {"sizes": sizes}).encode()
            )
        except OSError:
            self._remove_files(pair.number)
            raise

    def rows(self, key: str = "rows") -> Iterator[Row]:
        """Yield the episodes in order, or with the key `dropped` the draws that gave none."""
        for pair in range(self._recipe.pairs):
            yield from json.loads(self._record_path(pair).read_bytes())[key]

    def _record_path(self, pair: int) -> Path:
        return self.folder / "pairs" / f"{pair:06d}.json"

    def _is_whole(self, pair: int) -> bool:
        try:
            record: dict[str, Any] = json.loads(self._record_path(pair).read_bytes())
            sizes = {name: (self.folder / name).stat().st_size for name in record["sizes"]}
            return bool(sizes == record["sizes"] and record["wanted"] == self._recipe.wanted(pair))
        except (FileNotFoundError, ValueError, KeyError):
            return False

    def _remove_files(self, pair: int) -> None:
        for number in self._recipe.numbers(pair):
            shutil.rmtree(self.folder / f"episodes/{number:06d}", ignore_errors=True)
            (self.folder / f"keyframes/{number:06d}.jpg").unlink(missing_ok=True)


def read_data_set(folder: Path) -> tuple[Recipe, list[IndexEntry]]:
    entries = read_index(folder)
    return read_document(Recipe, folder / RECIPE), entries


@contextmanager
def open_store(folder: Path, recipe: Recipe) -> Iterator[Store]:
    """Start a data set, or go on with one that has the same recipe but for its length."""
    with sole_writer(folder, "generate"):
        _require_same(folder, recipe)
        write_atomically(folder / RECIPE, _stored(recipe))
        yield Store(folder, recipe)


def _stored(recipe: Recipe) -> bytes:
    scenarios = [
        protocol.model_dump(mode="json", exclude_unset=True) for protocol in recipe.scenarios
    ]
    return json.dumps(recipe.model_dump(mode="json") | {"scenarios": scenarios}).encode()


def _require_same(folder: Path, recipe: Recipe) -> None:
    if not (folder / RECIPE).exists():
        require_empty(folder, RECIPE)
        return
    before = read_document(Recipe, folder / RECIPE)
    for key in Recipe.model_fields:
        was, now = getattr(before, key), getattr(recipe, key)
        if was != now and key != "episodes":
            differs = "other scenarios" if key == "scenarios" else f"{key} {was}, not {now}"
            raise InputError(f"{folder} holds a data set with {differs}; give another folder")
