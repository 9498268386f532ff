"""The stored model: a folder with the network and a card that says how it was made."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, ClassVar, Literal

import onnxruntime

from labrobfail_supervisor.core.errors import InputError
from labrobfail_supervisor.core.frames import Pixels
from labrobfail_supervisor.core.mounts import CAMERAS
from labrobfail_supervisor.core.schema import Document
from labrobfail_supervisor.detectors.reflex.sightings import Sightings, decode, shrink

SHIPPED = Path(__file__).with_name("shipped")
CARD, NETWORK = "model.json", "network.onnx"

Range = tuple[float, float]


class Card(Document):
    """The two ranges belong to format 1, and say which vessels such a model knows."""

    NEWEST_FORMAT: ClassVar[int] = 2
    kind: Literal["reflex"] = "reflex"
    views: tuple[str, ...]
    vessel_diameter_m: Range = (0.0, 0.0)
    receiver_diameter_m: Range = (0.0, 0.0)
    training: dict[str, float] = {}
    validation: dict[str, float] = {}


def open_network(source: Path | bytes, threads: int = 1) -> Any:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.inter_op_num_threads = threads, 1
    # Otherwise its threads spin on from one frame to the next.
    options.add_session_config_entry("session.force_spinning_stop", "1")
    given = source if isinstance(source, bytes) else str(source.expanduser())
    try:
        return onnxruntime.InferenceSession(given, options, ["CPUExecutionProvider"])
    except Exception as error:
        raise InputError(f"cannot load {source!s:.300}: {error}") from error


class Finder:
    """A network of format 2."""

    def __init__(self, network: Path | bytes) -> None:
        self._network, self._session = network, open_network(network)

    def use_threads(self, threads: int) -> None:
        self._session = open_network(self._network, threads)

    def find(self, pictures: Mapping[str, Pixels]) -> Sightings:
        [cells] = self._session.run(None, {"views": shrink([pictures[view] for view in CAMERAS])})
        return decode(cells)
