"""Compares pictures by colour, so that shadows and changes of light or exposure count for little.

A shadow changes a pixel's brightness, and its shares of red, green and blue only as far as the
lamp is warmer or cooler than the rest of the light. A new thing changes those shares.
"""

import cv2
import numpy as np
from numpy.typing import NDArray

from labrobfail_supervisor.cameras.frames import Pixels

Levels = NDArray[np.float32]
"""A picture's red, green and blue, from `DARK` up."""
Mask = NDArray[np.bool_]

DARK = 4.0
LEAST_TINT, NOISE_LEVELS = 0.075, 3.0
SHADOW_WARMTH, SHADOW_GREEN = 0.42, 0.22
"""How far a shadow may move the tint each way, for each unit of log brightness that it takes."""
DEEPEST_SHADOW, GLARE_SHADOW = 1.45, 0.7
UNDER_GLARE, CLIPPED, CLIPPED_PLAY = 2.0, 245.0, 1.7
_WARMTH_GREEN_BRIGHTNESS = np.array(
    [[0.5**0.5, 0, -(0.5**0.5)], [-(6**-0.5), 2 * 6**-0.5, -(6**-0.5)], [1 / 3] * 3], np.float32
)


def size_for(pixels: Pixels, longer_px: int) -> tuple[int, int]:
    height, width = pixels.shape[:2]
    scale = min(longer_px / max(height, width), 1.0)
    return max(round(width * scale), 1), max(round(height * scale), 1)


def levels_of(pixels: Pixels, size: tuple[int, int]) -> Levels:
    small = cv2.resize(pixels, size, interpolation=cv2.INTER_AREA).astype(np.float32)
    return np.asarray(cv2.GaussianBlur(small, (3, 3), 0.6) + DARK, np.float32)


def median_of(levels: Levels, where: Mask) -> Levels:
    """Return the median of each channel, from a sample of the pixels."""
    stride = max(len(where) // 32, 1)
    sample = levels[::stride, ::stride][where[::stride, ::stride]]
    return np.asarray(np.median(sample, axis=0) if len(sample) else np.ones(3), np.float32)


def relit(levels: Levels, reference: Levels, where: Mask) -> Levels:
    """Return the levels as they would be in the reference's light."""
    return levels / median_of(levels / reference, where)


def excess(levels: Levels, reference: Levels) -> Levels:
    """Return how much each pixel differs, as a multiple of what a shadow could do.

    `reference` is a picture, or one colour.
    """
    warmth, green, brightness = cv2.split(cv2.transform(levels, _WARMTH_GREEN_BRIGHTNESS))
    usual_warmth, usual_green, usual = np.moveaxis(reference @ _WARMTH_GREEN_BRIGHTNESS.T, -1, 0)
    shade = np.abs(np.log(brightness / usual))
    noise = LEAST_TINT + NOISE_LEVELS / np.minimum(brightness, usual)
    warmer = (warmth / brightness - usual_warmth / usual) / (noise + SHADOW_WARMTH * shade)
    greener = (green / brightness - usual_green / usual) / (noise + SHADOW_GREEN * shade)
    return np.asarray(
        np.maximum(cv2.magnitude(warmer, greener), shade / DEEPEST_SHADOW), np.float32
    )


def change(levels: Levels, reference: Levels, bench: Levels) -> Levels:
    """Return the `excess` over a picture, allowing for glare and for channels that are clipped.

    Under glare a shadow takes away some of the colour of the `bench`, and leaves the white.
    """
    found = excess(levels, reference)
    rows, columns = np.nonzero(found > 1)
    if len(rows):
        now, before = levels[rows, columns][None], reference[rows, columns][None]
        gaps = np.sign((now - before).sum(axis=2, keepdims=True)) * (now - before)
        shade = np.abs(np.log(now.sum(axis=2) / before.sum(axis=2)))
        scaled = gaps * bench.sum() / (gaps.sum(axis=2, keepdims=True) + 1e-3)
        as_shadow = np.maximum(excess(scaled.clip(1e-3), bench) / UNDER_GLARE, shade / GLARE_SHADOW)
        clipped = np.where(np.maximum(now, before).max(axis=2) > CLIPPED, CLIPPED_PLAY, 1.0)
        found[rows, columns] = np.minimum(found[rows, columns] / clipped, as_shadow)[0]
    return found
