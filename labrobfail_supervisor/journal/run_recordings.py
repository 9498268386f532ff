"""Recording whole runs as bags to teach on, within a cap on disk use."""

import math
import shutil
import sqlite3
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from dataclasses import replace
from datetime import UTC, datetime

from labrobfail_supervisor.core.errors import InputError
from labrobfail_supervisor.core.signals import GateState, Joints, StepEvent
from labrobfail_supervisor.journal.config import RecordingConfig
from labrobfail_supervisor.journal.run import Run, RunSource
from labrobfail_supervisor.journal.store import RECORDINGS, Journal
from labrobfail_supervisor.recordings.bag import BagWriter, Picture

WANTED = "record_runs"
"""The fact by which the console asks for recordings. It holds the operator's name."""
LINGER_S = 1.0
"""An announced run's result is in the frames that follow its last event."""
KEPT_FREE_BYTES = 500e6
"""A recording never takes the last of the disk, which the records and the latches need."""
_DISK_ERRORS = (sqlite3.Error, OSError, InputError)


class RunRecordings:
    """Writes one recording at a time, on a thread of its own. `trouble` is why the last failed."""

    def __init__(self, journal: Journal, config: RecordingConfig) -> None:
        self.trouble = ""
        self._journal, self._config = journal, config
        self._writer = ThreadPoolExecutor(1, "recordings")
        self._run: Run | None = None
        self._bag: _Bag | None = None
        self._until_at = math.inf
        self._gate: GateState | None = None
        for partial in (journal.folder / RECORDINGS).glob(".partial-*"):
            shutil.rmtree(partial, ignore_errors=True)

    @property
    def wanted(self) -> bool:
        try:
            return bool(self._journal.fact(WANTED))
        except sqlite3.Error:
            return False

    def turn_off(self) -> None:
        with suppress(sqlite3.Error):
            self._journal.set_fact(WANTED, "")

    def close(self) -> None:
        if self._until_at == math.inf:
            self.abandon("the journal was ended")
        self.finish()
        self._writer.shutdown()

    def wait(self) -> None:
        self._writer.submit(int).result()

    def begin(self, run: Run) -> None:
        self._run, self._until_at, self._gate = run, math.inf, None
        self._bag = _Bag(self._journal, self._config, run)
        self._submit(self._bag.open)

    def add(self, message: object, at: float) -> None:
        if (bag := self._bag) is None:
            return
        if isinstance(message, GateState):
            if self._gate == (state := replace(message, stamp_ns=0)):
                return
            self._gate = state
        if isinstance(message, Picture | Joints | StepEvent | GateState):
            self._submit(lambda: bag.add(message, at))

    def end(self, at: float, linger: bool) -> None:
        self._until_at = min(self._until_at, at + LINGER_S * linger)

    def abandon(self, why: str) -> None:
        """Give up the recording, unless its run has ended."""
        if (bag := self._bag) and self._until_at == math.inf:
            self._writer.submit(bag.discard, why)
            self._run = self._bag = None

    def tick(self, at: float) -> None:
        if (run := self._run) is None or self._bag is None:
            return
        longest_s = self._config.longest_s
        too_long = f"it took over recordings.longest_s, {longest_s:g} s" * (
            at - run.started_at > longest_s
        )
        if at >= self._until_at:
            self.finish()
        elif why := self._bag.failure or too_long:
            self.trouble = f"a run was not recorded: {why}"
            self.abandon(why)
            if run.source is RunSource.OPERATOR:
                self.turn_off()

    def finish(self) -> None:
        if bag := self._bag:
            self._submit(bag.finish)
            self.trouble = ""
        self._run = self._bag = None

    def _submit(self, work: Callable[[], None]) -> None:
        assert self._bag is not None
        self._writer.submit(self._bag.attempt, work)


class _Bag:
    """One recording. All but the constructor runs on the writer's thread."""

    def __init__(self, journal: Journal, config: RecordingConfig, run: Run) -> None:
        self.failure = ""
        self._journal, self._cap_bytes, self._run = journal, config.disk_megabytes * 1e6, run
        started = datetime.fromtimestamp(run.started_at, UTC)
        self._path = journal.folder / RECORDINGS / f"run_{started:%Y%m%d_%H%M%S}_{run.key[:6]}"
        self._closing = ExitStack()
        self._bytes, self._checked_bytes = 0, -math.inf

    def attempt(self, work: Callable[[], None]) -> None:
        try:
            if not self.failure:
                work()
        except _DISK_ERRORS as error:
            self.discard(str(error))

    def open(self) -> None:
        self._writer = self._closing.enter_context(BagWriter(self._path))

    def add(self, message: object, at: float) -> None:
        if isinstance(message, Picture):
            self._bytes += len(message.jpeg)
            if self._bytes - self._checked_bytes > min(10e6, self._cap_bytes / 20):
                self._checked_bytes = self._bytes
                self._make_room()
        self._writer.add(message, round(at * 1e9))

    def finish(self) -> None:
        if not self._bytes:
            raise InputError("no camera sent a picture")
        self._closing.close()
        size = sum(file.stat().st_size for file in self._path.iterdir())
        self._journal.db.execute(
            "UPDATE runs SET recording = ?, recording_bytes = ? WHERE key = ?",
            (self._path.name, size, self._run.key),
        )

    def discard(self, why: str) -> None:
        self.failure = self.failure or why
        with suppress(*_DISK_ERRORS), self._closing:
            raise InputError(why)
        shutil.rmtree(self._path, ignore_errors=True)
        with suppress(sqlite3.Error):
            query = "UPDATE runs SET no_recording = ? WHERE key = ?"
            self._journal.db.execute(query, (self.failure, self._run.key))

    def _make_room(self) -> None:
        """Drop the oldest recordings, but never one of a run that is marked as good."""
        journal = self._journal
        if shutil.disk_usage(journal.folder).free < KEPT_FREE_BYTES:
            raise InputError("the disk is nearly full")
        used = journal.one("SELECT sum(recording_bytes) FROM runs WHERE recording != ''")
        excess = used + self._bytes - self._cap_bytes
        query = """SELECT id, recording, recording_bytes FROM runs
                   WHERE recording != '' AND good IS NOT 1 ORDER BY id"""
        droppable = journal.db.execute(query).fetchall() if excess > 0 else []
        if excess > sum(size for _, _, size in droppable):
            raise InputError("it does not fit beside the good runs in recordings.disk_megabytes")
        for number, name, size in droppable:
            if excess > 0:
                journal.db.execute(
                    "UPDATE runs SET recording = '', no_recording = ? WHERE id = ?",
                    ("it was dropped to keep under recordings.disk_megabytes", number),
                )
                shutil.rmtree(journal.folder / RECORDINGS / name, ignore_errors=True)
                excess -= size
