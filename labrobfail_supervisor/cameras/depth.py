"""Telling a depth image from a camera's picture, where no encoding says which it is."""

import re
from typing import Any

import numpy as np
from numpy.typing import NDArray

NEAREST_MM = 50


def looks_like_depth(samples: NDArray[Any]) -> bool:
    """Depth is deep grey with zeros for holes and nothing close to them. Shadows fade out."""
    if samples.dtype != np.uint16 or np.ptp(some := samples[::4, ::4], 2).any():
        return False
    holes, near = np.mean(some == 0), np.mean((some > 0) & (some < NEAREST_MM))
    return bool(
        0.005 < holes < 0.9 and not near and not np.all(some % 16 == 0) and np.any(some % 257)
    )


def named_as_depth(name: str) -> bool:
    """True for `aligned_depth_to_color`, but not for `depth_camera`, which is a device."""
    return bool(re.search(r"depth(?![-_ ]?(cam|sensor|ai))", name.lower()))
