"""Makes batches of stored examples: cut out, warped and recoloured, with each cell's target.

Only pictures are changed. Nothing of the novel splits' shapes or scenes is rendered for training.
"""

import cv2
import numpy as np
from numpy.typing import NDArray
from scipy.spatial.transform import Rotation

from labrobfail_supervisor.cameras.frames import Pixels
from labrobfail_supervisor.detectors.reflex.keypoints import SIZE, STRIDE
from labrobfail_supervisor.detectors.reflex.landmarks import Array, LandmarkKind
from labrobfail_supervisor.training.examples import Examples

NEGATIVES = 400
NEGATIVE_SHARE = 0.02
NEAR_CELLS = 1.0
_GREY = np.full((3, 3), 1 / 3)
_AROUND = np.mgrid[-1:2, -1:2].reshape(2, -1).T


def draw_negative(rng: np.random.Generator) -> Pixels:
    """Draw a picture with no landmarks: shapes with roughly the statistics of a photograph."""
    side = 2 * SIZE
    colourful = rng.uniform(0, 1) ** 2

    def colour() -> list[float]:
        return [*np.clip(rng.uniform(0, 255) + colourful * rng.normal(0, 70, 3), 0, 255)]

    picture = np.full((side, side, 3), colour(), np.uint8)
    for size in np.sort(side * rng.uniform(0.1, 0.8, int(2 ** rng.uniform(0, 8))) ** 2)[::-1]:
        centre, extent = rng.uniform(0, side, 2), size * rng.uniform(0.2, 1.5, 2)
        box = (tuple(centre), tuple(extent), float(rng.choice([0, rng.uniform(0, 180)])))
        if rng.random() < 0.5:
            cv2.ellipse(picture, box, colour(), -1)
        else:
            cv2.fillConvexPoly(picture, cv2.boxPoints(box).astype(np.int32), colour())
    shading = cv2.resize(rng.normal(1, 0.15, (3, 3)), (SIZE, SIZE))[..., None]
    small = cv2.resize(picture, (SIZE, SIZE), interpolation=cv2.INTER_AREA) * shading
    noisy = small + rng.normal(0, rng.uniform(0, 4), small.shape)
    return np.asarray(np.clip(noisy, 0, 255), np.uint8)


def read_jpeg(jpeg: bytes) -> Pixels:
    stored = cv2.imdecode(np.frombuffer(jpeg, np.uint8), cv2.IMREAD_COLOR)
    assert stored is not None
    return np.asarray(cv2.cvtColor(stored, cv2.COLOR_BGR2RGB), np.uint8)


class Recolouring:
    """Shades and recolours square pictures. It draws negatives in proportion to their `count`."""

    def __init__(self, count: int) -> None:
        rng = np.random.default_rng(0)
        self._negatives = [draw_negative(rng) for _ in range(min(NEGATIVES, count))]
        self._noise = rng.normal(0, 16, (2 * SIZE, 2 * SIZE, 3)).astype(np.int8)

    def negative(self, side: int, rng: np.random.Generator) -> Pixels:
        top, left = rng.integers(SIZE - side + 1, size=2)
        return self._negatives[rng.integers(len(self._negatives))][top:, left:][:side, :side]

    def recoloured(self, pixels: Pixels, rng: np.random.Generator) -> Pixels:
        side = len(pixels)
        if rng.random() < 0.4:
            shade, depth = self.negative(side, rng), rng.uniform(0.15, 0.7)
            shade = np.asarray(cv2.convertScaleAbs(shade, alpha=depth, beta=128 * (1 - depth)))
            pixels = np.asarray(cv2.multiply(pixels, shade, scale=1 / 128), np.uint8)
        hue = Rotation.from_rotvec(np.full(3, rng.uniform(-1.8, 1.8) * (rng.random() < 0.5)))
        mix = _GREY + np.exp(rng.normal(0.1, 0.35)) * (hue.as_matrix() - _GREY)
        gains = np.exp(rng.normal(0, 0.12) + rng.normal(0, 0.09, (3, 1)))
        mixed = cv2.transform(pixels, np.column_stack([gains * mix, rng.normal(0, 8, 3)]))
        top, left = rng.integers(SIZE, size=2)
        noise = self._noise[top:, left:][:side, :side]
        noisy = cv2.addWeighted(mixed, 1, noise, rng.uniform(0, 0.5) ** 2, 0, dtype=cv2.CV_8U)
        return np.asarray(noisy, np.uint8)


class Batcher:
    def __init__(self, examples: Examples) -> None:
        self._examples, self._recolouring = examples, Recolouring(len(examples.jpegs))

    def batch(
        self, rows: list[int], side: int, rng: np.random.Generator
    ) -> tuple[Pixels, NDArray[np.int64], NDArray[np.float32]]:
        """Return pictures, the cells near a landmark, and the x and y from each to its landmark.

        A cell is a row of picture, mark, row and column.
        """
        pictures, marks = [], []
        for number, row in enumerate(rows):
            pixels, found = self._cut(row, side, rng)
            if rng.random() < NEGATIVE_SHARE:
                pixels, found = self._recolouring.negative(side, rng), found[:0]
            pictures.append(self._recolouring.recoloured(pixels, rng))
            marks.append(np.column_stack([np.full(len(found), number), found]))
        return np.stack(pictures), *cell_targets(np.concatenate(marks), side // STRIDE)

    def _cut(self, row: int, side: int, rng: np.random.Generator) -> tuple[Pixels, Array]:
        pixels, marks = read_jpeg(self._examples.jpegs[row]), self._examples.marks[row]
        scale = SIZE / len(pixels) * np.exp(rng.normal(0, [0.09]) + rng.normal(0, 0.04, 2))
        turn = rng.normal(0, 0.06)
        linear = np.array([[np.cos(turn), -np.sin(turn)], [np.sin(turn), np.cos(turn)]]) * scale
        play = (1 - side / SIZE) / 2 + 0.04
        wanted = marks[rng.integers(len(marks)), 1:] if len(marks) else np.full(2, 0.5)
        middle = 0.5 + np.clip(wanted - 0.5 + rng.normal(0, 0.1, 2), -play, play)
        shift = side / 2 - linear @ (middle * len(pixels) + rng.uniform(-4, 4, 2))
        # OpenCV counts from the middle of the first pixel, and the marks from its corner.
        warp = np.column_stack([linear, shift + linear @ [0.5, 0.5] - 0.5])
        cut = cv2.warpAffine(
            pixels, warp, (side, side), borderValue=rng.uniform(0, 255, 3).tolist()
        )
        places = (marks[:, 1:] * len(pixels) @ linear.T + shift) / STRIDE
        return np.asarray(cut, np.uint8), np.column_stack([marks[:, 0], places])


def cell_targets(marks: Array, cells: int) -> tuple[NDArray[np.int64], NDArray[np.float32]]:
    """Return the cells near landmarks, and their offsets. Of two alike, the nearer wins."""
    places = np.repeat(marks[:, 2:], len(_AROUND), axis=0)
    near = (np.floor(marks[:, None, 2:]) + _AROUND).reshape(-1, 2)
    offsets = places - near - 0.5
    distances = np.hypot(*offsets.T)
    inside = ((near >= 0) & (near < cells) & (places >= 0) & (places < cells)).all(axis=1)
    order = np.argsort(distances)
    order = order[(inside & (distances < NEAR_CELLS))[order]]
    owners = np.repeat(marks[:, :2], len(_AROUND), axis=0)
    keys = np.column_stack([owners, near[:, ::-1]])[order].astype(np.int64)
    _, first = np.unique(
        keys @ [len(LandmarkKind) * cells**2, cells**2, cells, 1], return_index=True
    )
    return keys[first], offsets[order][first].astype(np.float32)
