"""One keyframe as one picture. It bears no index, so a server can reuse it in any place."""

import math
from collections.abc import Sequence

import cv2
import numpy as np

from labrobfail_supervisor.cameras.decoding import encode_jpeg
from labrobfail_supervisor.cameras.frames import FrameSet, Pixels
from labrobfail_supervisor.detectors.vlm.grid import fit_into
from labrobfail_supervisor.detectors.vlm.prompt_format import PromptFormat


def strip_jpeg(moment: FrameSet, views: Sequence[str], dialect: PromptFormat) -> bytes:
    """Draw one keyframe, a missing view black. With no index drawn, a server can cache it."""
    draw = _folded if dialect.layout == "folded" else _side_by_side
    frames = [moment.frames.get(view) for view in views]
    return encode_jpeg(draw([frame.pixels if frame else None for frame in frames], dialect.tile_px))


def _side_by_side(views: Sequence[Pixels | None], tile_px: int) -> Pixels:
    strip = np.zeros((tile_px, len(views) * tile_px, 3), np.uint8)
    for tile, pixels in zip(np.hsplit(strip, len(views)), views, strict=True):
        if pixels is not None:
            fit_into(tile, pixels)
    return strip


def _folded(views: Sequence[Pixels | None], side_px: int) -> Pixels:
    """Views are stretched to leave no pixel unused; of three, the last gets a row to itself."""
    square = np.zeros((side_px, side_px, 3), np.uint8)
    columns = math.ceil(math.sqrt(len(views)))
    rows = [views[first : first + columns] for first in range(0, len(views), columns)]
    for band, row in zip(np.array_split(square, len(rows)), rows, strict=True):
        for tile, pixels in zip(np.array_split(band, len(row), axis=1), row, strict=True):
            if pixels is not None:
                tile[:] = cv2.resize(pixels, tile.shape[1::-1], interpolation=cv2.INTER_AREA)
    return square
