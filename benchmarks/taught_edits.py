"""`taught` on good demonstrations that it was not taught, and on edited copies of them.

OPENBLAS_NUM_THREADS=1 .venv/bin/python benchmarks/taught_edits.py SEED COUNT DATA_SET

It teaches on COUNT of the even episodes, drawn by the seed, and judges the odd ones. A catch is a
first alarm from the edit on.
"""

import sys
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
from tables import note, rate, table
from taught_trials import alarmed, caught, judged, measures, remember_features, taught_on

from labrobfail_supervisor.cameras.frames import Frame, FrameSet
from labrobfail_supervisor.core.signals import Joints
from labrobfail_supervisor.recordings.opening import open_runs
from labrobfail_supervisor.recordings.run import Message, Run

STALL_S, OBJECT_SHARE = 6.0, 0.03
Moment = tuple[Joints | None, FrameSet]


class EditedRun(Run):
    """Plays the given moments at the rate of the original."""

    def __init__(self, original: Run, moments: list[Moment], period_s: float) -> None:
        super().__init__(original.name, original.cameras, timed=True)
        self._moments, self._period_s = moments, period_s
        self.has_joints = original.has_joints

    def sampled(self, period_s: float) -> Iterator[Message]:
        for index, (joints, frames) in enumerate(self._moments):
            time_s = index * self._period_s
            yield from [joints] if joints else ()
            views = {v: replace(frame, captured_s=time_s) for v, frame in frames.frames.items()}
            yield FrameSet(index, views)

    def _read(self) -> Iterator[Message]:
        return self.sampled(0.0)


def moments_of(run: Run) -> list[Moment]:
    moments, joints = [], None
    for message in run.sampled(0.2):
        joints = message if isinstance(message, Joints) else joints
        moments += [(joints, message)] if isinstance(message, FrameSet) else []
    return moments


def with_object(moments: list[Moment], rng: np.random.Generator) -> list[Moment]:
    """A disc of one colour, or a square of a pattern, at one place of the first view."""
    view, first = next(iter(moments[0][1].frames.items()))
    height, width = first.pixels.shape[:2]
    disc = rng.random() < 0.5
    side = round((OBJECT_SHARE * width * height / (np.pi / 4 if disc else 1)) ** 0.5)
    top, left = rng.integers(0, (height - side, width - side))
    thing = cv2.resize(
        rng.integers(0, 256, (1, 1, 3) if disc else (3, 3, 3), np.uint8), (side, side)
    )
    inside = np.hypot(*(np.indices((side, side)) - side / 2)) < (side / 2 if disc else side)

    def pasted(frame: Frame) -> Frame:
        pixels = frame.pixels.copy()
        pixels[top : top + side, left : left + side][inside] = thing[inside]
        return replace(frame, pixels=pixels)

    return [(j, replace(s, frames={**s.frames, view: pasted(s.frames[view])})) for j, s in moments]


def edits(moments: list[Moment], period_s: float, rng: np.random.Generator) -> dict[str, tuple]:
    """For each kind, the edited moments and the index at which they first differ."""
    count = len(moments)
    at, early = (round(count * rng.uniform(*span)) for span in ((0.35, 0.65), (0.25, 0.5)))
    back = moments[at - round(0.3 * count) : at]
    return {
        f"stalls for {STALL_S:g} s": (
            moments[:at] + [moments[at]] * round(STALL_S / period_s) + moments[at:],
            at,
        ),
        "turns back by 30%": (moments[:at] + back[::-1] + back + moments[at:], at),
        "skips a quarter": (moments[:early] + moments[early + count // 4 :], early),
        "ends early": (moments[: round(count * rng.uniform(0.35, 0.75))], 0),
        "gains an object over 3% of the picture": (
            moments[:at] + with_object(moments[at:], rng),
            at,
        ),
    }


def main(seed: int, count: int, data_set: Path) -> None:
    rng, runs = np.random.default_rng(seed), open_runs(data_set)
    judge = taught_on([runs[2 * n] for n in rng.permutation(len(runs[::2]))[:count]])
    card = judge.detector.card
    note(f"calibrated {card.calibrated}, blind {card.blind}, lone runs {card.lone_runs}")
    fine, spoiled = [], {}
    for run in runs[1::2]:
        moments = moments_of(run)
        period_s = moments[1][1].captured_s - moments[0][1].captured_s
        fine += judged([run], judge)
        for kind, (edited, index) in edits(moments, period_s, rng).items():
            [minutes] = judged([EditedRun(run, edited, period_s)], judge)
            spoiled.setdefault(kind, []).append((minutes, caught(minutes, index * period_s)))
    rows = [["unedited, with a false alarm", rate(map(alarmed, fine))]]
    note("false alarms", measures(fine))
    for kind, outcomes in spoiled.items():
        found, hits = zip(*outcomes, strict=True)
        rows.append([kind, rate(hits)])
        note(kind, measures(found))
    table(["Run", "Alarms"], rows)


if __name__ == "__main__":
    remember_features()
    main(int(sys.argv[1]), int(sys.argv[2]), Path(sys.argv[3]))
