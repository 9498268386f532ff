"""Marking a place in a picture."""

import cv2
import numpy as np

from labrobfail_supervisor.cameras.frames import Pixels

SHOWN_PX = 640


def marked(pixels: Pixels, region: tuple[float, ...], longest_px: int = SHOWN_PX) -> Pixels:
    """Return a resized copy, with a box around the region that shows on any background."""
    scale = longest_px / max(pixels.shape[:2])
    how = cv2.INTER_AREA if scale < 1 else cv2.INTER_CUBIC
    size = [max(round(side * scale), 1) for side in pixels.shape[1::-1]]
    shown = np.asarray(cv2.resize(pixels, size, interpolation=how), np.uint8)
    if len(region) == 4:
        corners = np.nan_to_num(np.reshape(region, (2, 2))).clip(0, 1) * np.subtract(size, 1)
        start, end = corners.round().astype(int).tolist()
        cv2.rectangle(shown, start, end, (255, 255, 255), 7)
        cv2.rectangle(shown, start, end, (220, 30, 30), 3)
    return shown
