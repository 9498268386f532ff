"""Small inputs that many tests need."""

import json
import runpy
import subprocess
import sys
from pathlib import Path
from unittest.mock import patch

import cv2
import numpy as np

from labrobfail_supervisor.cameras.frames import Frame, FrameSet
from labrobfail_supervisor.core.clock import Now
from labrobfail_supervisor.core.taxonomy import FailureType, Severity
from labrobfail_supervisor.core.verdict import Remedy, State, Verdict

EPOCH_NS = 1_700_000_000 * 10**9
LABROBFAIL = [sys.executable, "-m", "labrobfail_supervisor"]


def at(seconds):
    return Now(seconds, EPOCH_NS + round(seconds * 1e9))


def picture(seed, width=32, height=32):
    blocks = np.random.default_rng(seed).integers(0, 256, (8, 8, 3), np.uint8)
    return cv2.resize(blocks, (width, height), interpolation=cv2.INTER_NEAREST)


def frame_set(index, seconds, views=("front",)):
    frames = {view: Frame(picture(index), at(seconds).stamp_ns, seconds) for view in views}
    return FrameSet(index, frames)


def failure(severity, action=None, **numbers):
    remedy = Remedy(action, **numbers) if action else None
    kind = FailureType.POSE_CONTROL_ERROR
    return Verdict(State.FAILURE, 1.0, kind, Severity(severity), reason="seen", remedy=remedy)


def bench_photo(seed, rack_at=(250, 180), light=1.0, nudge_px=(0, 0)):
    """A drawn pegboard with a rack on it, with sensor noise."""
    image = cv2.resize(np.random.default_rng(0).uniform(90, 200, (9, 12, 3)), (640, 480))
    for x in range(20, 640, 50):
        for y in range(20, 480, 50):
            cv2.circle(image, (x, y), 5, (40, 40, 40), -1)
    left, top = rack_at
    cv2.rectangle(image, (left, top), (left + 160, top + 100), (25, 25, 30), -1)
    for x in range(left + 25, left + 160, 37):
        cv2.circle(image, (x, top + 50), 12, (220, 220, 220), -1)
    warp = np.array([[1.0, 0, nudge_px[0]], [0, 1, nudge_px[1]]])
    image = cv2.warpAffine(image, warp, (640, 480), borderMode=cv2.BORDER_REFLECT) * light
    return (image + np.random.default_rng(seed).normal(0, 2, image.shape)).clip(0, 255).astype("u1")


def save(path, pixels):
    path.parent.mkdir(parents=True, exist_ok=True)
    cv2.imwrite(str(path), pixels[..., ::-1])
    return path


def in_this_process(work, jobs):
    yield from map(work, jobs)


def labrobfail(*arguments, cwd=None, timeout=300, env=None):
    command = [*LABROBFAIL, *map(str, arguments)]
    return subprocess.run(
        command, capture_output=True, text=True, timeout=timeout, cwd=cwd, env=env
    )


def json_lines(result):
    assert result.returncode == 0, result.stderr
    return [json.loads(line) for line in result.stdout.splitlines()]


def benchmark(name):
    """The names in a script of `benchmarks/`, which imports its neighbours."""
    folder = Path(__file__).parents[1] / "benchmarks"
    with patch.object(sys, "path", [str(folder), *sys.path]):
        return runpy.run_path(str(folder / f"{name}.py"))
