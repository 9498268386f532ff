"""The journal's SQLite file: opening it, and what is written to it."""

import sqlite3
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from uuid import uuid4

from labrobfail_supervisor.core.errors import InputError
from labrobfail_supervisor.core.signals import StopStage
from labrobfail_supervisor.journal.incident import Incident, Note

FORMAT = 1
FILE = "journal.sqlite3"
CLIPS = "clips"
BUSY_S = 5.0
_SCHEMA = Path(__file__).with_name("schema.sql")


class Journal:
    """The database, for any thread or process. A change is on disk when its block ends."""

    def __init__(self, folder: Path, create: bool = False) -> None:
        self.folder, self._local = folder, threading.local()
        if not (create or (folder / FILE).is_file()):
            raise InputError(f"{folder} has no {FILE}")
        try:
            (folder / CLIPS).mkdir(parents=True, exist_ok=True)
            version = self.db.execute("PRAGMA user_version").fetchone()[0]
            if version == 0 and create and not self.one("SELECT count(*) FROM sqlite_master"):
                self.db.executescript(_SCHEMA.read_text().replace("$id", uuid4().hex))
            elif version != FORMAT:
                raise InputError(
                    f"{folder / FILE} has format {version}; this release reads journals of {FORMAT}"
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
        words = (incident.reason, incident.stop_reason, incident.step_id, incident.stakes.protocol)
        affected = [
            name
            for each in incident.stakes.affected
            for name in (each.labware, each.sample, *each.contents_ml)
        ]
        row = incident.model_dump(mode="json") | {
            "words": " ".join(dict.fromkeys([*words, *affected])).casefold().replace("_", " "),
            "seen": incident.stage in (StopStage.ACKNOWLEDGED, StopStage.RESET, StopStage.RELEASED),
        }
        [[number]] = self.db.execute(
            """INSERT INTO incidents (key, opened_at, ended_at, kind, mode, severity, response,
                 type, run_id, calls, occasion, words)
               VALUES (:key, :opened_at, :ended_at, :kind, :mode, :severity, :response, :type,
                 :run_id, :calls, :occasion, :words)
               ON CONFLICT (key) DO UPDATE SET ended_at = :ended_at, kind = :kind, mode = :mode,
                 severity = :severity, response = :response, type = :type, calls = :calls,
                 words = :words, occasion = :occasion,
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
            f"""INSERT INTO notes (key, incident, stop_id, at, what, detail, by, refusal)
                VALUES (:key, (SELECT id FROM incidents WHERE key = :incident_key), :stop_id, :at,
                  :what, :detail, :by, :refusal)
                ON CONFLICT DO {"NOTHING" if provisional else "UPDATE SET refusal = :refusal"}""",
            vars(note),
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

    def count_run(self, run_id: str, mode: str, at: float) -> None:
        self.db.execute("INSERT OR IGNORE INTO runs VALUES (?, ?, ?)", (run_id, mode, at))
