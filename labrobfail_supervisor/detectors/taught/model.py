"""The stored model: a folder with the good pictures and a card."""

import io
import zipfile
from pathlib import Path
from typing import Literal

import numpy as np
from pydantic import Field

from labrobfail_supervisor.core.errors import InputError
from labrobfail_supervisor.core.schema import Document
from labrobfail_supervisor.detectors.taught.comparison import HEIGHT, WIDTH, Album
from labrobfail_supervisor.files import read_document, write_atomically

CARD, PICTURES = "model.json", "pictures.npz"


class Card(Document):
    """To be `calibrated` takes `runs_needed` runs, none of them unlike all the others."""

    kind: Literal["taught"] = "taught"
    threshold: float = Field(gt=0)
    false_alarm_rate: float
    calibrated: bool
    runs: int
    runs_needed: int
    lone_runs: int
    pictures: int


def save_model(folder: Path, card: Card, album: Album) -> None:
    packed = io.BytesIO()
    np.savez_compressed(packed, thumbnails=album.thumbnails)
    write_atomically(folder / PICTURES, packed.getvalue())
    write_atomically(folder / CARD, card.model_dump_json(indent=1).encode() + b"\n")


def load_model(folder: Path) -> tuple[Card, Album]:
    folder = folder.expanduser()
    if not (folder / PICTURES).is_file():
        raise InputError(f"{folder} is not a model from `labrobfail teach`: it has no {PICTURES}")
    card = read_document(Card, folder / CARD)
    try:
        with np.load(folder / PICTURES) as file:
            thumbnails = file["thumbnails"]
    except (OSError, ValueError, KeyError, EOFError, zipfile.BadZipFile) as error:
        raise InputError(f"{folder / PICTURES} is damaged; teach again") from error
    if thumbnails.shape != (card.pictures, HEIGHT, WIDTH, 3):
        raise InputError(f"{folder / PICTURES} does not belong with its {CARD}; teach again")
    return card, Album(thumbnails)
