"""What `taught` is compared with on Meta-World. Each is a detector like a user's."""

from pathlib import Path

import numpy as np

from labrobfail_supervisor.api import FailureType, Observation, Severity, State, Verdict
from labrobfail_supervisor.cameras.frames import FrameSet, Pixels
from labrobfail_supervisor.core import conformal
from labrobfail_supervisor.detectors.taught.model import load_model
from labrobfail_supervisor.recordings.opening import open_runs

WORST_SHARE, NEAREST_FRAMES = 0.15, 8


def _failure(reason: str) -> Verdict:
    kind = FailureType.INCOMPLETE_TRAJECTORY
    return Verdict(State.FAILURE, 1.0, kind, Severity.CRITICAL, reason=reason)


class Timer:
    """Fails each attempt that has lasted `limit_s`."""

    def __init__(self, limit_s: float) -> None:
        self._limit_s = limit_s

    def judge(self, observation: Observation) -> Verdict:
        late = observation.frames.captured_s >= self._limit_s
        return _failure("the time is up") if late else Verdict(State.OK)


class NearestFrame:
    """Fails a picture that is further from every good frame than 95% of good runs ever get.

    It uses the backbone of the `taught` model. Two frames are as far apart as the worst 15% of
    their patches, each from its nearest in the other.
    """

    def __init__(self, model: Path, good: Path) -> None:
        taught = load_model(model)
        self._backbone, self._view = taught.backbone, taught.card.views["camera"]
        runs = [
            np.array([self._patches(each.frames["camera"].pixels) for each in frame_sets])
            for run in open_runs(good, {})
            for frame_sets in [(each for each in run if isinstance(each, FrameSet))]
        ]
        self._frames, owners = np.concatenate(runs), np.repeat(range(len(runs)), [*map(len, runs)])
        self._flat = self._frames[:, :, ::4].reshape(len(self._frames), -1)
        peaks = [max(self._distance(f, owners != n) for f in run) for n, run in enumerate(runs)]
        self._threshold = conformal.bound(peaks, 0.05)

    def alarms(self, pixels: Pixels) -> bool:
        return self._distance(self._patches(pixels), np.True_) > self._threshold

    def _patches(self, pixels: Pixels) -> np.ndarray:
        features = self._backbone.features(pixels, self._view)
        return features.reshape(-1, features.shape[-1])

    def _distance(self, patches: np.ndarray, among: np.ndarray) -> float:
        likeness = np.where(among, self._flat @ patches[:, ::4].ravel(), -np.inf)
        gaps = 1 - self._frames[np.argsort(likeness)[-NEAREST_FRAMES:]] @ patches.T
        both_ways = np.sort(np.hstack([gaps.min(axis=1), gaps.min(axis=2)]), axis=1)
        return float(both_ways[:, -round(WORST_SHARE * both_ways.shape[1]) :].mean(axis=1).min())
