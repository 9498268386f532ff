"""Putting the frames of a recording through the backbone."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from labrobfail_supervisor.cameras.decoding import encode_jpeg
from labrobfail_supervisor.cameras.frames import FrameSet, Pixels
from labrobfail_supervisor.core.errors import InputError
from labrobfail_supervisor.detectors.taught.backbone import Backbone
from labrobfail_supervisor.detectors.taught.pixels import pictures
from labrobfail_supervisor.detectors.taught.pixels.references import View
from labrobfail_supervisor.detectors.taught.sample import Sample, Signals
from labrobfail_supervisor.detectors.taught.task import Encoder
from labrobfail_supervisor.recordings.run import Run
from labrobfail_supervisor.review.observations import observations
from labrobfail_supervisor.teaching.variety import SIZE, TWIN_LEVELS, RunFingerprint
from labrobfail_supervisor.teaching.views import view_names

KEPT_PX = 320
IDLE_KEPT_S = 3.0


@dataclass(frozen=True, eq=False)
class EncodedRun:
    """A run's samples, by view, before anything has been learnt from them."""

    name: str
    signals: list[Signals]
    features: Mapping[str, NDArray[np.float16]]
    smalls: Mapping[str, list[Pixels]]
    jpegs: Mapping[str, list[bytes]]
    summary: RunFingerprint

    def samples(self, views: Mapping[str, View], encoders: Mapping[str, Encoder]) -> list[Sample]:
        return [
            Sample(
                signals,
                {
                    name: encoders[name](
                        self.smalls[name][n], self.features[name][n].astype(np.float32), view
                    )
                    for name, view in views.items()
                },
            )
            for n, signals in enumerate(self.signals)
        ]


def active_s(run: Run) -> float:
    """Return the time from a run's first motion to its last, to about a second."""
    motion = _Motion()
    for frames in (each for each in run.sampled(1.0) if isinstance(each, FrameSet)):
        motion.see(frames)
    return motion.last_s - motion.first_s + 1 if motion.first_s <= motion.last_s else 0.0


def encode(run: Run, views: Mapping[str, View], backbone: Backbone, period_s: float) -> EncodedRun:
    """Read the frame sets that are `period_s` apart and have every view.

    Of the rest before the first motion and after the last, only `IDLE_KEPT_S` is kept.
    """
    names, motion, summary = view_names(run, views), _Motion(), RunFingerprint()
    signals: list[Signals] = []
    rows: list[dict[str, _Frame]] = []
    for seen in observations(run, period_s=period_s):
        if seen.frames.frames.keys() != names.keys():
            continue
        signals.append(Signals.of(seen))
        if motion.see(seen.frames) > IDLE_KEPT_S:
            rows.append(rows[-1])
            continue
        frames = {name: seen.frames.frames[camera].pixels for camera, name in names.items()}
        rows.append({name: _encoded(frames[name], views[name], backbone) for name in views})
        for name, frame in rows[-1].items():
            summary.add(name, frame.small)
    if not signals:
        raise InputError(f"{run.name} shows nothing: a camera was covered or dark throughout")
    from_s, to_s = motion.first_s - IDLE_KEPT_S, motion.last_s + IDLE_KEPT_S
    kept = [n for n, each in enumerate(signals) if from_s <= each.time_s <= to_s] or [0]
    return EncodedRun(
        run.name,
        [signals[n] for n in kept],
        {name: np.array([rows[n][name].features for n in kept]) for name in views},
        {name: [rows[n][name].small for n in kept] for name in views},
        {name: [rows[n][name].jpeg for n in kept] for name in views},
        summary,
    )


class _Frame(NamedTuple):
    features: NDArray[np.float16]
    small: Pixels
    jpeg: bytes


def _encoded(pixels: Pixels, view: View, backbone: Backbone) -> _Frame:
    kept = pictures.resized(pixels, pictures.sized(view.size, min(KEPT_PX, max(view.size))))
    features = backbone.features(pixels, view).astype(np.float16)
    return _Frame(features, pictures.resized(pixels, view.small), encode_jpeg(kept))


class _Motion:
    """When the pictures first and last changed."""

    def __init__(self) -> None:
        self.first_s, self.last_s = math.inf, -math.inf
        self._resting: dict[str, Pixels] = {}
        self._since_s = 0.0

    def see(self, frames: FrameSet) -> float:
        """Return for how long nothing has changed."""
        tiny = {view: pictures.resized(frame.pixels, SIZE) for view, frame in frames.frames.items()}
        known = tiny.keys() & self._resting.keys()
        moved = any(cv2.absdiff(tiny[v], self._resting[v]).max() > 2 * TWIN_LEVELS for v in known)
        if moved:
            self.first_s, self.last_s = min(self.first_s, frames.captured_s), frames.captured_s
        if moved or not known:
            self._resting, self._since_s = tiny, frames.captured_s
        return frames.captured_s - self._since_s
