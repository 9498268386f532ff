"""Telling a depth image from a camera's picture, where no encoding says which it is."""

import re
from typing import Any

import numpy as np
from numpy.typing import NDArray

NEAREST_MM = 50


def looks_like_depth(samples: NDArray[Any]) -> bool:
    """Return whether it is 16-bit grey with holes of zeros. A shadow would fade out instead."""
    if samples.dtype != np.uint16 or np.ptp(some := samples[::4, ::4], 2).any():
        return False
    holes, near = np.mean(some == 0), np.mean((some > 0) & (some < NEAREST_MM))
    return bool(
        0.005 < holes < 0.9 and not near and not np.all(some % 16 == 0) and np.any(some % 257)
    )


def named_as_depth(name: str) -> bool:
    """Return whether a name means depth: `aligned_depth_to_color` does, `depth_camera` does not."""
    return bool(re.search(r"depth(?![-_ ]?(cam|sensor|ai))", name.lower()))
