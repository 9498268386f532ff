"""Pictures that are not of the bench, which teach the network to find nothing in them."""

import cv2
import numpy as np

from labrobfail_supervisor.cameras.frames import Pixels
from labrobfail_supervisor.detectors.reflex.keypoints import SIZE


def draw_negative(rng: np.random.Generator) -> Pixels:
    """Draw a picture with no landmarks: shapes with roughly the statistics of a photograph."""
    side = 2 * SIZE
    colourful = rng.uniform(0, 1) ** 2

    def colour() -> list[float]:
        return [*np.clip(rng.uniform(0, 255) + colourful * rng.normal(0, 70, 3), 0, 255)]

    picture = np.full((side, side, 3), colour(), np.uint8)
    for size in np.sort(side * rng.uniform(0.1, 0.8, int(2 ** rng.uniform(0, 8))) ** 2)[::-1]:
        centre, extent = rng.uniform(0, side, 2), size * rng.uniform(0.2, 1.5, 2)
        box = (tuple(centre), tuple(extent), float(rng.choice([0, rng.uniform(0, 180)])))
        if rng.random() < 0.5:
            cv2.ellipse(picture, box, colour(), -1)
        else:
            cv2.fillConvexPoly(picture, cv2.boxPoints(box).astype(np.int32), colour())
    shading = cv2.resize(rng.normal(1, 0.15, (3, 3)), (SIZE, SIZE))[..., None]
    small = cv2.resize(picture, (SIZE, SIZE), interpolation=cv2.INTER_AREA) * shading
    noisy = small + rng.normal(0, rng.uniform(0, 4), small.shape)
    return np.asarray(np.clip(noisy, 0, 255), np.uint8)
