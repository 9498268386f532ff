"""How long `taught` takes on one core, and how much memory `review` needs.

.venv/bin/python benchmarks/taught_speed.py LIRA_FOLDER
"""

import os
import subprocess
import sys
import time
from contextlib import closing
from itertools import cycle, islice
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from labrobfail_supervisor.core.decoding import Decoder
from labrobfail_supervisor.core.frames import Frame, FrameSet
from labrobfail_supervisor.detectors.interface import Observation
from labrobfail_supervisor.detectors.taught.detector import TaughtConfig
from labrobfail_supervisor.recordings.footage import VideoWriter

PEAK = "import resource, subprocess, sys; subprocess.run(sys.argv[1:], check=True); "
PEAK += "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"


def labrobfail(*arguments: object) -> tuple[float, float]:
    """Its seconds and its peak megabytes, by way of a small process: a child inherits the peak."""
    command = [sys.executable, "-m", "labrobfail_supervisor", *map(str, arguments)]
    began_s = time.monotonic()
    output = subprocess.check_output([sys.executable, "-c", PEAK, *command])
    return time.monotonic() - began_s, int(output.split()[-1]) / 1024


def main(lira: Path, folder: Path) -> None:
    good = sorted(lira.glob("white_rack_placed/good/*")) + sorted(lira.glob("black*/good/*"))[:1]
    seconds, _ = labrobfail("teach", *good, "--out", folder)
    print(f"teaching from {len(good)} pictures: {seconds:.1f} s")
    detector, times_ms = TaughtConfig(model=folder).build(), []
    pictures = [Decoder().compressed(path.read_bytes()) for path in sorted(lira.glob("*/*/*.jpg"))]
    for pixels in pictures:
        began_s = time.monotonic()
        detector.judge(Observation(FrameSet(0, {"camera": Frame(pixels, 0, 0.0)})))
        times_ms.append(1000 * (time.monotonic() - began_s))
    print(f"{len(times_ms)} checks: median {np.median(times_ms):.0f}, worst {max(times_ms):.0f} ms")
    for frames in (300, 3000):
        with closing(VideoWriter(folder / "run.mp4", 10)) as video:
            for pixels in islice(cycle([pictures[-1]] * 99 + pictures[-30:-29]), frames):
                video.add(pixels)
        options = "--model", folder, "--report", folder / "report.html"
        _, megabytes = labrobfail("review", folder / "run.mp4", *options)
        print(f"reviewing {frames} frames: {megabytes:.0f} MB")


if __name__ == "__main__":
    os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})
    with TemporaryDirectory() as scratch:
        main(Path(sys.argv[1]), Path(scratch))
