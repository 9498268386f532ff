"""Labelled runs to learn from: a generated data set's, or a lab's own."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from labrobfail_supervisor.core.correction_text import LONGEST_SENTENCE
from labrobfail_supervisor.core.errors import InputError
from labrobfail_supervisor.datagen.index import IndexEntry, read_data_set
from labrobfail_supervisor.files import read_document
from labrobfail_supervisor.protocol.steps import Protocol
from labrobfail_supervisor.recordings.labels import LABELS, Failure, existing, read_labels


@dataclass(frozen=True)
class LabelledRun:
    """A bag, or footage by view, and its label. Without `keyframes_s` they are evenly spaced."""

    source: Path | Mapping[str, Path]
    protocol: Protocol | None
    failure: Failure | None
    keyframes_s: tuple[float, ...] = ()
    actions: tuple[Mapping[str, str], ...] = ()


Group = tuple[LabelledRun, ...]
"""Twins, or a run that has none. A group is learnt from in one step, and never divided."""


def read_groups(sources: Sequence[Path]) -> list[Group]:
    """Read each source: a data set's folder, a labels file, or a folder with one."""
    groups: list[Group] = []
    for source in sources:
        labels = source / LABELS if source.is_dir() else source
        if not source.exists():
            raise InputError(f"{source} does not exist")
        groups += _labelled(labels) if labels.exists() else _generated(source)
    return groups


def _generated(folder: Path) -> list[Group]:
    pairs: dict[str, list[LabelledRun]] = {}
    for entry in read_data_set(folder)[1]:
        keyframes_s = tuple(key.time_s for key in entry.keyframes)
        bag, actions = existing(folder / entry.bag, folder), tuple(entry.actions)
        run = LabelledRun(bag, entry.protocol, _failure_of(entry), keyframes_s, actions)
        pairs.setdefault(min(entry.id, entry.twin or entry.id), []).append(run)
    return [tuple(runs) for runs in pairs.values()]


def _failure_of(entry: IndexEntry) -> Failure | None:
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
    groups: list[Group] = []
    for recording in read_labels(path):
        run, file = recording.run, recording.protocol
        footage = {"camera": run} if run else recording.views
        source = run if run and (run / "metadata.yaml").exists() else footage
        protocol = read_document(Protocol, file) if file else None
        groups.append((LabelledRun(source, protocol, recording.failure),))
    return groups
