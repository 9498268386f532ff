"""Keeps a latch, and what a gate has done to its devices, across restarts."""

import fcntl
import os
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from threading import Condition, Thread

from labrobfail_supervisor.core.errors import InputError
from labrobfail_supervisor.core.signals import Stop
from labrobfail_supervisor.documents.schema import Document
from labrobfail_supervisor.files import read_document, write_atomically
from labrobfail_supervisor.gating.drivers.driver import Memory


class StoredMemories(Document):
    devices: dict[str, Memory] = {}


class MemoryStore:
    """Keeps the drivers' memories in a file, which it writes on a thread of its own.

    Without the file, a device stays held until a person frees it. `error` is why a write failed.
    """

    def __init__(self, path: Path) -> None:
        self.found: dict[str, Memory] = {}
        self.error = ""
        with suppress(InputError):
            self.found = read_document(StoredMemories, path).devices
        self._path, self._writer = path, ThreadPoolExecutor(1)
        self._saved = _snapshot(self.found)

    def save(self, memories: Mapping[str, Memory]) -> None:
        if (snapshot := _snapshot(memories)) != self._saved:
            self._saved = snapshot
            self._writer.submit(self._write, StoredMemories(devices=snapshot))

    def close(self) -> None:
        self._writer.shutdown()

    def _write(self, stored: StoredMemories) -> None:
        try:
            write_atomically(self._path, stored.model_dump_json(indent=1).encode())
            self.error = ""
        except OSError as error:
            self.error = f"cannot write {self._path}: {error.strerror}"


def _snapshot(memories: Mapping[str, Memory]) -> dict[str, Memory]:
    return {name: replace(memory) for name, memory in memories.items() if memory != Memory()}


RETRY_S = 0.5


class StoredLatch(Document):
    """The latch's file. `clean` is written only on exit, so its absence shows a crash."""

    clean: bool = False
    stop: Stop | None = None
    released: tuple[str, ...] = ()
    maintenance: bool = False


def default_state_directory(namespace: str, simulated: bool = False) -> Path:
    home = Path(os.environ.get("XDG_STATE_HOME") or "~/.local/state").expanduser()
    domain = "simulated" if simulated else f"domain{os.environ.get('ROS_DOMAIN_ID') or '0'}"
    return home / "labrobfail" / domain / namespace.strip("/")


class LatchStore:
    """Keeps the latch in a file. It writes on its own thread, so no slow disk delays a stop.

    `found` is what the last process left, and `unclean` says why to start latched, if so.
    With `is_new`, there was no last process.
    """

    def __init__(self, path: Path) -> None:
        self.error = ""
        self._path, self.is_new = path, not path.exists()
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            self._lock = path.with_suffix(".lock").open("w")
        except OSError as error:
            raise InputError(f"cannot keep the latch in {path}: {error.strerror}") from error
        try:
            fcntl.flock(self._lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            self.found, self.unclean = self._read()
            self._wanted = self._written = self.found.model_copy(update={"clean": False})
            self._write(self._wanted)
        except OSError as error:
            self._lock.close()
            why = (
                "another process uses it" if isinstance(error, BlockingIOError) else error.strerror
            )
            raise InputError(f"cannot keep the latch in {path}: {why}; set state_dir") from error
        self._closing = False
        self._changed = Condition()
        self._thread = Thread(target=self._serve, daemon=True, name="latch store")
        self._thread.start()

    def save(self, latch: StoredLatch) -> None:
        with self._changed:
            self._wanted = latch
            self._changed.notify()

    def close(self, clean: bool) -> None:
        with self._changed:
            self._closing = True
            self._changed.notify()
        self._thread.join(timeout=5)
        if not self._thread.is_alive():
            self._try_write(self._wanted.model_copy(update={"clean": clean}))
        self._lock.close()

    def _read(self) -> tuple[StoredLatch, str]:
        aside = self._path.with_suffix(".unreadable")
        if not self._path.exists():
            # A start can fail between putting the file aside and writing the next.
            lost = "its stored latch could not be read" * aside.exists()
            return StoredLatch(clean=not lost), lost
        try:
            found = read_document(StoredLatch, self._path)
        except InputError as error:
            self._path.replace(aside)
            return StoredLatch(), f"its stored latch cannot be read ({error})"
        return found, "" if found.clean else "it did not end cleanly last time"

    def _serve(self) -> None:
        while True:
            with self._changed:
                self._changed.wait_for(
                    lambda: self._closing or self._wanted != self._written,
                    RETRY_S if self.error else None,
                )
                if self._closing:
                    return
                self._written = self._wanted
            self._try_write(self._written)

    def _try_write(self, latch: StoredLatch) -> None:
        try:
            self._write(latch)
            self.error = ""
        except OSError as error:
            # The file on disk still says "unclean", so a restart latches all the same.
            self.error = f"cannot write {self._path}: {error.strerror}"

    def _write(self, latch: StoredLatch) -> None:
        write_atomically(self._path, latch.model_dump_json(indent=1).encode())
