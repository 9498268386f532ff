"""The stored model: a folder with the good pictures and a card."""

import zipfile
import zlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Literal

import numpy as np
from pydantic import Field

from labrobfail_supervisor.core.errors import InputError
from labrobfail_supervisor.core.views import LONE_VIEW
from labrobfail_supervisor.detectors.calibration import Basis
from labrobfail_supervisor.detectors.taught.album import Album, View
from labrobfail_supervisor.detectors.taught.examiner import Examiner
from labrobfail_supervisor.detectors.taught.format1.comparison import HEIGHT, WIDTH
from labrobfail_supervisor.detectors.taught.format1.examiner import Format1Examiner
from labrobfail_supervisor.detectors.taught.naming import Name, Precedents
from labrobfail_supervisor.files import atomic_file, read_document, write_atomically

CARD, PICTURES = "model.json", "pictures.npz"


class Card(Basis):
    """`lone_runs` are unlike all the others. `checksum` ties the card to its pictures."""

    NEWEST_FORMAT = 2
    kind: Literal["taught"] = "taught"
    threshold: float = Field(gt=0)
    allowance: float = Field(default=1.0, ge=1)
    lone_runs: int
    pictures: int
    steps: tuple[str, ...] = ()
    views: dict[str, View] = {}
    names: tuple[Name, ...] = ()
    checksum: int = 0


def require_room(folder: Path) -> None:
    """Before the work is done. Only an earlier model of this kind is written over."""
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{folder} is a file, not a folder")
    if (folder / CARD).exists() and not (folder / PICTURES).exists():
        raise InputError(f"{folder} holds another kind of model; give a new folder")


def save_model(folder: Path, card: Card, examiners: Mapping[str, Examiner]) -> None:
    arrays: dict[str, Any] = {}
    for number, view in enumerate(card.views):
        album, precedents = examiners[view].album, examiners[view].precedents
        parts = {
            "jpegs": np.frombuffer(b"".join(album.jpegs), np.uint8),
            "ends": np.cumsum([len(jpeg) for jpeg in album.jpegs]),
            "steps": album.steps,
            "phases": album.phases,
            "gists": album.gists,
            "variation": album.variation,
            "signatures": precedents.signatures,
            "numbers": precedents.numbers,
        }
        arrays |= {f"{number}.{name}": array for name, array in parts.items()}
    stored = card.model_copy(update={"checksum": _checksum(arrays)})
    with atomic_file(folder / PICTURES) as file:
        np.savez(file, **arrays)
    write_atomically(folder / CARD, stored.model_dump_json(indent=1).encode() + b"\n")


def load_model(folder: Path) -> tuple[Card, Mapping[str, Examiner | Format1Examiner]]:
    folder = folder.expanduser()
    if not (folder / PICTURES).is_file():
        raise InputError(f"{folder} is not a model from `labrobfail teach`: it has no {PICTURES}")
    card = read_document(Card, folder / CARD)
    try:
        with np.load(folder / PICTURES) as file:
            arrays = dict(file)
    except (OSError, ValueError, EOFError, zlib.error, zipfile.BadZipFile) as error:
        raise InputError(f"{folder / PICTURES} is damaged; teach again") from error
    if card.format == 1 and np.shape(arrays.get("thumbnails", ())) == (
        card.pictures,
        HEIGHT,
        WIDTH,
        3,
    ):
        return card, {LONE_VIEW: Format1Examiner(arrays["thumbnails"], card.threshold)}
    if card.checksum != _checksum(arrays) or f"{len(card.views) - 1}.jpegs" not in arrays:
        raise InputError(f"{folder / PICTURES} does not belong with its {CARD}; teach again")
    return card, {
        name: _examiner(card, view, arrays, f"{number}.")
        for number, (name, view) in enumerate(card.views.items())
    }


def _examiner(card: Card, view: View, arrays: Mapping[str, Any], prefix: str) -> Examiner:
    part = {name.removeprefix(prefix): array for name, array in arrays.items()}
    jpegs = [piece.tobytes() for piece in np.split(part["jpegs"], part["ends"][:-1])]
    album = Album(view, jpegs, part["steps"], part["phases"], part["gists"], part["variation"])
    precedents = Precedents(part["signatures"], part["numbers"])
    return Examiner(album, card.threshold, card.allowance, precedents, card.names)


def _checksum(arrays: Mapping[str, Any]) -> int:
    checksum = 0
    for name in sorted(arrays):
        checksum = zlib.crc32(arrays[name].tobytes(), checksum)
    return checksum
