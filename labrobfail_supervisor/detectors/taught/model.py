"""A taught model, and the folder in which it is stored."""

import typing
import zipfile
import zlib
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, fields, is_dataclass
from pathlib import Path
from typing import Any

import numpy as np

from labrobfail_supervisor.core.errors import InputError
from labrobfail_supervisor.detectors.taught.allowances import Allowances
from labrobfail_supervisor.detectors.taught.backbone import Backbone
from labrobfail_supervisor.detectors.taught.card import TaughtCard
from labrobfail_supervisor.detectors.taught.geometry.cell import CellGeometry
from labrobfail_supervisor.detectors.taught.memory_bank import MemoryBank
from labrobfail_supervisor.detectors.taught.named_failures import FailureExemplars
from labrobfail_supervisor.detectors.taught.pixels.judge import PixelJudge
from labrobfail_supervisor.detectors.taught.pixels.references import ReferencePictures, View
from labrobfail_supervisor.detectors.taught.task import Encoder, Task
from labrobfail_supervisor.files import atomic_file, read_document, write_atomically

CARD, REPORT = "model.json", "report.html"
_FORMAT_2_ARRAYS, _ARRAYS = "pictures.npz", "arrays-{}.npz"


@dataclass(frozen=True, eq=False)
class StillsModel:
    """A model of single pictures, by view. One of format 2 has no backbone and no banks."""

    card: TaughtCard
    pixel_judges: Mapping[str, PixelJudge]
    banks: Mapping[str, MemoryBank] = field(default_factory=dict)
    backbone: Backbone | None = None


@dataclass(frozen=True, eq=False)
class TaskModel:
    """A model of a task. `examples` has, for each view, a good run's JPEG at each state.

    It has a `geometry` only if its runs have joint states, and announce their steps, and
    `allowances` only if it was taught on false alarms.
    """

    card: TaughtCard
    task: Task
    encoders: Mapping[str, Encoder]
    examples: Mapping[str, list[bytes]]
    backbone: Backbone
    geometry: CellGeometry | None = None
    allowances: Allowances | None = None


Model = StillsModel | TaskModel


def is_taught_model(folder: Path) -> bool:
    return any(_array_files(folder))


def require_model_folder(folder: Path) -> None:
    """Refuse a folder that holds anything but an earlier model of this kind."""
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{folder} is a file, not a folder")
    if (folder / CARD).exists() and not is_taught_model(folder):
        raise InputError(f"{folder} holds another kind of model; give a new folder")


def save_model(folder: Path, model: Model) -> TaughtCard:
    """Write the model. An earlier one stays whole until the new card takes the place of its own."""
    assert model.backbone
    arrays: dict[str, Any] = {"backbone": np.frombuffer(model.backbone.graph, np.uint8)}
    if isinstance(model, TaskModel):
        for name in ("task", "encoders", "examples"):
            arrays |= _flatten(getattr(model, name), name)
        arrays |= _flatten(model.geometry, "geometry") if model.geometry else {}
        arrays |= _flatten(model.allowances, "allowances") if model.allowances else {}
    else:
        arrays |= _flatten(model.banks, "banks")
        for number, judge in enumerate(model.pixel_judges.values()):
            arrays |= {f"{number}.{key}": array for key, array in _reference_arrays(judge).items()}
    card = model.card.model_copy(update={"checksum": _checksum(arrays)})
    with atomic_file(path := folder / _ARRAYS.format(card.checksum)) as file:
        np.savez(file, **arrays)
    write_atomically(folder / CARD, card.model_dump_json(indent=1).encode() + b"\n")
    for earlier in set(_array_files(folder)) - {path}:
        earlier.unlink()
    return card


def read_card(folder: Path) -> TaughtCard:
    if not is_taught_model(folder):
        raise InputError(f"{folder} is not a model from `labrobfail teach`: it has no arrays")
    card = read_document(TaughtCard, folder / CARD)
    if card.format < 2:
        raise InputError(f"{folder / CARD} is of format 1, which no release wrote; teach again")
    return card


def load_model(folder: Path) -> Model:
    card = read_card(folder := folder.expanduser())
    path = folder / (_FORMAT_2_ARRAYS if card.format == 2 else _ARRAYS.format(card.checksum))
    try:
        with np.load(path) as file:
            arrays = dict(file)
    except (OSError, ValueError, EOFError, zlib.error, zipfile.BadZipFile) as error:
        raise InputError(f"{path} is missing or damaged; copy it again, or teach again") from error
    try:
        if card.checksum == _checksum(arrays):
            return _model(card, arrays)
    except KeyError:
        pass
    raise InputError(f"{path} does not belong with its {CARD}; teach again")


def _model(card: TaughtCard, arrays: Mapping[str, Any]) -> Model:
    def restored(name: str) -> Any:
        kind = typing.get_type_hints(TaskModel if card.ordered else StillsModel)[name]
        return _restore(kind, name, arrays, list(card.views))

    if card.ordered:
        backbone = Backbone(arrays["backbone"].tobytes())
        task, encoders, examples = map(restored, ("task", "encoders", "examples"))
        geometry = _restore(CellGeometry, "geometry", arrays, []) if card.placed_views else None
        allows = "allowances.radius" in arrays
        allowances = _restore(Allowances, "allowances", arrays, []) if allows else None
        return TaskModel(card, task, encoders, examples, backbone, geometry, allowances)
    judges = {
        name: _load_judge(card, view, arrays, f"{number}.")
        for number, (name, view) in enumerate(card.views.items())
    }
    if card.format == 2:
        return StillsModel(card, judges)
    return StillsModel(card, judges, restored("banks"), Backbone(arrays["backbone"].tobytes()))


def _flatten(value: Any, key: str) -> dict[str, Any]:
    """Name every array within dataclasses and tuples, and within mappings by view, by its path."""
    if isinstance(value, list):
        ends = np.cumsum([len(jpeg) for jpeg in value])
        return {f"{key}.jpegs": np.frombuffer(b"".join(value), np.uint8), f"{key}.ends": ends}
    if isinstance(value, Mapping):
        parts = {str(number): part for number, part in enumerate(value.values())}
    elif isinstance(value, tuple):
        parts = {"count": len(value)} | {str(number): part for number, part in enumerate(value)}
    elif is_dataclass(value):
        parts = {each.name: getattr(value, each.name) for each in fields(value)}
    else:
        return {key: np.asarray(value)}
    return {
        k: v for name, part in parts.items() for k, v in _flatten(part, f"{key}.{name}").items()
    }


def _restore(kind: Any, key: str, arrays: Mapping[str, Any], views: list[str]) -> Any:
    if kind == list[bytes]:
        return _jpegs(arrays, f"{key}.")
    if typing.get_origin(kind) is Mapping:
        part = typing.get_args(kind)[1]
        return {v: _restore(part, f"{key}.{n}", arrays, views) for n, v in enumerate(views)}
    if typing.get_origin(kind) is tuple:
        part, count = typing.get_args(kind)[0], int(arrays[f"{key}.count"])
        return tuple(_restore(part, f"{key}.{n}", arrays, views) for n in range(count))
    if isinstance(kind, type) and is_dataclass(kind):
        parts = typing.get_type_hints(kind).items()
        return kind(
            **{name: _restore(part, f"{key}.{name}", arrays, views) for name, part in parts}
        )
    return kind(arrays[key]) if kind in (bool, int, float, str) else arrays[key]


def _jpegs(arrays: Mapping[str, Any], prefix: str) -> list[bytes]:
    return [
        part.tobytes() for part in np.split(arrays[f"{prefix}jpegs"], arrays[f"{prefix}ends"][:-1])
    ]


def _reference_arrays(judge: PixelJudge) -> dict[str, Any]:
    references, exemplars = judge.references, judge.exemplars
    return {
        **{key[1:]: array for key, array in _flatten(list(references.jpegs), "").items()},
        **{key: getattr(references, key) for key in ("steps", "phases", "gists", "variation")},
        "signatures": exemplars.signatures,
        "numbers": exemplars.numbers,
    }


def _load_judge(card: TaughtCard, view: View, arrays: Mapping[str, Any], prefix: str) -> PixelJudge:
    parts = (arrays[prefix + key] for key in ("steps", "phases", "gists", "variation"))
    references = ReferencePictures(view, _jpegs(arrays, prefix), *parts)
    exemplars = FailureExemplars(arrays[f"{prefix}signatures"], arrays[f"{prefix}numbers"])
    return PixelJudge(references, card.threshold, card.allowance, exemplars, card.names)


def _array_files(folder: Path) -> Iterator[Path]:
    yield from folder.glob(_FORMAT_2_ARRAYS)
    yield from folder.glob(_ARRAYS.format("*"))


def _checksum(arrays: Mapping[str, Any]) -> int:
    checksum = 0
    for name in sorted(arrays):
        checksum = zlib.crc32(arrays[name].tobytes(), checksum)
    return checksum
