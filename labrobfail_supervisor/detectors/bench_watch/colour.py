"""Compares pictures by colour, so that shadows and changes of light or exposure count for little.

In the logarithm of each channel, light adds much the same to all three, and a new thing does not.
"""

import cv2
import numpy as np
from numpy.typing import NDArray

from labrobfail_supervisor.cameras.frames import Pixels

Levels = NDArray[np.float32]
Mask = NDArray[np.bool_]

DARK = 8.0
"""Added before the logarithm, as the darkest levels are mostly noise."""
LEAST_TINT, SHADOW_TINT = 0.09, 0.22
"""The change of colour that counts, and what is added for each unit of brightness that changes."""
DEEPEST_SHADOW = 1.15
_LOGARITHMS = np.log(np.arange(256, dtype=np.float32) + DARK)
_TINT_AND_BRIGHTNESS = np.array(
    [[0.5**0.5, -(0.5**0.5), 0], [6**-0.5, 6**-0.5, -2 * 6**-0.5], [1 / 3] * 3], np.float32
)


def size_for(pixels: Pixels, longer_px: int) -> tuple[int, int]:
    height, width = pixels.shape[:2]
    scale = min(longer_px / max(height, width), 1.0)
    return max(round(width * scale), 1), max(round(height * scale), 1)


def levels_of(pixels: Pixels, size: tuple[int, int]) -> Levels:
    """Return two channels of tint and one of brightness, all logarithmic."""
    small = cv2.blur(cv2.resize(pixels, size, interpolation=cv2.INTER_AREA), (2, 2))
    return np.asarray(cv2.transform(cv2.LUT(small, _LOGARITHMS), _TINT_AND_BRIGHTNESS), np.float32)


def median_of(levels: Levels, where: Mask) -> Levels:
    """Return the median of each channel, from a sample of the pixels."""
    stride = max(len(where) // 32, 1)
    sample = levels[::stride, ::stride][where[::stride, ::stride]]
    return np.asarray(np.median(sample, axis=0) if len(sample) else np.zeros(3), np.float32)


def relit(levels: Levels, reference: Levels, where: Mask) -> Levels:
    """Return the levels as they would be in the reference's light."""
    return levels - median_of(levels - reference, where)


def excess(levels: Levels, reference: Levels) -> Levels:
    """Return how much each pixel differs, as a multiple of what a shadow could do."""
    first, second, brightness = cv2.split(
        cv2.absdiff(levels, np.broadcast_to(reference, levels.shape))
    )
    tint = cv2.magnitude(first, second) / (LEAST_TINT + SHADOW_TINT * brightness)
    return np.asarray(np.maximum(tint, brightness / DEEPEST_SHADOW), np.float32)
