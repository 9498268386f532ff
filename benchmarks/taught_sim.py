"""`taught` on simulated runs in a room that it learns from 20 good ones.

OPENBLAS_NUM_THREADS=1 .venv/bin/python benchmarks/taught_sim.py DATA_SET

A catch is a first alarm no earlier than a second before the true onset.
"""

import sys
from pathlib import Path

from tables import note, paragraph, rate, table
from taught_trials import alarmed, caught, judged, measures, remember_features, taught_on

from labrobfail_supervisor.datagen.store import read_data_set
from labrobfail_supervisor.recordings.opening import open_run

TAUGHT, JUDGED = 20, 40


def main(data: Path) -> None:
    _, entries = read_data_set(data)
    good = [open_run(data / e.bag) for e in entries if e.fault == "none" and not e.failure]
    judge = taught_on(good[:TAUGHT])
    fine = judged(good[TAUGHT:][:JUDGED], judge)
    note(measures(fine))
    paragraph(f"There was a false alarm in {rate(map(alarmed, fine))} other good runs.")
    outcomes: dict[str, list[tuple[bool, bool]]] = {}
    for entry in (entry for entry in entries if entry.failure):
        [minutes] = judged([open_run(data / entry.bag)], judge)
        hit = caught(minutes, (entry.onset_s or 0) - 1)
        in_time = hit and (entry.harm_s is None or minutes.alarms[0].raised_s <= entry.harm_s)
        outcomes.setdefault(f"`{entry.type}`", []).append((hit, in_time))
    rows = (
        [kind, rate(hit for hit, _ in each), sum(in_time for _, in_time in each)]
        for kind, each in sorted(outcomes.items())
    )
    table(["Failure", "Caught", "Before any harm"], rows)


if __name__ == "__main__":
    remember_features()
    main(Path(sys.argv[1]))
