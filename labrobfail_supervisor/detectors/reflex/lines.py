"""Thin lines in a picture, which are told from edges by differing from both of their sides."""

import cv2
import numpy as np
from numpy.typing import NDArray

from labrobfail_supervisor.cameras.frames import Pixels
from labrobfail_supervisor.execution.pose import Array

SIDE_PX = 256

Levels = NDArray[np.float32]


def scaled(pixels: Pixels) -> Levels:
    resized = cv2.resize(pixels, (SIDE_PX, SIDE_PX), interpolation=cv2.INTER_AREA)
    return np.asarray(resized, np.float32)


def colours_at(picture: Levels, places_px: Array) -> Levels:
    """Sample a picture at rows x columns of x and y, measured from the picture's corner."""
    x_px, y_px = np.moveaxis(places_px - 0.5, -1, 0).astype(np.float32, order="C")
    found = cv2.remap(picture, x_px, y_px, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
    return np.asarray(found, np.float32)


def line_levels(from_left: Levels, from_right: Levels) -> Levels:
    """Return a line's contrast from the colour steps onto it. Those of an edge give none."""
    return np.sqrt(np.maximum(dot(from_left, from_right), 0))


def dot(first: Levels, second: Levels) -> Levels:
    return np.asarray(np.einsum("...k,...k", first, second))
