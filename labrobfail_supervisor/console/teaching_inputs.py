"""What the journal has for a model to learn from, and to be tried on."""

import json
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from labrobfail_supervisor.core.errors import InputError
from labrobfail_supervisor.journal import run_history
from labrobfail_supervisor.journal.incident import Record
from labrobfail_supervisor.journal.labelling import labelled_clips
from labrobfail_supervisor.journal.run import RunRecord
from labrobfail_supervisor.journal.store import RECORDINGS, Journal
from labrobfail_supervisor.recordings.bag import camera_topic
from labrobfail_supervisor.recordings.storage.reader import BagReader

_IGNORED = "ignored"


@dataclass(frozen=True)
class Clip:
    """A labelled clip. `entry` is its part of a labels file, with absolute paths."""

    record: Record
    entry: dict[str, Any]

    @property
    def path(self) -> Path:
        return Path(self.entry["run"])

    @property
    def is_failure(self) -> bool:
        return self.entry["failure"] is not None


def ignored(journal: Journal) -> dict[str, list[tuple[float, ...]]]:
    stored = json.loads(journal.fact(_IGNORED) or "{}")
    return {camera: list(map(tuple, boxes)) for camera, boxes in stored.items() if boxes}


def set_ignored(journal: Journal, camera: str, boxes: Sequence[Sequence[float]]) -> None:
    journal.set_fact(_IGNORED, json.dumps({**ignored(journal), camera: boxes}))


def good_runs(journal: Journal) -> list[RunRecord]:
    return run_history.select(journal, "good = 1 AND recording != '' ORDER BY id")


def path_of(journal: Journal, record: RunRecord) -> Path:
    return journal.folder.resolve() / RECORDINGS / record.recording


def one_task(journal: Journal, runs: Sequence[RunRecord]) -> tuple[str, dict[str, str]]:
    """Return the runs' protocol, and the topic of each camera. Raises InputError if they differ."""
    if len(runs) < 2:
        raise InputError(f"record at least two runs and mark them as good; there are {len(runs)}")
    newest = runs[-1]
    topics = {name: camera_topic(view) for name, view in newest.run.views.items()}
    for each in runs:
        if each.run.protocol != newest.run.protocol:
            raise InputError(
                f"a model learns one task, but run {each.id} is of '{each.run.protocol}' and run "
                f"{newest.id} of '{newest.run.protocol}'; unmark the runs of one of them"
            )
        if missing := _missing(path_of(journal, each), topics):
            raise InputError(f"run {each.id} has no pictures from {missing[0]}; unmark it")
    return newest.run.protocol, topics


def recorded_runs(
    journal: Journal, protocol: str, topics: Mapping[str, str], most: int
) -> list[RunRecord]:
    """Return the newest recorded runs that are of that protocol, and have those cameras."""
    where = "recording != '' AND coalesce(json_extract(json, '$.protocol'), '') = ?"
    runs = run_history.select(journal, f"{where} ORDER BY id DESC LIMIT ?", protocol, most)
    return [each for each in runs if not _missing(path_of(journal, each), topics)]


def clips(journal: Journal, protocol: str, topics: Mapping[str, str]) -> list[Clip]:
    """Return the labelled clips that are of that protocol, and have those cameras."""
    found = []
    for record, entry in labelled_clips(journal):
        keys = entry.keys() & {"run", "protocol"}
        clip = Clip(record, entry | {k: str(journal.folder.resolve() / entry[k]) for k in keys})
        if record.incident.stakes.protocol == protocol and not _missing(clip.path, topics):
            found.append(clip)
    return found


def camera_flags(topics: Mapping[str, str]) -> Iterable[str]:
    return (f"--camera={name}={topic}" for name, topic in topics.items())


def _missing(bag: Path, topics: Mapping[str, str]) -> list[str]:
    try:
        has = BagReader(bag, lambda _: None).topics
    except (InputError, OSError):
        return list(topics)
    return [name for name, topic in topics.items() if f"/{topic}" not in has]
