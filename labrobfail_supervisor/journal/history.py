"""Reading the journal."""

from collections.abc import Callable, Iterator
from datetime import datetime
from sqlite3 import Row
from typing import Any, Literal, Protocol, TypeVar

from pydantic import BaseModel, ConfigDict, Field

from labrobfail_supervisor.core.signals import Mode
from labrobfail_supervisor.core.taxonomy import FailureType, Severity
from labrobfail_supervisor.journal.incident import (
    ClipState,
    Incident,
    IncidentKind,
    Note,
    OperatorLabel,
    Record,
)
from labrobfail_supervisor.journal.search_words import number_sought, words_sought
from labrobfail_supervisor.journal.store import Journal

LARGEST_ID = 2**62
MINOR_SHOWN_S = 3600.0
_PAGE = 500
_RECORDS = """SELECT id, acknowledged_at, acknowledged_by, clip_state, clip, clip_at, run,
  (SELECT json FROM bodies WHERE incident = id) AS body,
  (SELECT json FROM labels WHERE incident = id) AS label,
  EXISTS (SELECT 1 FROM pictures WHERE incident = id) AS has_picture FROM incidents"""
MENTIONS = """(instr(words, ?)
  OR +id IN (SELECT coalesce(incident, (SELECT incident FROM stops WHERE stop_id = notes.stop_id))
    FROM notes WHERE instr(words, ?))
  OR +run IN (SELECT id FROM runs WHERE instr(words, ?)))"""
"""Whether an incident, its timeline or its run has a word."""


class Filters(BaseModel):
    """What any search takes.

    A time without a zone is local. Each word of `text` must be there, in any letter case.
    """

    model_config = ConfigDict(extra="forbid")

    since: datetime | None = None
    until: datetime | None = None
    mode: Mode | None = None
    run_id: str = Field(default="", max_length=200)
    text: str = Field(default="", max_length=200)
    before: int = Field(default=LARGEST_ID, ge=0, le=LARGEST_ID)
    limit: int = Field(default=50, ge=1, le=_PAGE)


class Search(Filters):
    """The filters of a search for incidents. `run` is a run's number."""

    kind: IncidentKind | None = None
    severity: Severity | None = None
    type: FailureType | None = None
    label: Literal["confirmed", "false_alarm", "missed", "withdrawn", "none"] | None = None
    run: int | None = Field(default=None, ge=1, le=LARGEST_ID)


class Numbered(Protocol):
    @property
    def id(self) -> int: ...


Term = tuple[str, object]
"""A condition in SQL, and the value of each `?` in it."""
FiltersT = TypeVar("FiltersT", bound=Filters)
Found = TypeVar("Found", bound=Numbered)


def find(journal: Journal, search: Search) -> list[Record]:
    """Return one page of matches, latest onset first. For the next, set `before` to the last id."""
    terms = terms_of(search, "onset_at", "kind", "severity", "type", "run")
    if search.label:
        terms.append(("judgement IS ?", None if search.label == "none" else search.label))
    if number := number_sought("incident", search.text):
        terms.append(("id = ?", number))
    elif number := number_sought("run", search.text):
        terms.append(("run = ?", number))
    else:
        terms += [(MENTIONS, word) for word in words_sought(search.text)]
    order, before = "ORDER BY onset_at DESC, id DESC", search.before
    if journal.one("SELECT 1 FROM incidents WHERE id = ?", before):
        terms.append(("(onset_at, id) < (SELECT onset_at, id FROM incidents WHERE id = ?)", before))
    else:
        terms.append(("+id < ?", before))
    where, values = joined(terms)
    return select(journal, f"{where} {order} LIMIT {search.limit}", *values)


def terms_of(search: Filters, time: str, *columns: str) -> list[Term]:
    """Return the conditions on the column of the `time`, and on those that have a filter's name."""
    given = ((name, getattr(search, name)) for name in ("mode", "run_id", *columns))
    terms: list[Term] = [(f"{name} = ?", value) for name, value in given if value]
    terms += [(f"{time} >= ?", unix_s(search.since))] if search.since else []
    return terms + ([(f"{time} < ?", unix_s(search.until))] if search.until else [])


def joined(terms: list[Term]) -> tuple[str, list[object]]:
    values = [value for term, value in terms for _ in range(term.count("?"))]
    return " AND ".join(term for term, _ in terms), values


def all_pages(find: Callable[[FiltersT], list[Found]], search: FiltersT) -> Iterator[list[Found]]:
    """Yield all matches page by page, so that no read stays open for a slow client."""
    search = search.model_copy(update={"limit": _PAGE})
    while page := find(search):
        yield page
        search = search.model_copy(update={"before": page[-1].id})


def unix_s(time: datetime) -> float:
    return time.timestamp() if 1970 < time.year < 9999 else (time.year - 1970) * 3.2e7


def select(journal: Journal, where: str, *values: object) -> list[Record]:
    return list(map(_record, journal.db.execute(f"{_RECORDS} WHERE {where}", values).fetchall()))


def record(journal: Journal, number: int) -> Record | None:
    return next(iter(select(journal, "id = ?", number)), None)


def unended(journal: Journal) -> list[Record]:
    return select(journal, "ended_at IS NULL ORDER BY id")


def alerts(journal: Journal, most: int, at: float) -> list[Record]:
    """Return the open incidents, grave ones first, then the unacknowledged ones, newest first.

    One that is over, and needed no person or is of shadow mode, is left out after a while.
    """
    unseen = "acknowledged_at IS NULL AND mode != 'shadow' AND ended_at"
    grave = "severity IN ('critical', 'catastrophic')"
    ongoing = select(journal, f"ended_at IS NULL ORDER BY {grave} DESC, id DESC")
    over = select(journal, f"{unseen} AND {grave} ORDER BY id DESC LIMIT ?", most)
    minor = f"""id > (SELECT max(id) - {_PAGE} FROM incidents) AND acknowledged_at IS NULL
        AND ended_at > ? AND iif(mode = 'shadow', judgement IS NULL, NOT {grave})
        ORDER BY id DESC LIMIT ?"""
    room = max(most - len(ongoing), 0)
    over = [*over, *select(journal, minor, at - MINOR_SHOWN_S, most)][:room]
    return [*ongoing[:most], *sorted(over, key=lambda each: -(each.incident.ended_at or 0))]


def picture(journal: Journal, number: int) -> bytes | None:
    rows = journal.db.execute("SELECT jpeg FROM pictures WHERE incident = ?", (number,)).fetchall()
    return bytes(rows[0][0]) if rows else None


def timeline(journal: Journal, number: int) -> list[Note]:
    rows = journal.db.execute(
        """SELECT * FROM notes WHERE incident = :id UNION
           SELECT notes.* FROM stops JOIN notes ON notes.stop_id = stops.stop_id
           WHERE stops.incident = :id AND notes.stop_id != '' ORDER BY at""",
        {"id": number},
    ).fetchall()
    return [Note(r["at"], r["what"], r["detail"], r["by"], r["refusal"]) for r in rows]


def actions(journal: Journal, before: int, limit: int) -> list[dict[str, Any]]:
    rows = journal.db.execute(
        """SELECT id, at, by, what, detail, refusal,
             coalesce(incident, (SELECT incident FROM stops WHERE stop_id = notes.stop_id))
             AS incident
           FROM notes WHERE by IS NOT NULL AND id < ? ORDER BY id DESC LIMIT ?""",
        (before, limit),
    )
    return list(map(dict, rows.fetchall()))


def _record(row: Row) -> Record:
    return Record(
        row["id"],
        Incident.model_validate_json(row["body"]),
        row["acknowledged_at"],
        row["acknowledged_by"] if row["acknowledged_at"] else "",
        OperatorLabel.model_validate_json(row["label"]) if row["label"] else None,
        ClipState(row["clip_state"]),
        row["clip"],
        row["clip_at"],
        bool(row["has_picture"]),
        row["run"],
    )
