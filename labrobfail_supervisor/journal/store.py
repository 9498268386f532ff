"""The journal's SQLite file: opening it, and what is written to it."""

import sqlite3
import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager, nullcontext
from pathlib import Path
from uuid import uuid4

from labrobfail_supervisor.core.errors import InputError
from labrobfail_supervisor.core.signals import StopStage
from labrobfail_supervisor.files import sole_writer
from labrobfail_supervisor.journal.incident import Incident, IncidentKind, Note
from labrobfail_supervisor.journal.migration import from_format_1
from labrobfail_supervisor.journal.run import Run
from labrobfail_supervisor.journal.search_words import folded, incident_words, note_words, run_words

FORMAT = 2
FILE = "journal.sqlite3"
CLIPS, RECORDINGS, MODELS = "clips", "recordings", "models"
FORMAT_1_COPY = "format-1.sqlite3"
TITLE = "title"
"""The fact that holds the cell's name for people, if that is not its namespace."""
BUSY_S = 5.0
JUDGED_WITHIN_S = 5.0
"""An incident that comes so soon after a run is about its result."""
_SCHEMA = Path(__file__).with_name("schema.sql")


class Journal:
    """The database, for any thread or process. A change is on disk when its block ends.

    Only the holder of the folder's `sole_writer` lock may `create`. Format 1 is migrated.
    """

    def __init__(self, folder: Path, create: bool = False) -> None:
        self.folder, self._local = folder, threading.local()
        if not (create or (folder / FILE).is_file()):
            raise InputError(f"{folder} has no {FILE}")
        try:
            (folder / CLIPS).mkdir(parents=True, exist_ok=True)
            version = self.db.execute("PRAGMA user_version").fetchone()[0]
            if version == 0 and create and not self.one("SELECT count(*) FROM sqlite_master"):
                self.db.executescript(_SCHEMA.read_text().replace("$id", uuid4().hex))
            elif version == 1:
                # The lock shows that no journal of the earlier release is still writing.
                with nullcontext() if create else sole_writer(folder, "journal"):
                    self._migrate()
            elif version != FORMAT:
                raise InputError(
                    f"{folder / FILE} has format {version}; this release reads up to {FORMAT}"
                )
            self.id = self.fact("id")
        except (sqlite3.Error, OSError) as error:
            raise InputError(f"cannot open the journal in {folder}: {error}") from error

    @property
    def db(self) -> sqlite3.Connection:
        """This thread's connection."""
        if not hasattr(self._local, "db"):
            db = sqlite3.connect(self.folder / FILE, timeout=BUSY_S, isolation_level=None)
            db.row_factory = sqlite3.Row
            db.execute("PRAGMA synchronous = FULL")
            db.create_function("folded", 1, folded, deterministic=True)
            self._local.db = db
        connection: sqlite3.Connection = self._local.db
        return connection

    @contextmanager
    def change(self) -> Iterator[sqlite3.Connection]:
        db = self.db
        db.execute("BEGIN IMMEDIATE")
        try:
            yield db
            db.execute("COMMIT")
        finally:
            if db.in_transaction:
                db.execute("ROLLBACK")

    def one(self, query: str, *values: object) -> float:
        row = self.db.execute(query, values).fetchone()
        number: float = (row and row[0]) or 0
        return number

    def fact(self, name: str) -> str:
        row = self.db.execute("SELECT value FROM facts WHERE name = ?", (name,)).fetchone()
        return str(row[0]) if row else ""

    def set_fact(self, name: str, value: object) -> None:
        self.db.execute("INSERT OR REPLACE INTO facts VALUES (?, ?)", (name, str(value)))

    def save(self, incident: Incident) -> int:
        """Save it within a `change`; return its number. A new occasion voids an acknowledgement."""
        run = self.run_at(incident.onset_at, incident.run_id)
        if run is None and incident.kind is not IncidentKind.MISSED:
            # It began before the run in which it was noticed.
            run = self.run_at(incident.opened_at, incident.run_id)
        row = incident.model_dump(mode="json") | {
            "words": incident_words(incident),
            "run": run,
            "seen": incident.stage in (StopStage.ACKNOWLEDGED, StopStage.RESET, StopStage.RELEASED),
        }
        [[number]] = self.db.execute(
            """INSERT INTO incidents (key, opened_at, ended_at, kind, mode, severity, response,
                 type, run_id, calls, occasion, words, onset_at, run)
               VALUES (:key, :opened_at, :ended_at, :kind, :mode, :severity, :response, :type,
                 :run_id, :calls, :occasion, :words, :onset_at, :run)
               ON CONFLICT (key) DO UPDATE SET ended_at = :ended_at, kind = :kind, mode = :mode,
                 severity = :severity, response = :response, type = :type, calls = :calls,
                 words = :words, occasion = :occasion, onset_at = :onset_at, run_id = :run_id,
                 run = :run,
                 acknowledged_at = iif(occasion = :occasion OR :seen, acknowledged_at, NULL)
               RETURNING id""",
            row,
        ).fetchall()
        body = incident.model_dump_json(exclude_defaults=True)
        self.db.execute("INSERT OR REPLACE INTO bodies VALUES (?, ?)", (number, body))
        stops = [(stop_id, number) for stop_id in incident.stop_ids]
        self.db.executemany("INSERT OR REPLACE INTO stops VALUES (?, ?)", stops)
        return int(number)

    def note(self, note: Note, provisional: bool = False) -> None:
        """Add a note, once for each `key`. Its outcome is the last that is not provisional."""
        self.db.execute(
            f"""INSERT INTO notes (key, incident, stop_id, at, what, detail, by, refusal, words)
                VALUES (:key, (SELECT id FROM incidents WHERE key = :incident_key), :stop_id, :at,
                  :what, :detail, :by, :refusal, :words)
                ON CONFLICT DO {"NOTHING" if provisional else "UPDATE SET refusal = :refusal"}""",
            vars(note) | {"words": note_words(note.what, note.detail, note.by)},
        )

    def acknowledge(self, number: int, by: str, at: float) -> None:
        self.db.execute(
            """UPDATE incidents SET acknowledged_at = ?, acknowledged_by = ?
               WHERE id = ? AND acknowledged_at IS NULL""",
            (at, by, number),
        )

    def set_picture(self, number: int, jpeg: bytes) -> None:
        self.db.execute("INSERT OR REPLACE INTO pictures VALUES (?, ?)", (number, jpeg))

    def count_watch(self, mode: str, seconds: float, at: float) -> None:
        self.db.execute(
            """INSERT INTO watching VALUES (?, ?, ?)
               ON CONFLICT DO UPDATE SET seconds = seconds + excluded.seconds""",
            (mode, at // 600 * 600, seconds),
        )

    def save_run(self, run: Run) -> None:
        row = run.model_dump(mode="json")
        row |= {"json": run.model_dump_json(exclude_defaults=True), "words": run_words(run)}
        known = self.db.execute(
            """UPDATE runs SET mode = :mode, ended_at = :ended_at, outcome = :outcome, json = :json,
                 words = :words WHERE key = :key""",
            row,
        ).rowcount
        # An upsert would use up a number each time.
        if not known:
            self.db.execute(
                """INSERT INTO runs (key, run_id, mode, started_at, ended_at, outcome, json, words)
                   VALUES (:key, :run_id, :mode, :started_at, :ended_at, :outcome, :json,
                     :words)""",
                row,
            )

    def drop_run(self, key: str) -> None:
        """Forget what turned out to be no run, unless something happened in it."""
        unused = "NOT EXISTS (SELECT 1 FROM incidents WHERE run = runs.id)"
        self.db.execute(f"DELETE FROM runs WHERE key = ? AND {unused}", (key,))

    def run_at(self, at: float, run_id: str = "") -> int | None:
        """Return the number of the run with that id, or else of the one under way at that time."""
        if run_id:
            query = "SELECT id FROM runs WHERE run_id = ?2 AND started_at <= ?1 + 2"
            return int(self.one(f"{query} ORDER BY started_at DESC LIMIT 1", at, run_id)) or None
        query = f"""SELECT iif(?1 > ended_at + {JUDGED_WITHIN_S}, NULL, id) FROM runs
                    WHERE started_at <= ?1 ORDER BY started_at DESC LIMIT 1"""
        return int(self.one(query, at)) or None

    def _migrate(self) -> None:
        """Keep a copy for a way back, and then migrate in one transaction."""
        if self.one("PRAGMA user_version") == 1:
            with closing(sqlite3.connect(self.folder / FORMAT_1_COPY)) as copy:
                self.db.backup(copy)
            with self.change() as db:
                from_format_1(db)
