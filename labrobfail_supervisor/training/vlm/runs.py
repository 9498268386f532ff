"""Labelled runs to learn from: a generated data set's, or a lab's own."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from pydantic import Field, model_validator

from labrobfail_supervisor.core.errors import InputError
from labrobfail_supervisor.core.protocol import Protocol
from labrobfail_supervisor.core.schema import Document, Section
from labrobfail_supervisor.core.taxonomy import FailureType, Severity
from labrobfail_supervisor.core.wording import CALL_A_PERSON
from labrobfail_supervisor.detectors.vlm.reply import LONGEST_SENTENCE
from labrobfail_supervisor.files import read_document
from labrobfail_supervisor.loop.generation.index import Entry, read_data_set

LABELS = "labels.yaml"


class Failure(Section):
    """Times count from the recording's start. `harm_s` is when it was too late to correct."""

    type: FailureType
    severity: Severity
    onset_s: float = Field(default=0.0, ge=0)
    harm_s: float | None = Field(default=None, ge=0)
    correction: str = Field(default=CALL_A_PERSON, max_length=LONGEST_SENTENCE)


class Recording(Section):
    """`failure` must be given even for a good run, so that none is taken for good by mistake."""

    run: Path | None = None
    views: dict[str, Path] = Field(default={}, max_length=6)
    protocol: Path | None = None
    failure: Failure | None

    @model_validator(mode="after")
    def _one_source(self) -> Self:
        if bool(self.run) == bool(self.views):
            raise ValueError("give either 'run' or 'views'")
        return self


class Labels(Document):
    recordings: tuple[Recording, ...] = Field(min_length=1)


@dataclass(frozen=True)
class Run:
    """`source` is a bag, or footage by view. Without `keyframes_s` they come at a steady rate."""

    source: Path | Mapping[str, Path]
    protocol: Protocol | None
    failure: Failure | None
    keyframes_s: tuple[float, ...] = ()
    actions: tuple[Mapping[str, str], ...] = ()


Group = tuple[Run, ...]
"""Twins, or a run that has none. A group is learnt from in one step, and never divided."""


def read_groups(sources: Sequence[Path]) -> list[Group]:
    """Each source is a data set's folder, a labels file, or a folder with one."""
    groups: list[Group] = []
    for source in sources:
        labels = source / LABELS if source.is_dir() else source
        if not source.exists():
            raise InputError(f"{source} does not exist")
        groups += _labelled(labels) if labels.exists() else _generated(source)
    return groups


def _generated(folder: Path) -> list[Group]:
    pairs: dict[str, list[Run]] = {}
    for entry in read_data_set(folder)[1]:
        keyframes_s = tuple(key.time_s for key in entry.keyframes)
        bag, actions = _existing(folder / entry.bag, folder), tuple(entry.actions)
        run = Run(bag, entry.protocol, _failure_of(entry), keyframes_s, actions)
        pairs.setdefault(min(entry.id, entry.twin or entry.id), []).append(run)
    return [tuple(runs) for runs in pairs.values()]


def _failure_of(entry: Entry) -> Failure | None:
    if entry.type is None or entry.severity is None:
        return None
    return Failure(
        type=entry.type,
        severity=entry.severity,
        onset_s=entry.onset_s or 0.0,
        harm_s=entry.harm_s,
        correction=entry.advice[:LONGEST_SENTENCE],
    )


def _labelled(path: Path) -> list[Group]:
    def beside(other: Path) -> Path:
        return _existing(path.parent / other.expanduser(), path)

    groups: list[Group] = []
    for recording in read_document(Labels, path).recordings:
        views = {"camera": recording.run} if recording.run else recording.views
        footage = {view: beside(file) for view, file in views.items()}
        is_bag = recording.run and (footage["camera"] / "metadata.yaml").exists()
        file = recording.protocol
        protocol = read_document(Protocol, beside(file)) if file else None
        groups.append((Run(footage["camera"] if is_bag else footage, protocol, recording.failure),))
    return groups


def _existing(path: Path, named_by: Path) -> Path:
    if not path.exists():
        raise InputError(f"{path} does not exist, but {named_by} names it")
    return path
