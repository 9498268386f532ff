"""`taught` on simulated runs in a room that it learns from 20 good ones.

labrobfail generate --out DATA --episodes 200 --seed 88417 --look 88417 --split novel_scenes \
    --scenario pick_place
OPENBLAS_NUM_THREADS=1 .venv/bin/python benchmarks/taught_sim.py DATA

A catch is a first alarm no earlier than a second before the true onset.
"""

import sys
from pathlib import Path

from rates import rate
from taught_trials import alarmed, caught, judged, measures, remember_features, taught_on

from labrobfail_supervisor.datagen.store import read_data_set
from labrobfail_supervisor.recordings.opening import open_run

TAUGHT, JUDGED = 20, 40
OF_MILLIMETRES = ("grasp_target_misalignment", "pose_control_error", "target_positioning_deviation")


def main(data: Path) -> None:
    _, entries = read_data_set(data)
    good = [open_run(data / e.bag) for e in entries if e.fault == "none" and not e.failure]
    judge = taught_on(good[:TAUGHT])
    fine = judged(good[TAUGHT:][:JUDGED], judge)
    print(f"false alarms {rate([alarmed(each) for each in fine])} {measures(fine)}", flush=True)
    outcomes: dict[str, list[tuple[bool, bool]]] = {}
    for entry in (entry for entry in entries if entry.failure):
        [minutes] = judged([open_run(data / entry.bag)], judge)
        hit = caught(minutes, (entry.onset_s or 0) - 1)
        in_time = hit and (entry.harm_s is None or minutes.alarms[0].raised_s <= entry.harm_s)
        for kind in (entry.type, "millimetres" if entry.type in OF_MILLIMETRES else "the others"):
            outcomes.setdefault(str(kind), []).append((hit, in_time))
    for kind, each in sorted(outcomes.items()):
        hits, in_time = zip(*each, strict=True)
        print(f"| {kind} | {rate(list(hits))} | {sum(in_time)} with no harm yet |")


if __name__ == "__main__":
    remember_features()
    main(Path(sys.argv[1]))
