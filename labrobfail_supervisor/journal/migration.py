"""Migrating a journal of format 1. The result has the tables of `schema.sql`."""

import sqlite3
from uuid import uuid4

from labrobfail_supervisor.core.signals import Mode, Resumption
from labrobfail_supervisor.journal.incident import NOT_APPROVED, Incident
from labrobfail_supervisor.journal.run import Outcome, Run
from labrobfail_supervisor.journal.search_words import incident_words, note_words, run_words

_CHANGES = """
ALTER TABLE runs RENAME TO old_runs;
CREATE TABLE runs (
  id INTEGER PRIMARY KEY AUTOINCREMENT, key TEXT NOT NULL UNIQUE, run_id TEXT NOT NULL,
  mode TEXT NOT NULL, started_at REAL NOT NULL, ended_at REAL, outcome TEXT, json TEXT NOT NULL,
  words TEXT NOT NULL DEFAULT '', good INTEGER, marked_by TEXT NOT NULL DEFAULT '',
  note TEXT NOT NULL DEFAULT '', recording TEXT NOT NULL DEFAULT '',
  recording_bytes INTEGER NOT NULL DEFAULT 0, no_recording TEXT NOT NULL DEFAULT ''
);
CREATE INDEX runs_by_name ON runs (run_id, started_at);
CREATE INDEX runs_by_start ON runs (started_at);
CREATE INDEX recorded ON runs (good, recording_bytes) WHERE recording != '';
CREATE TABLE models (id INTEGER PRIMARY KEY AUTOINCREMENT, json TEXT NOT NULL);
ALTER TABLE notes ADD COLUMN words TEXT NOT NULL DEFAULT '';
ALTER TABLE incidents ADD COLUMN onset_at REAL NOT NULL DEFAULT 0;
ALTER TABLE incidents ADD COLUMN run INTEGER REFERENCES runs;
CREATE INDEX by_onset ON incidents (onset_at, id);
CREATE INDEX incidents_of_run ON incidents (run) WHERE run IS NOT NULL;
DROP INDEX shadowed;
CREATE INDEX shadowed ON incidents (onset_at, run, kind, response, judgement) WHERE mode = 'shadow';
PRAGMA user_version = 2
"""


def from_format_1(db: sqlite3.Connection) -> None:
    """Migrate within the caller's transaction."""
    for statement in _CHANGES.split(";"):
        db.execute(statement)
    query = "SELECT run_id, mode, at FROM old_runs ORDER BY at"
    runs = {
        run_id: Run(run_id=run_id, mode=Mode(mode), started_at=at)
        for run_id, mode, at in db.execute(query).fetchall()
    }
    for number, body in db.execute("SELECT incident, json FROM bodies ORDER BY 1").fetchall():
        incident = _migrate_incident(db, number, Incident.model_validate_json(body))
        if run := runs.get(incident.run_id):
            runs[run.run_id] = _with_incident(run, incident)
    for run in runs.values():
        _add_run(db, run)
    db.execute("UPDATE incidents SET run = (SELECT id FROM runs WHERE run_id = incidents.run_id)")
    db.create_function("note_words", 3, note_words)
    db.execute("UPDATE notes SET words = note_words(what, detail, by)")
    db.execute("DROP TABLE old_runs")


def _migrate_incident(db: sqlite3.Connection, number: int, incident: Incident) -> Incident:
    if incident.correction and not (incident.correction_outcome or incident.proposal):
        last = db.execute(
            """SELECT what FROM notes WHERE incident = ?
               AND what IN ('correcting', 'waiting for approval') ORDER BY at DESC LIMIT 1""",
            (number,),
        ).fetchone()
        if last and last[0] != "correcting":
            incident = incident.model_copy(update={"correction_outcome": NOT_APPROVED})
            body = incident.model_dump_json(exclude_defaults=True)
            db.execute("UPDATE bodies SET json = ? WHERE incident = ?", (body, number))
    db.execute(
        "UPDATE incidents SET onset_at = ?, words = ? WHERE id = ?",
        (incident.onset_at, incident_words(incident), number),
    )
    return incident


def _with_incident(run: Run, incident: Incident) -> Run:
    """Format 1 kept no more of a run than its name and a time. Its incidents tell the rest."""
    known: dict[str, object] = {
        "protocol": incident.stakes.protocol or run.protocol,
        "step_id": incident.step_id,
        "started_at": min(run.started_at, incident.opened_at),
    }
    if incident.resumption is Resumption.ABORT:
        known |= {"outcome": Outcome.ABORTED, "ended_at": incident.ended_at}
    return run.model_copy(update=known)


def _add_run(db: sqlite3.Connection, run: Run) -> None:
    end = {"outcome": run.outcome or Outcome.UNKNOWN, "ended_at": run.ended_at or run.started_at}
    run = run.model_copy(update={"key": uuid4().hex, **end})
    db.execute(
        """INSERT INTO runs (key, run_id, mode, started_at, ended_at, outcome, json, words)
           VALUES (:key, :run_id, :mode, :started_at, :ended_at, :outcome, :json, :words)""",
        run.model_dump(mode="json")
        | {"json": run.model_dump_json(exclude_defaults=True), "words": run_words(run)},
    )
