"""What a model of format 1 knows, and what its network reads off the pictures."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from labrobfail_supervisor.core.frames import Pixels
from labrobfail_supervisor.core.protocol import Protocol
from labrobfail_supervisor.detectors.reflex.model import Card

SIZE = 96
SKILLS = ("pick", "place", "pour")
OUTPUTS = ("shifts_m", "held", "toppled", "familiar")


def knows(card: Card, protocol: Protocol) -> bool:
    """The cell has one vessel to handle, and at most one receiver and one pad."""
    items = protocol.labware.values()
    if any(item.kind not in ("vessel", "pad") or item.form != "standard" for item in items):
        return False
    diameters_m = [item.diameter_m for item in items if item.kind == "vessel"]
    handled, receivers = (
        sum(low <= diameter_m <= high for diameter_m in diameters_m)
        for low, high in (card.vessel_diameter_m, card.receiver_diameter_m)
    )
    pads = len(items) - len(diameters_m)
    return handled == 1 and handled + receivers == len(diameters_m) <= 2 and pads <= 1


@dataclass(frozen=True)
class Reading:
    """Attributes:
    shifts_m: For each of `SKILLS`, the x and y by which the hand should move in its final pose.
    held, toppled: Probabilities.
    familiar: For each view, the probability that it shows what that camera showed in training.
    """

    shifts_m: NDArray[np.float32]
    held: float
    toppled: float
    familiar: NDArray[np.float32]


def read(network: Any, pictures: Sequence[Pixels]) -> Reading:
    small = [cv2.resize(pixels, (SIZE, SIZE), interpolation=cv2.INTER_AREA) for pixels in pictures]
    shifts_m, held, toppled, familiar = network.run(list(OUTPUTS), {"views": np.stack(small)[None]})
    return Reading(shifts_m[0], float(held[0]), float(toppled[0]), familiar[0])
