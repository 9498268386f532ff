"""Keeping what a gate has done to its devices, so that its successor can undo it."""

from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from labrobfail_supervisor.core.errors import InputError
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
