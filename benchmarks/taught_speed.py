"""How long `taught` takes to teach and to judge, and how much room it needs.

OPENBLAS_NUM_THREADS=1 .venv/bin/python benchmarks/taught_speed.py LEROBOT_DATA_SET FRANKA_FOLDER

It teaches on 20 episodes of the data set and then on 200, which go round it if it has fewer.
"""

import os
import subprocess
import sys
import time
from itertools import cycle, islice
from pathlib import Path
from tempfile import TemporaryDirectory

import cv2
import numpy as np
from taught_trials import taught_on

from labrobfail_supervisor.recordings.opening import open_run, open_runs
from labrobfail_supervisor.review.observations import observations


def teaching(runs: list[str]) -> None:
    with TemporaryDirectory() as folder:
        command = [sys.executable, "-m", "labrobfail_supervisor", "teach", *runs, "--out", folder]
        began_s = time.monotonic()
        _, status, usage = os.wait4(subprocess.Popen(command, stdout=subprocess.DEVNULL).pid, 0)
        assert status == 0
        size_mb = sum(file.stat().st_size for file in Path(folder).iterdir()) / 1e6
    print(
        f"teaching on {len(runs)} runs: {time.monotonic() - began_s:.0f} s, "
        f"{usage.ru_utime + usage.ru_stime:.0f} s of processor time, "
        f"{usage.ru_maxrss / 1024:.0f} MB of memory, a model of {size_mb:.0f} MB",
        flush=True,
    )


def judging(folder: Path) -> None:
    """The frames are a quarter of a second apart, so each is judged afresh."""
    *good, new = (open_run(folder / f"000{number}") for number in (0, 3, 6, 9, 8))
    detector, times_ms = taught_on(good).detector, []
    for seen in list(observations(new)):
        began_s = time.monotonic()
        verdict = detector.judge(seen)
        times_ms += [1000 * (time.monotonic() - began_s)] * (verdict.extra["stage"] == "running")
    print(f"{len(times_ms)} verdicts on three cameras in a run:", end=" ")
    print(f"median {np.median(times_ms):.0f} ms, worst {max(times_ms):.0f} ms")


if __name__ == "__main__":
    cv2.setNumThreads(0)
    judging(Path(sys.argv[2], "pickplace"))
    names = [run.name for run in open_runs(Path(sys.argv[1]))]
    for count in (20, 200):
        teaching(list(islice(cycle(names), count)))
