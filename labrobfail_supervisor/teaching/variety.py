"""Whether good runs differ from each other as later ones will."""

from collections.abc import Sequence
from typing import Any

import cv2
import numpy as np

from labrobfail_supervisor.cameras.frames import Pixels

SIZE = (80, 60)
TWIN_LEVELS, COPY_LEVELS = 12, 2
LEAST_ROW = 6


class RunFingerprint:
    """A run in three small pictures of each view: its first, its last and its mean."""

    def __init__(self) -> None:
        self._views: dict[str, tuple[Any, Any, Any, int]] = {}
        self.moves = False

    def add(self, view: str, pixels: Pixels) -> None:
        small = cv2.resize(pixels, SIZE, interpolation=cv2.INTER_AREA).astype(np.float32)
        first, _, total, count = self._views.get(view, (small, small, 0, 0))
        self._views[view] = first, small, total + small, count + 1
        self.moves |= bool(np.abs(small - first).max() > 4 * TWIN_LEVELS)

    def levels(self) -> Pixels:
        views = (parts for _, parts in sorted(self._views.items()))
        return np.array([(a, b, total / n) for a, b, total, n in views], np.uint8).ravel()


class Variety:
    """Groups the good runs that are too alike to count as separate ones.

    Attributes:
        groups: For each run, the first that it cannot be told from. Two recordings of a motion are
            two tries at it, however alike, unless one is a copy.
        in_a_row: Most runs are nearest to the one before or after, as a camera's frames are.
    """

    def __init__(self, fingerprints: Sequence[RunFingerprint]) -> None:
        levels = [each.levels() for each in fingerprints]
        worst, mean = np.full((2, len(fingerprints), len(fingerprints)), np.inf)
        for later, earlier in zip(*np.tril_indices(len(fingerprints), -1), strict=True):
            if levels[later].shape == levels[earlier].shape:
                pair = levels[later], levels[earlier]
                worst[later, earlier] = cv2.norm(*pair, cv2.NORM_INF)
                mean[later, earlier] = mean[earlier, later] = cv2.norm(*pair, cv2.NORM_L1)
        self.groups: list[int] = []
        for run, each in enumerate(fingerprints):
            limit = COPY_LEVELS if each.moves else TWIN_LEVELS
            twins = (first for first in dict.fromkeys(self.groups) if worst[run, first] <= limit)
            self.groups.append(next(twins, run))
        beside = np.abs(mean.argmin(axis=1) - np.arange(len(fingerprints))) == 1
        still = not any(each.moves for each in fingerprints)
        self.in_a_row = bool(still and len(fingerprints) >= LEAST_ROW and beside.mean() > 0.5)

    def basis(self, rate: float, needed: int) -> dict[str, Any]:
        """Return the fields of a `Basis`."""
        distinct = len(set(self.groups))
        return {
            "false_alarm_rate": rate,
            "calibrated": distinct >= needed and not self.in_a_row,
            "runs": len(self.groups),
            "runs_needed": needed,
            "distinct_runs": distinct,
            "in_a_row": self.in_a_row,
        }

    def worst_of_each(self, scores: Sequence[float]) -> list[float]:
        """Return the highest score of each group of runs."""
        worst: dict[int, float] = {}
        for group, score in zip(self.groups, scores, strict=True):
            worst[group] = max(score, worst.get(group, score))
        return list(worst.values())
