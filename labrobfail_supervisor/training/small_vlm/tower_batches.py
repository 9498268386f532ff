"""Makes the tower's batches: shots that are shifted and recoloured, with their facts."""

from collections.abc import Sequence

import cv2
import numpy as np
import torch
from torch import Tensor
from torch.utils.data import Dataset

from labrobfail_supervisor.cameras.frames import Pixels
from labrobfail_supervisor.detectors.vlm.close_ups import CloseUp
from labrobfail_supervisor.detectors.vlm.tiling import draw_strip
from labrobfail_supervisor.execution.pose import Array
from labrobfail_supervisor.serving.small.design import GRID, PROMPT_FORMAT, SIDE_PX
from labrobfail_supervisor.training.batches import Recolouring, cell_targets, read_jpeg
from labrobfail_supervisor.training.small_vlm import facts
from labrobfail_supervisor.training.small_vlm.episodes import Shot

BATCH = 48
INSPECTION_WEIGHT = 1.6
RECOLOURED_SHARE, FOREIGN_SHARE = 0.75, 0.02
SHIFT_PX = 5
_TILE_PX = SIDE_PX // 2


def draw_foreign(recolouring: Recolouring, rng: np.random.Generator) -> Pixels:
    """Draw a keyframe of views that show no simulated cell."""
    views = [recolouring.negative(SIDE_PX, rng) for _ in range(rng.integers(1, 4))]
    views = [
        np.asarray(cv2.GaussianBlur(v, (0, 0), rng.uniform(0.3, 1.5)), np.uint8) for v in views
    ]
    return draw_strip(views, [CloseUp()] * len(views), PROMPT_FORMAT)


def as_tensors(pictures: Sequence[Pixels], rows: Sequence[Array]) -> list[Tensor]:
    return [torch.from_numpy(np.stack(pictures)), torch.from_numpy(np.array(rows, np.float32))]


class TowerBatches(Dataset[list[Tensor]]):
    """Gives pictures, rows of facts, and `cell_targets`. A batch follows from its number alone."""

    def __init__(self, shots: Sequence[Shot]) -> None:
        self._shots, self._recolouring = shots, Recolouring(len(shots))
        self._bounds = np.cumsum([INSPECTION_WEIGHT if "aim" in s.facts else 1 for s in shots])

    def __getitem__(self, number: int) -> list[Tensor]:
        rng, pictures, rows, marks = np.random.default_rng(number), list[Pixels](), [], []
        for place in np.searchsorted(self._bounds, rng.uniform(0, self._bounds[-1], BATCH)):
            shot = self._shots[place]
            if rng.random() < FOREIGN_SHARE:
                pixels, known = draw_foreign(self._recolouring, rng), facts.chosen(foreign=True)
            else:
                (pixels, found), known = _shifted(shot, rng), shot.facts
                marks.append(np.column_stack([np.full(len(found), len(pictures)), found]))
            if rng.random() < RECOLOURED_SHARE:
                pixels = self._recolouring.recoloured(pixels, rng)
            pictures.append(pixels)
            rows.append(facts.as_row(known))
        cells = cell_targets(np.concatenate(marks) * [1, 1, GRID, GRID], GRID)
        return [*as_tensors(pictures, rows), *map(torch.from_numpy, cells)]


def _shifted(shot: Shot, rng: np.random.Generator) -> tuple[Pixels, Array]:
    """The fixed views' close-ups are moved a little, as the gripper might have been found."""
    pixels, marks = read_jpeg(shot.jpeg), shot.marks.copy()
    for tile in range(2):
        shift_px = rng.integers(-SHIFT_PX, SHIFT_PX + 1, 2)
        close_up = pixels[:_TILE_PX, tile * _TILE_PX :][:, :_TILE_PX]
        padded = cv2.copyMakeBorder(close_up, *[SHIFT_PX] * 4, cv2.BORDER_REPLICATE)  # type: ignore[call-overload]
        left, top = SHIFT_PX - shift_px
        close_up[:] = padded[top : top + _TILE_PX, left : left + _TILE_PX]
        marks[(shot.marks[:, 1:] // 0.5 == [tile, 0]).all(axis=1), 1:] += shift_px / SIDE_PX
    return pixels, marks
