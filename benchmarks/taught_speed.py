"""How long `taught` takes to teach and to judge, and how much room it needs.

OPENBLAS_NUM_THREADS=1 .venv/bin/python benchmarks/taught_speed.py FRANKA_FOLDER [LEROBOT_DATA_SET]

It teaches on 20 episodes of the data set and then on 200, which go round it if it has fewer.
"""

import os
import subprocess
import sys
import time
from collections import defaultdict
from collections.abc import Callable
from dataclasses import replace
from itertools import cycle, islice
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import patch

import cv2
import numpy as np
import torch
from tables import table
from taught_trials import taught_on
from transformers import Dinov2Model

from labrobfail_supervisor.detectors.interface import Observation
from labrobfail_supervisor.detectors.taught.backbone import PATCH_PX, USUAL_BACKBONE, Backbone, unit
from labrobfail_supervisor.detectors.taught.pixels.pictures import resized
from labrobfail_supervisor.detectors.taught.pixels.references import View
from labrobfail_supervisor.recordings.opening import open_run, open_runs
from labrobfail_supervisor.review.observations import observations
from labrobfail_supervisor.teaching.dinov2 import DEPTH_SHARE


def teaching(runs: list[str]) -> list[object]:
    with TemporaryDirectory() as folder:
        command = [sys.executable, "-m", "labrobfail_supervisor", "teach", *runs, "--out", folder]
        began_s = time.monotonic()
        _, status, usage = os.wait4(subprocess.Popen(command, stdout=subprocess.DEVNULL).pid, 0)
        assert status == 0
        size_mb = sum(file.stat().st_size for file in Path(folder).iterdir()) / 1e6
    times_s = (time.monotonic() - began_s, usage.ru_utime + usage.ru_stime)
    sizes_mb = (usage.ru_maxrss / 1024, size_mb)
    return [len(runs), *(f"{s:,.0f} s" for s in times_s), *(f"{mb:,.0f} MB" for mb in sizes_mb)]


def in_pytorch(threads: int) -> Callable[..., np.ndarray]:
    """`Backbone.features` with the same layers of the same model, as transformers has them."""
    model = Dinov2Model.from_pretrained(USUAL_BACKBONE).eval()
    model.encoder.layer = model.encoder.layer[: round(DEPTH_SHARE * len(model.encoder.layer))]

    def features(backbone: Backbone, pixels: np.ndarray, view: View) -> np.ndarray:
        torch.set_num_threads(threads)
        columns, rows = view.grid
        levels = resized(pixels, (columns * PATCH_PX, rows * PATCH_PX)) / 255
        levels = (levels - [0.485, 0.456, 0.406]) / [0.229, 0.224, 0.225]
        with torch.inference_mode():
            tokens = model(torch.tensor(levels).float().permute(2, 0, 1)[None]).last_hidden_state
        return unit(tokens[0, 1:].numpy().reshape(rows, columns, -1))

    return features


def enlarged(seen: Observation) -> Observation:
    frames = {
        name: replace(frame, pixels=cv2.resize(frame.pixels, (640, 480)))
        for name, frame in seen.frames.frames.items()
    }
    return replace(seen, frames=replace(seen.frames, frames=frames))


def judging(folder: Path) -> None:
    """The frames are a quarter of a second apart, so each is judged afresh. They take turns."""
    *good, new = (open_run(folder / f"000{number}") for number in (0, 3, 6, 9, 8))
    detector, shown = taught_on(good).detector, list(map(enlarged, observations(new)))
    backbones = {"ours": Backbone.features} | {
        f"PyTorch, threads: {n}": in_pytorch(n) for n in (1, 2)
    }
    times_ms = defaultdict(list)
    for name, features in [*backbones.items()] * 3:
        detector.begin_recording(complete=True)
        with patch.object(Backbone, "features", features):
            for seen in shown:
                began_s = time.monotonic()
                running = detector.judge(seen).extra["stage"] == "running"
                times_ms[name] += [1000 * (time.monotonic() - began_s)] * running
    medians_ms = {name: np.median(each) for name, each in times_ms.items()}
    rows = (
        [name, f"{ms:.0f} ms", f"{ms / medians_ms['ours']:.1f}"] for name, ms in medians_ms.items()
    )
    table(["Backbone", "Median verdict", "Times ours"], rows)


if __name__ == "__main__":
    cv2.setNumThreads(0)
    judging(Path(sys.argv[1], "pickplace"))
    for data_set in sys.argv[2:]:
        names = [run.name for run in open_runs(Path(data_set))]
        header = ["Episodes taught", "Time", "Processor time", "Memory", "Model"]
        table(header, [teaching(list(islice(cycle(names), count))) for count in (20, 200)])
