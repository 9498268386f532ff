"""Whether a data set's corrections are right: each failure again, with its correction applied.

.venv/bin/python benchmarks/rescue.py DATA_SET
"""

import json
import os
import sys
from collections import defaultdict
from functools import partial
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter
from tables import note, rate, table

from labrobfail_supervisor.core.verdict import Remedy
from labrobfail_supervisor.datagen.index import INDEX, RECIPE
from labrobfail_supervisor.datagen.plan import Recipe
from labrobfail_supervisor.files import read_document
from labrobfail_supervisor.stepped.labelling import is_rescued
from labrobfail_supervisor.workers import in_processes


def run(recipe: Recipe, row: dict[str, Any]) -> tuple[dict[str, Any], bool]:
    protocol = next(p for p in recipe.scenarios if p.name == row["scenario"])
    bench = recipe.bench(protocol, row["seed"], row["fault"])
    remedy = TypeAdapter(Remedy).validate_python(row["correction"])
    return row, is_rescued(bench, remedy, row["onset_s"])


def main(folder: Path) -> None:
    recipe = read_document(Recipe, folder / RECIPE)
    rows = map(json.loads, (folder / INDEX).read_text().splitlines())
    failed = [row for row in rows if row["correction"] and not row["goal_met"]]
    outcomes = defaultdict[str, list[bool]](list)
    for row, rescued in in_processes(partial(run, recipe), failed, len(os.sched_getaffinity(0))):
        grave = row["severity"] in ("critical", "catastrophic")
        outcomes["critical or catastrophic" if grave else row["severity"]].append(rescued)
        if not rescued:
            note(row["id"], row["scenario"], row["severity"], row["reason"])
    table(["Label", "Rescued"], ([group, rate(each)] for group, each in sorted(outcomes.items())))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
