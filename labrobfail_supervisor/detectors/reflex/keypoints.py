"""The network's input and output: pictures in, and the landmarks that it finds in them out."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import cv2
import numpy as np
from numpy.typing import NDArray

from labrobfail_supervisor.cameras.frames import Pixels
from labrobfail_supervisor.detectors.reflex.landmarks import Array, LandmarkKind

SIZE, STRIDE = 192, 8
"""The side of a picture, and of a cell of the output, in pixels."""
LEAST_LOGIT = -1.0
MOST_VOTES = 400
SAME_POINT_PX = 3.5


@dataclass(frozen=True)
class Keypoints:
    """A row for each point found. `place` is x and y from 0 to 1, and `spread` its likely error."""

    view: NDArray[np.intp]
    mark: NDArray[np.intp]
    place: Array
    spread: Array
    chance: Array

    def __getitem__(self, rows: NDArray[np.bool_]) -> Self:
        return type(self)(*(column[rows] for column in vars(self).values()))

    def __add__(self, more: Self) -> Self:
        columns = zip(vars(self).values(), vars(more).values(), strict=True)
        return type(self)(*map(np.concatenate, columns))

    def best_chance(self, mark: LandmarkKind, view: int) -> float:
        """Return the best chance of the mark in that view, or with -1 in any."""
        rows = (self.mark == mark) & ((self.view == view) | (view < 0))
        return float(self.chance[rows].max(initial=0.0))


def shrink(pictures: Sequence[Pixels]) -> Pixels:
    def resized(pixels: Pixels) -> Pixels:
        # Halving averages, as INTER_AREA does, which takes many times as long at other ratios.
        while min(pixels.shape[:2]) >= 2 * SIZE:
            pixels = np.asarray(cv2.resize(pixels, None, fx=0.5, fy=0.5), np.uint8)
        return np.asarray(cv2.resize(pixels, (SIZE, SIZE)), np.uint8)

    return np.stack([resized(pixels) for pixels in pictures])


def decode(cells: NDArray[np.float32]) -> Keypoints:
    """Return the keypoints in the network's output: views x 4 x marks x rows x columns.

    Each cell gives, for each mark, the logit that one is near, the x and y from the cell's middle
    to it, and the logarithm of their likely error, in cells. Votes that agree are one point.
    """
    logits = cells[:, 0].ravel()
    voters = np.flatnonzero(logits > LEAST_LOGIT)
    voters = voters[np.argsort(-logits[voters])[:MOST_VOTES]]
    view, mark, row, column = np.unravel_index(voters, cells[:, 0].shape)
    logit, right, down, log_error = cells[view, :, mark, row, column].astype(np.float64).T
    votes = (column + 0.5 + right + 1j * (row + 0.5 + down)) * STRIDE
    chance, error = 1 / (1 + np.exp(-logit)), np.exp(log_error) * STRIDE
    # Different views and marks are put far apart, so that distance alone tells who agrees.
    apart = (votes + 10 * SIZE * (view * len(LandmarkKind) + mark)).astype(np.complex64)
    agree = np.abs(apart[:, None] - apart) < np.maximum(SAME_POINT_PX, 3 * error)[:, None]
    weight = chance / error**2
    first = np.flatnonzero((agree * weight).max(axis=1, initial=0.0) <= weight)
    shares = agree[first] * weight
    place = shares @ votes / shares.sum(axis=1) / SIZE
    best = (agree[first] * chance).max(axis=1, initial=0.0)
    places = np.column_stack([place.real, place.imag])
    return Keypoints(view[first], mark[first], places, error[first] / SIZE, best)
