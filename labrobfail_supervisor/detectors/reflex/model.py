"""The stored model: a folder with the network and a card that says what it knows."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import cv2
import numpy as np
import onnxruntime
from numpy.typing import NDArray

from labrobfail_supervisor.core.errors import InputError
from labrobfail_supervisor.core.frames import Pixels
from labrobfail_supervisor.core.protocol import Protocol
from labrobfail_supervisor.core.schema import Document
from labrobfail_supervisor.files import read_document

SHIPPED = Path(__file__).with_name("shipped")
CARD, NETWORK = "model.json", "network.onnx"
SIZE = 96
SKILLS = ("pick", "place", "pour")
POINTS = ("vessel_base", "vessel_rim", "tip", "pad", "receiver_rim")
OUTPUTS = ("shifts_m", "held", "toppled", "familiar", "points")

Range = tuple[float, float]


class Card(Document):
    """The ranges are those of training. The cell has one vessel to handle, and at most one
    receiver and one pad."""

    kind: Literal["reflex"] = "reflex"
    views: tuple[str, ...]
    vessel_diameter_m: Range
    receiver_diameter_m: Range
    training: dict[str, float] = {}
    validation: dict[str, float] = {}

    def knows(self, protocol: Protocol) -> bool:
        items = protocol.labware.values()
        if any(item.kind not in ("vessel", "pad") or item.form != "standard" for item in items):
            return False
        diameters_m = [item.diameter_m for item in items if item.kind == "vessel"]
        handled, receivers = (
            sum(low <= diameter_m <= high for diameter_m in diameters_m)
            for low, high in (self.vessel_diameter_m, self.receiver_diameter_m)
        )
        pads = len(items) - len(diameters_m)
        return handled == 1 and handled + receivers == len(diameters_m) <= 2 and pads <= 1


@dataclass(frozen=True)
class Reading:
    """Attributes:
    shifts_m: For each of `SKILLS`, the x and y by which the hand should move in its final pose.
    held, toppled: Probabilities.
    familiar: For each view, the probability that it shows what that camera showed in training.
    points: For each view and each of `POINTS`, x and y from -1 to 1.
    """

    shifts_m: NDArray[np.float32]
    held: float
    toppled: float
    familiar: NDArray[np.float32]
    points: NDArray[np.float32]


def shrink(pictures: Mapping[str, Pixels], views: tuple[str, ...]) -> Pixels:
    """The network's input, in training and in use."""
    size = (SIZE, SIZE)
    small = [cv2.resize(pictures[view], size, interpolation=cv2.INTER_AREA) for view in views]
    return np.asarray(small, np.uint8)


class ReflexModel:
    def __init__(self, folder: Path = SHIPPED) -> None:
        self.card = read_document(Card, folder / CARD)
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        try:
            self._session = onnxruntime.InferenceSession(
                str(folder.expanduser() / NETWORK), options, ["CPUExecutionProvider"]
            )
        except Exception as error:
            raise InputError(f"cannot load {folder / NETWORK}: {error}") from error

    def read(self, pictures: Mapping[str, Pixels]) -> Reading:
        feed = {"views": shrink(pictures, self.card.views)[None]}
        shifts_m, held, toppled, familiar, points = self._session.run(list(OUTPUTS), feed)
        return Reading(shifts_m[0], float(held[0]), float(toppled[0]), familiar[0], points[0])
