"""Growing and shrinking masks by whole pixels."""

import cv2
import numpy as np

from labrobfail_supervisor.detectors.bench_watch.colour import Mask

NEIGHBOURS = np.ones((3, 3), np.uint8)


def eroded(mask: Mask) -> Mask:
    """Return the mask without its edge, where colours mix."""
    return np.asarray(cv2.erode(mask.view(np.uint8), NEIGHBOURS).view(np.bool_))


def dilated(mask: Mask, by_px: int = 1) -> Mask:
    return np.asarray(cv2.dilate(mask.view(np.uint8), NEIGHBOURS, iterations=by_px).view(np.bool_))
