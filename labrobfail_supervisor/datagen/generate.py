"""Makes the pairs that a data set lacks, and then its index, questions and card."""

import json
from collections.abc import Callable
from contextlib import closing
from pathlib import Path
from typing import Any

from labrobfail_supervisor.core.errors import InputError
from labrobfail_supervisor.datagen.card import Counts, Sheets, write_card
from labrobfail_supervisor.datagen.index import INDEX
from labrobfail_supervisor.datagen.pair import make_pair
from labrobfail_supervisor.datagen.plan import DataPlan, Recipe
from labrobfail_supervisor.datagen.questions import conversations
from labrobfail_supervisor.datagen.store import (
    CARD,
    DROPPED,
    QUESTIONS,
    Store,
    open_store,
)
from labrobfail_supervisor.files import atomic_file, write_atomically
from labrobfail_supervisor.workers import Runner


def generate(
    recipe: Recipe,
    folder: Path,
    run: Runner,
    progress: Callable[[int, int], None] = lambda done, total: None,
) -> dict[str, Any]:
    """Make a data set, or resume it. `progress` is told how many episodes are done."""
    plan = DataPlan(recipe)
    try:
        with open_store(folder, recipe) as store:
            missing = store.missing()
            done = recipe.episodes - sum(map(recipe.wanted, missing))
            progress(done, recipe.episodes)
            if missing:
                store.unpublish()
                with closing(run(make_pair, map(plan.job, missing))) as pairs:
                    for pair in pairs:
                        store.add(pair)
                        progress(done := done + pair.wanted, recipe.episodes)
            return _publish(store, recipe)
    except OSError as error:
        raise InputError(
            f"cannot write {error.filename or folder}: {error.strerror or error}. "
            "Finished episodes are kept, and the same command goes on from them"
        ) from error


def _line(value: object) -> bytes:
    return json.dumps(value, allow_nan=False).encode() + b"\n"


def _publish(store: Store, recipe: Recipe) -> dict[str, Any]:
    """The index appears last, so a folder that has one is whole."""
    folder, counts, sheets = store.folder, Counts(), Sheets(store.folder)
    last_drop = ""
    with atomic_file(folder / DROPPED) as dropped:
        for row in store.rows("dropped"):
            dropped.write(_line(row))
            counts.dropped[row["why"]] += 1
            last_drop = f"in {row['scenario']}: {row['detail']}"
    with atomic_file(folder / INDEX) as index:
        with atomic_file(folder / QUESTIONS) as questions:
            for row in store.rows():
                index.write(_line(row))
                counts.add(row)
                sheets.add(row)
                for conversation in conversations(row):
                    questions.write(_line(conversation))
                    counts.questions += 1
            if not counts.episodes:
                raise InputError(f"every episode was dropped; the last {last_drop}")
        names = []
        for name, jpeg in sheets.pictures():
            write_atomically(folder / "sheets" / f"{name}.jpg", jpeg)
            names.append(name)
        write_atomically(folder / CARD, write_card(recipe, counts, names).encode())
    return counts.summary()
