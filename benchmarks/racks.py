"""`taught` and two baselines on the LIRA rack photographs, taught on good ones only.

.venv/bin/python benchmarks/racks.py LIRA_FOLDER [--no-baselines]
"""

import sys
from collections.abc import Callable, Iterator, Sequence
from datetime import datetime
from functools import cache
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from tables import note, paragraph, rate, table
from taught_trials import remember_features, taught_on

from labrobfail_supervisor.cameras.decoding import Decoder, encode_jpeg
from labrobfail_supervisor.cameras.frames import Frame, FrameSet, Pixels
from labrobfail_supervisor.cameras.names import LONE_VIEW
from labrobfail_supervisor.cameras.sim_mounts import CAMERAS
from labrobfail_supervisor.detectors.interface import Observation
from labrobfail_supervisor.detectors.reflex.detector import ReflexConfig
from labrobfail_supervisor.recordings.opening import open_run
from labrobfail_supervisor.sim.scenario import load_scenario

BURST_GAP_S, DRAWS = 60, 3
Shot = tuple[Path, int]
"""A photograph, and which of its disturbed copies; 0 for none."""
Judge = Callable[[Shot], str]
Method = Callable[[Sequence[Path]], Judge]


def pixels_of(shot: Shot) -> Pixels:
    """Disturbed, it is shifted by up to 8 px each way, turned 1°, lit ±20% and recompressed."""
    pixels = Decoder().compressed(shot[0].read_bytes())
    if not shot[1]:
        return pixels
    rng, (height, width) = np.random.default_rng([shot[1], *pixels[0, :9, 0]]), pixels.shape[:2]
    warp = cv2.getRotationMatrix2D((width / 2, height / 2), rng.choice([-1, 1]).item(), 1)
    warp[:, 2] += rng.uniform(-8, 8, 2)
    moved = cv2.warpAffine(pixels, warp, (width, height), borderMode=cv2.BORDER_REFLECT)
    lit = cv2.convertScaleAbs(moved, alpha=rng.choice([0.8, 1.2]))
    return Decoder().compressed(encode_jpeg(lit, int(rng.integers(50, 80))))


def taught(good: Sequence[Path]) -> Judge:
    detector = taught_on([open_run(path) for path in good]).detector

    def judge(shot: Shot) -> str:
        verdict = detector.judge(
            Observation(FrameSet(0, {LONE_VIEW: Frame(pixels_of(shot), 0, 0.0)}))
        )
        return "unknown" if detector.blindness and verdict.state == "ok" else verdict.state

    return judge


def baseline(way: Any) -> Method:
    """Its limit is the highest score of a good picture against the other good ones."""
    described = cache(lambda shot: way.describe(pixels_of(shot)))

    def learn(good: Sequence[Path]) -> Judge:
        known = [described((path, 0)) for path in good]
        limit = max(way.score(each, known[:n] + known[n + 1 :]) for n, each in enumerate(known))

        def judge(shot: Shot) -> str:
            return "failure" if way.score(described(shot), known) > limit else "ok"

        return judge

    return learn


def taken_s(photo: Path) -> float:
    return datetime.strptime(photo.stem[:15], "%Y%m%d_%H%M%S").timestamp()


def bursts(good: Sequence[Path]) -> list[list[Path]]:
    times = [taken_s(path) for path in good]
    starts = np.flatnonzero(np.diff(times) > BURST_GAP_S) + 1
    return [list(part) for part in np.split(np.array(good), starts)]


def rows(learn: Method, good: list[Path], bad: list[Path]) -> Iterator[list[str]]:
    """A failed picture is left out with the burst of good ones that is nearest in time."""
    draws = range(DRAWS + 1)

    def judged(left_out: Sequence[Path], photos: Sequence[Path]) -> dict[Shot, str]:
        judge = learn([path for path in good if path not in left_out])
        return {(path, draw): judge((path, draw)) for path in photos for draw in draws}

    usual, apart = judged([], bad), {}
    for path in good:
        usual |= judged([path], [path])
    for burst in bursts(good):
        own = [p for p in bad if min(good, key=lambda g: abs(taken_s(g) - taken_s(p))) in burst]
        apart |= judged(burst, burst + own)
    for kind, some in (("as taken", draws[:1]), ("disturbed", draws[1:])):
        columns = []
        for found in (usual, apart):
            failed, fine = ([found[p, n] for p in photos for n in some] for photos in (bad, good))
            columns += [
                rate([state == "failure" for state in failed]),
                rate([state != "ok" for state in fine]),
            ]
        yield [kind, *columns]


def reflex_unknown(photos: Sequence[Path]) -> str:
    """Each is given as all three views, with a protocol, so that only its looks can tell."""
    protocol, states = load_scenario("pour"), []
    for photo in photos:
        views = dict.fromkeys(CAMERAS, Frame(pixels_of((photo, 0)), 1, 0.0))
        seen = Observation(FrameSet(0, views), protocol=protocol)
        states.append(ReflexConfig().build().judge(seen).state)
    return rate([state == "unknown" for state in states])


if __name__ == "__main__":
    remember_features()
    methods: dict[str, Method] = {"`taught`": taught}
    if "--no-baselines" not in sys.argv:
        from rack_baselines import NearestPatch, PixelDifference

        methods["pixel difference"] = baseline(PixelDifference())
        methods["nearest DINOv2 patch"] = baseline(NearestPatch())
    lines = []
    for rack in ("black", "white"):
        check = Path(sys.argv[1], f"{rack}_rack_placed")
        good, bad = (sorted((check / kind).iterdir()) for kind in ("good", "bad"))
        note(f"{rack}: bursts of {[len(burst) for burst in bursts(good)]}")
        for name, method in methods.items():
            lines += [[rack, name, *row] for row in rows(method, good, bad)]
    header = ["Rack", "Method", "Pictures", "Caught", "False alarms"]
    table([*header, "Burst left out: caught", "False alarms"], lines)
    unknown = reflex_unknown(sorted(Path(sys.argv[1]).glob("*/*/*.jpg")))
    paragraph(f"`reflex` says `unknown` of {unknown} LIRA photographs.")
