"""Finding runs in the journal, and marking them."""

from sqlite3 import Row
from typing import Literal

from labrobfail_supervisor.core.errors import InputError
from labrobfail_supervisor.journal import history
from labrobfail_supervisor.journal.history import MENTIONS, Filters
from labrobfail_supervisor.journal.incident import Note
from labrobfail_supervisor.journal.run import Outcome, Run, RunRecord
from labrobfail_supervisor.journal.search_words import number_sought, words_sought
from labrobfail_supervisor.journal.store import Journal

_MARKS = {"good": True, "not_good": False, "none": None}
_RUN_MENTIONS = f"""(instr(words, ?) OR instr(mode, ?)
  OR (marked_by != '' AND instr(folded(note || ' ' || marked_by), ?))
  OR +id IN (SELECT run FROM incidents WHERE run IS NOT NULL AND {MENTIONS}))"""


class RunSearch(Filters):
    """The filters of a search for runs. `text` also finds a run by the words of its incidents."""

    outcome: Outcome | None = None
    mark: Literal["good", "not_good", "none"] | None = None
    recorded: bool | None = None
    with_incidents: bool | None = None


def find(journal: Journal, search: RunSearch) -> list[RunRecord]:
    """Return one page of matches, newest first. For the next, set `before` to the last id."""
    terms = [("id < ?", search.before), *history.terms_of(search, "started_at", "outcome")]
    if search.mark:
        terms.append(("good IS ?", _MARKS[search.mark]))
    if search.recorded is not None:
        terms.append(("(recording != '') = ?", search.recorded))
    if search.with_incidents is not None:
        has_any = "EXISTS (SELECT 1 FROM incidents WHERE run = runs.id) = ?"
        terms.append((has_any, search.with_incidents))
    if number := number_sought("run", search.text):
        terms.append(("id = ?", number))
    else:
        terms += [(_RUN_MENTIONS, word) for word in words_sought(search.text)]
    where, values = history.joined(terms)
    return select(journal, f"{where} ORDER BY id DESC LIMIT {search.limit}", *values)


def select(journal: Journal, where: str, *values: object) -> list[RunRecord]:
    rows = journal.db.execute(f"SELECT * FROM runs WHERE {where}", values).fetchall()
    return [_record(journal, row) for row in rows]


def record(journal: Journal, number: int | None) -> RunRecord | None:
    return next(iter(select(journal, "id = ?", number)), None)


def latest(journal: Journal) -> RunRecord | None:
    return next(iter(select(journal, "1 ORDER BY id DESC LIMIT 1")), None)


def mark(
    journal: Journal, marked: RunRecord, good: bool | None, note: str, by: str, at: float
) -> None:
    """Say whether a run was good, within a `change`. Those that were are taught on."""
    if good and marked.run.outcome in (None, Outcome.ABORTED, Outcome.INTERRUPTED):
        why = f"it was {marked.run.outcome}" if marked.run.outcome else "it has not ended"
        raise InputError(f"only a whole run can be good, and {why}")
    journal.db.execute(
        "UPDATE runs SET good = ?, note = ?, marked_by = ? WHERE id = ?",
        (good, note, by, marked.id),
    )
    verdict = {True: "good", False: "not good", None: "unmarked"}[good]
    journal.note(Note(at, "mark", ": ".join(filter(None, [f"run {marked.id}", verdict, note])), by))


def _record(journal: Journal, row: Row) -> RunRecord:
    corrections = journal.db.execute(
        """SELECT at, detail FROM incidents JOIN notes ON incident = incidents.id
           WHERE run = ? AND what = 'correcting' ORDER BY at""",
        (row["id"],),
    )
    return RunRecord(
        row["id"],
        Run.model_validate_json(row["json"]),
        corrections=tuple(map(tuple, corrections.fetchall())),
        incidents=tuple(history.select(journal, "run = ? ORDER BY id", row["id"])),
        good=None if row["good"] is None else bool(row["good"]),
        **{name: row[name] for name in ("marked_by", "note", "recording", "no_recording")},
    )
