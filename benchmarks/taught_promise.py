"""Whether `taught` keeps its false-alarm rate on simulated runs, and what it catches there.

labrobfail generate --out DATA --episodes 520 --seed 611 --look 611 --split novel_scenes \
    --scenario pick_place
.venv/bin/python benchmarks/taught_promise.py DATA FIRST_DRAW LAST_DRAW

Each draw teaches on 60 of the runs with no fault and judges 200 others. Draw 0 also judges every
failed run; a catch is an alarm that begins no earlier than a second before the true onset.
"""

import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import cv2
import numpy as np
from rates import rate

from labrobfail_supervisor.core.frames import FrameSet
from labrobfail_supervisor.core.signals import StepEvent
from labrobfail_supervisor.detectors.interface import Observation
from labrobfail_supervisor.detectors.taught.detector import TaughtConfig
from labrobfail_supervisor.detectors.taught.model import save_model
from labrobfail_supervisor.loop.generation.index import Entry, read_data_set
from labrobfail_supervisor.recordings.opening import open_run
from labrobfail_supervisor.recordings.run import Run
from labrobfail_supervisor.supervision.progress import Progress
from labrobfail_supervisor.teaching.review import Judge, review
from labrobfail_supervisor.teaching.teach import teach

TAUGHT, JUDGED, RATE = 60, 200, 0.05


def main(data: Path, draws: range) -> None:
    _, entries = read_data_set(data)
    good = [entry for entry in entries if entry.fault == "none" and not entry.failure]
    for draw in draws:
        runs = [
            open_run(data / good[n].bag) for n in np.random.default_rng(draw).permutation(len(good))
        ]
        card, examiners = teach(runs[:TAUGHT], RATE)
        with TemporaryDirectory() as folder:
            save_model(Path(folder), card, examiners)
            config = TaughtConfig(model=Path(folder))
            judges = [Judge("taught", config, config.build())]
        alarms = [alarmed(run, judges[0]) for run in runs[TAUGHT:][:JUDGED]]
        basis = f"calibrated {card.calibrated}, threshold {card.threshold:.2f}"
        print(f"draw {draw}: {basis}, false alarms {rate(alarms)}", flush=True)
        if draw == 0:
            catches(data, [entry for entry in entries if entry.failure], judges)


def alarmed(run: Run, judge: Judge) -> bool:
    """An alarm takes two frames in a row, or the last. So every other frame clears most runs."""
    progress, seen = Progress(None), []
    for message in run:
        if isinstance(message, StepEvent):
            progress.on_event(message)
        elif isinstance(message, FrameSet):
            seen.append(Observation(message, events=tuple(progress.events)))
    doubtful = any(judge.detector.judge(each).state != "ok" for each in seen[::-2])
    return doubtful and review(run, [judge]).verdict.state != "ok"


def catches(data: Path, failed: list[Entry], judges: list[Judge]) -> None:
    caught: dict[str, list[tuple[bool, bool]]] = {}
    for entry in failed:
        minutes = review(open_run(data / entry.bag), judges)
        times_s = [alarm.time_s for alarm in minutes.alarms if alarm.verdict.state == "failure"]
        hit = bool(times_s) and times_s[0] >= (entry.onset_s or 0) - 1
        early = hit and (entry.harm_s is None or times_s[0] <= entry.harm_s)
        for kind in (str(entry.type), "all"):
            caught.setdefault(kind, []).append((hit, early))
    for kind, outcomes in sorted(caught.items()):
        hits, early_hits = map(list, zip(*outcomes, strict=True))
        print(f"| `{kind}` | {rate(hits)} | {sum(early_hits)} |", flush=True)


if __name__ == "__main__":
    cv2.setNumThreads(0)
    main(Path(sys.argv[1]), range(int(sys.argv[2]), int(sys.argv[3]) + 1))
