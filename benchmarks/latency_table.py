"""A table of docs/results.md, with a column for each output of `labrobfail latency --json`.

python benchmarks/latency_table.py NAME.json...
"""

import json
import sys
from pathlib import Path
from typing import Any

from tables import table

TIMES = {
    "first_frame_": "**the first frame set that shows the failure, to the stop**",
    "": "the deciding frame set, to the stop",
    "relay_": "a frame set, to the relay's answer",
    "verdict_": "any frame set, to its verdict",
}


def column(trial: dict[str, Any]) -> dict[str, str]:
    cells = {
        words: f"{trial[f'{prefix}p50_ms']:.1f}; {trial[f'{prefix}max_ms']:.0f}"
        for prefix, words in TIMES.items()
    }
    return cells | {
        "the deciding frame set's time over the relay's": (
            f"{trial['p50_ms'] / trial['relay_p50_ms']:.1f}"
        ),
        "failures stopped; other stops": "{stops} of {failures_shown}; {other_stops}".format(
            **trial
        ),
        "sets sent a second; verdicts": "{published_fps:g}; {verdicts_per_s:g}".format(**trial),
        "cores": f"{trial['cores']:g}",
        "most MB by halfway; by the end": "{memory_halfway_mb}; {memory_mb}".format(**trial),
        "seconds to the first permit": f"{trial['ready_s']:g}",
    }


if __name__ == "__main__":
    columns = {path.stem: column(json.loads(path.read_text())) for path in map(Path, sys.argv[1:])}
    names = next(iter(columns.values()))
    header = ["Median and worst, ms", *(name.replace("_", " ") for name in columns)]
    table(header, ([name, *(each[name] for each in columns.values())] for name in names))
