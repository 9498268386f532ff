"""`taught` on any sets of labelled videos or stills.

OPENBLAS_NUM_THREADS=1 .venv/bin/python benchmarks/taught_labelled.py FOLDER...

Each has `good/` and `bad/`, with a file for each run. The good ones are dealt into four folds. Each
fold is judged by a model taught on the other three, and so is a quarter of the bad ones, so that
neither kind has more good runs to be compared with.
"""

import sys
from itertools import chain
from pathlib import Path

import numpy as np
from tables import note, rate, table
from taught_trials import alarmed, judged, remember_features, taught_on

from labrobfail_supervisor.recordings.opening import open_run

FOLDS = 4


def outcomes(folder: Path) -> tuple[list[bool], list[bool], int]:
    """Return the catches, the false alarms, and how many of the models were blind."""
    rng = np.random.default_rng(0)
    good, bad = (list(rng.permutation(sorted((folder / k).iterdir()))) for k in ("good", "bad"))
    catches, false_alarms, blind = [], [], 0
    for fold in range(FOLDS):
        left_out = good[fold::FOLDS]
        judge = taught_on([open_run(path) for path in good if path not in left_out])
        fine = judged(map(open_run, left_out), judge)
        false_alarms += map(alarmed, fine)
        for minutes in filter(alarmed, fine):
            note(f"{minutes.name}: {minutes.verdict.reason}")
        failed = judged(map(open_run, bad[fold::FOLDS]), judge)
        catches += [minutes.verdict.state == "failure" for minutes in failed]
        blind += judge.detector.card.blind
    return catches, false_alarms, blind


if __name__ == "__main__":
    remember_features()
    found = {folder.name: outcomes(folder) for folder in map(Path, sys.argv[1:])}
    if len(found) > 1:
        catches, false_alarms, blind = zip(*found.values(), strict=True)
        found["all"] = [*chain(*catches)], [*chain(*false_alarms)], sum(blind)
    rows = ([name, rate(each[0]), rate(each[1]), each[2]] for name, each in found.items())
    table(["Set", "Caught", "False alarms", "Blind models"], rows)
