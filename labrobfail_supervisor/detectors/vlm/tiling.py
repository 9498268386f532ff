"""Draws keyframes for the VLM: all in one grid, or each as a strip of its views."""

import math
from collections.abc import Sequence

import cv2
import numpy as np

from labrobfail_supervisor.cameras.decoding import encode_jpeg
from labrobfail_supervisor.cameras.frames import FrameSet, Pixels
from labrobfail_supervisor.detectors.vlm.close_ups import CloseUp, find_close_ups
from labrobfail_supervisor.detectors.vlm.prompt_format import PromptFormat


def views_of(moments: Sequence[FrameSet]) -> list[str]:
    return list(dict.fromkeys(view for moment in moments for view in moment.frames))


def draw_grid(moments: Sequence[FrameSet], tile_px: int) -> Pixels:
    """Draw time down the rows, with its index, and views across. A missing view is black."""
    views = views_of(moments)
    grid = np.zeros((len(moments) * tile_px, len(views) * tile_px, 3), np.uint8)
    for row, moment in enumerate(moments):
        for column, view in enumerate(views):
            tile = grid[row * tile_px :, column * tile_px :][:tile_px, :tile_px]
            if view in moment.frames:
                fit_into(tile, moment.frames[view].pixels)
            _draw_index(tile, row)
    return grid


def fit_into(tile: Pixels, pixels: Pixels) -> None:
    """Draw a picture in the middle of a tile, scaled without distortion."""
    scale = min(tile.shape[0] / pixels.shape[0], tile.shape[1] / pixels.shape[1])
    height, width = (max(round(side * scale), 1) for side in pixels.shape[:2])
    top, left = (tile.shape[0] - height) // 2, (tile.shape[1] - width) // 2
    scaled = cv2.resize(pixels, (width, height), interpolation=cv2.INTER_AREA)
    tile[top : top + height, left : left + width] = scaled


def _draw_index(tile: Pixels, index: int) -> None:
    scale, thickness = len(tile) / 256, max(len(tile) // 128, 1)
    (width, height), _ = cv2.getTextSize(str(index), cv2.FONT_HERSHEY_SIMPLEX, scale, thickness)
    margin = max(height // 4, 2)
    label = np.zeros((height + 2 * margin, width + 2 * margin, 3), np.uint8)
    origin = (margin, height + margin)
    cv2.putText(
        label, str(index), origin, cv2.FONT_HERSHEY_SIMPLEX, scale, (255, 255, 0), thickness
    )
    tile[: label.shape[0], : label.shape[1]] = label


def strip_jpeg(moment: FrameSet, views: Sequence[str], prompt_format: PromptFormat) -> bytes:
    """Draw one keyframe, a missing view black. With no index drawn, a server can cache it."""
    pictures = [frame.pixels if (frame := moment.frames.get(view)) else None for view in views]
    close_ups = find_close_ups(views, pictures) if prompt_format.close_ups else []
    return encode_jpeg(draw_strip(pictures, close_ups, prompt_format))


def draw_strip(
    pictures: Sequence[Pixels | None], close_ups: Sequence[CloseUp], prompt_format: PromptFormat
) -> Pixels:
    """Draw the views. Close-ups go in a row beneath them, or in a square take most of the room."""
    side_px = prompt_format.tile_px
    cuts = [
        None if pixels is None else close_up.cut(pixels)
        for pixels, close_up in zip(pictures, close_ups, strict=False)
    ]
    if prompt_format.layout != "folded":
        return np.vstack([_side_by_side(row, side_px) for row in (pictures, cuts) if row])
    if not cuts:
        return _folded(pictures, side_px)
    columns = math.ceil(math.sqrt(len(cuts) + 1))
    return _folded([*cuts, _folded(pictures, side_px // columns)], side_px)


def alarm_jpeg(now: Pixels, good: Pixels | None, close_up: CloseUp, tile_px: int) -> bytes:
    """Draw a close-up of an alarm, and beside it the same of a good run, or else black."""
    cuts = [None if pixels is None else close_up.cut(pixels) for pixels in (now, good)]
    return encode_jpeg(_side_by_side(cuts, tile_px))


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
