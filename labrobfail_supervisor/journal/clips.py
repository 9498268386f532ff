"""Clips on disk: writing them, reading them back, and keeping under the cap."""

import math
import shutil
from collections.abc import Sequence
from datetime import UTC, datetime
from pathlib import Path

from labrobfail_supervisor.core.errors import InputError
from labrobfail_supervisor.files import write_atomically
from labrobfail_supervisor.journal import history
from labrobfail_supervisor.journal.incident import ClipState, Record
from labrobfail_supervisor.journal.labelling import PROTOCOL, write_labels
from labrobfail_supervisor.journal.ring_buffer import BufferedMessage, BufferedPicture
from labrobfail_supervisor.journal.store import CLIPS, FILE, Journal
from labrobfail_supervisor.protocol.steps import Protocol
from labrobfail_supervisor.recordings.bag import BagWriter, camera_of, typestore
from labrobfail_supervisor.recordings.storage.reader import BagReader

MOST_SHOWN = 400
_EARLY = "-early"


def write_clip(
    journal: Journal,
    record: Record,
    messages: Sequence[BufferedMessage | BufferedPicture],
    protocol: Protocol | None,
    state: ClipState,
) -> None:
    """Write an incident's clip. It is whole on disk before it replaces the earlier one."""
    opened = datetime.fromtimestamp(record.incident.noticed_at, UTC)
    name = f"{opened:%Y%m%dT%H%M%SZ}-{record.id}" + _EARLY * (state is ClipState.EARLY)
    path = journal.folder / CLIPS / name
    shutil.rmtree(path, ignore_errors=True)
    with BagWriter(path) as bag:
        bag.mark_as_clip(record.id, round(messages[0].at * 1e9))
        for each in messages:
            bag.add(each.message, round(each.at * 1e9))
    if protocol:
        write_atomically(path / PROTOCOL, protocol.model_dump_json(exclude_unset=True).encode())
    size = sum(file.stat().st_size for file in path.iterdir())
    with journal.change() as db:
        newest = history.record(journal, record.id) or record
        moved = newest.incident.noticed_at != record.incident.noticed_at
        db.execute(
            """UPDATE incidents SET clip_state = ?, clip = ?, clip_at = ?, clip_bytes = ?
               WHERE id = ?""",
            (ClipState.WANTED if moved else state, name, messages[0].at, size, record.id),
        )
        write_labels(journal, only_if_of=record.id)
    if record.clip not in ("", name):
        shutil.rmtree(journal.folder / CLIPS / record.clip, ignore_errors=True)


def mark_final(journal: Journal, record: Record) -> None:
    """Mark the incident's clip as final, because no more pictures can be had."""
    state = ClipState.WHOLE if record.clip else ClipState.NONE
    journal.db.execute("UPDATE incidents SET clip_state = ? WHERE id = ?", (state, record.id))


def read_clip(path: Path) -> dict[str, list[tuple[float, bytes]]]:
    """Return, for each view, the time and the JPEG of each frame. A long bag is thinned out."""
    if not path.is_dir():
        raise InputError(f"the clip {path.name} is no longer on disk")
    bag, views = BagReader(path, lambda _: None), dict[str, list[tuple[float, bytes]]]()
    left = {name: it.messages for name, it in bag.topics.items() if name.startswith("/camera/")}
    for entry in bag.entries(set(left)):
        left[entry.topic] -= 1
        if left[entry.topic] % math.ceil(bag.topics[entry.topic].messages / MOST_SHOWN):
            continue
        message = typestore().deserialize_cdr(entry.data, bag.topics[entry.topic].type)
        jpeg = message.data.tobytes()  # type: ignore[attr-defined]
        views.setdefault(camera_of(entry.topic), []).append((entry.time_ns / 1e9, jpeg))
    return views


def remove_partial(journal: Journal) -> None:
    """Remove what a killed process left half done."""
    named = {row[0] for row in journal.db.execute("SELECT clip FROM incidents WHERE clip != ''")}
    for path in (journal.folder / CLIPS).iterdir():
        if path.name.startswith(".partial-") or (
            path.name.endswith(_EARLY) and path.name not in named
        ):
            shutil.rmtree(path, ignore_errors=True)


def used_bytes(journal: Journal) -> int:
    clips = journal.one("SELECT sum(clip_bytes) FROM incidents WHERE clip != ''")
    return int(clips) + sum(file.stat().st_size for file in journal.folder.glob(f"{FILE}*"))


def make_room(journal: Journal, cap_bytes: float) -> None:
    """Drop the oldest clips, labelled ones last; then the oldest pictures; never a record."""
    if used_bytes(journal) <= cap_bytes:
        return
    _compact(journal)
    excess = used_bytes(journal) - cap_bytes
    for number, name, size in journal.db.execute(
        """SELECT id, clip, clip_bytes FROM incidents WHERE clip != '' AND clip_state = 'whole'
           ORDER BY judgement IS NOT NULL, id"""
    ).fetchall():
        if excess <= 0:
            return
        # Files first: on a full disk, that is what lets the journal be written at all.
        shutil.rmtree(journal.folder / CLIPS / name, ignore_errors=True)
        with journal.change() as db:
            db.execute(
                "UPDATE incidents SET clip_state = 'dropped', clip = '' WHERE id = ?", (number,)
            )
            write_labels(journal, only_if_of=number)
        excess -= size
    if excess > 0:
        journal.db.execute(
            """DELETE FROM pictures WHERE incident IN (SELECT incident FROM (
                 SELECT incident, sum(length(jpeg)) OVER (ORDER BY incident) - length(jpeg) AS freed
                 FROM pictures JOIN incidents ON id = incident WHERE ended_at IS NOT NULL
               ) WHERE freed < ?)""",
            (excess,),
        )
        _compact(journal)


def _compact(journal: Journal) -> None:
    journal.db.executescript("PRAGMA incremental_vacuum; PRAGMA wal_checkpoint(TRUNCATE);")
