"""The stored model: a folder with the network and a card that says how it was made."""

import zlib
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, ClassVar, Literal

import numpy as np
from pydantic import model_validator

from labrobfail_supervisor.cameras.frames import Pixels
from labrobfail_supervisor.cameras.sim_mounts import CAMERAS
from labrobfail_supervisor.detectors.network import open_network
from labrobfail_supervisor.detectors.reflex.keypoints import Keypoints, decode, shrink
from labrobfail_supervisor.documents.schema import Document
from labrobfail_supervisor.files import read_document, read_text, write_atomically

SHIPPED = Path(__file__).with_name("shipped")
CARD, NETWORK = "model.json", "network.onnx"
BATCH = len(CAMERAS)


class ReflexCard(Document):
    NEWEST_FORMAT: ClassVar[int] = 2
    kind: Literal["reflex"] = "reflex"
    views: tuple[str, ...]
    training: dict[str, float] = {}
    validation: dict[str, float] = {}

    @model_validator(mode="before")
    @classmethod
    def _not_format_1(cls, data: Any) -> Any:
        if isinstance(data, dict) and data.get("format", 1) == 1:
            raise ValueError(
                "a reflex model of format 1 cannot be read; use the shipped model by naming none, "
                "or run `labrobfail train` again"
            )
        return data


class KeypointNetwork:
    """Runs the network on the views."""

    def __init__(self, network: Path | bytes) -> None:
        self._network, self._session = network, open_network(network)

    def use_threads(self, threads: int) -> None:
        self._session = open_network(self._network, threads)

    def find(self, pictures: Sequence[Pixels | None]) -> Keypoints:
        """Return the keypoints of the views, which are numbered as given. None shows nothing."""
        views = [view for view, pixels in enumerate(pictures) if pixels is not None]
        shrunk = shrink([pixels for pixels in pictures if pixels is not None])
        # The network takes a fixed number of pictures at a time.
        batches = np.resize(shrunk, (-(-len(views) // BATCH), BATCH, *shrunk.shape[1:]))
        cells = [self._session.run(None, {"views": batch})[0] for batch in batches]
        seen = decode((cells[0] if len(cells) == 1 else np.concatenate(cells))[: len(views)])
        return replace(seen, view=np.array(views)[seen.view])


def load_model(folder: Path) -> KeypointNetwork:
    read_document(ReflexCard, folder / CARD)
    staged = _staged_network(folder, read_text(folder / CARD))
    return KeypointNetwork(staged if staged.exists() else folder / NETWORK)


def save_model(folder: Path, card: ReflexCard, network: bytes) -> None:
    """Write the model. An earlier one stays whole until the new card takes the place of its own."""
    text = card.model_dump_json(indent=1) + "\n"
    write_atomically(staged := _staged_network(folder, text), network)
    write_atomically(folder / CARD, text.encode())
    staged.replace(folder / NETWORK)
    for abandoned in folder.glob("network-*.staged"):
        abandoned.unlink()


def _staged_network(folder: Path, card_text: str) -> Path:
    """Where the network of that card is kept until the card has been written."""
    return folder.expanduser() / f"network-{zlib.crc32(card_text.encode())}.staged"
