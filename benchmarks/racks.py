"""The taught detector on the LIRA rack photographs, each good one left out of teaching in turn.

.venv/bin/python benchmarks/racks.py LIRA_FOLDER
"""

import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from rates import rate

from labrobfail_supervisor.detectors.taught.detector import TaughtConfig
from labrobfail_supervisor.detectors.taught.model import save_model
from labrobfail_supervisor.teaching.review import review
from labrobfail_supervisor.teaching.teach import teach


def states(taught_on: list[Path], judged: list[Path]) -> list[str]:
    with TemporaryDirectory() as folder:
        save_model(Path(folder), *teach(taught_on, false_alarm_rate=0.05))
        detectors = {"taught": TaughtConfig(model=Path(folder)).build()}
    return [review(path, detectors).state for path in judged]


if __name__ == "__main__":
    for check in ("black_rack_placed", "white_rack_placed"):
        good, bad = (sorted(Path(sys.argv[1], check, kind).iterdir()) for kind in ("good", "bad"))
        caught = [state == "failure" for state in states(good, bad)]
        alarms = [states([g for g in good if g != out], [out]) != ["ok"] for out in good]
        print(f"| `{check}` | {rate(caught)} | {rate(alarms)} |")
