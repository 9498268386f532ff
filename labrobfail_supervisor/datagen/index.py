"""Reads a data set's index, which needs no simulator."""

from pathlib import Path
from typing import Any

from pydantic import BaseModel, ConfigDict, ValidationError

from labrobfail_supervisor.core.errors import InputError
from labrobfail_supervisor.core.taxonomy import FailureType, Severity
from labrobfail_supervisor.core.verdict import Remedy
from labrobfail_supervisor.documents.schema import describe_errors
from labrobfail_supervisor.files import read_text
from labrobfail_supervisor.protocol.steps import Protocol

RECIPE, INDEX = "dataset.json", "index.jsonl"


class Key(BaseModel):
    time_s: float
    step: str


class IndexEntry(BaseModel):
    """A line of the index, which `docs/data.md` explains. Keys not listed here stay as JSON."""

    model_config = ConfigDict(extra="allow")

    id: str
    twin: str | None
    scenario: str
    bag: str
    grid: str
    seed: int
    fault: str
    frames: int
    duration_s: float
    keyframes: list[Key]
    actions: list[dict[str, Any]]
    failure: bool
    goal_met: bool
    type: FailureType | None
    severity: Severity | None
    onset_s: float | None
    onset_keyframe: int | None
    harm_s: float | None
    reason: str
    correction: Remedy | None
    advice: str
    perturbation: dict[str, Any] | None = None
    protocol: Protocol

    def keyframe_at(self, time_s: float) -> int:
        later = (n for n, key in enumerate(self.keyframes) if key.time_s >= time_s - 1e-6)
        return next(later, len(self.keyframes) - 1)


def read_index(folder: Path) -> list[IndexEntry]:
    if not (folder / RECIPE).is_file():
        raise InputError(
            f"{folder} is not a data set from `labrobfail generate`: it has no {RECIPE}"
        )
    if not (folder / INDEX).is_file():
        raise InputError(
            f"{folder} has no {INDEX}; run its `labrobfail generate` again to finish it"
        )
    entries = []
    for number, line in enumerate(read_text(folder / INDEX).split("\n"), 1):
        try:
            entries += [IndexEntry.model_validate_json(line)] if line.strip() else []
        except ValidationError as error:
            raise InputError(
                f"{folder / INDEX}, line {number}: {describe_errors(error):.300}"
            ) from error
    if not entries:
        raise InputError(f"{folder / INDEX} lists no episodes")
    return entries


def equal_lengths(entries: list[IndexEntry]) -> dict[str, tuple[int, int]]:
    """Return, for each episode, the frames and keyframes of the shorter twin."""
    by_id = {entry.id: entry for entry in entries}
    pairs = {entry.id: (entry, by_id.get(entry.twin or "", entry)) for entry in entries}
    return {
        name: (min(e.frames for e in pair), min(len(e.keyframes) for e in pair))
        for name, pair in pairs.items()
    }
