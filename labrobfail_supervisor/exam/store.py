"""Stores a model's replies as they come, so that an exam can be resumed."""

import json
import os
import threading
from contextlib import suppress
from pathlib import Path

from pydantic import ValidationError

from labrobfail_supervisor.core.errors import InputError
from labrobfail_supervisor.documents.schema import Document, describe_errors
from labrobfail_supervisor.files import naming


class StoredReply(Document):
    """One line. `key` is a digest of all that the request depended on."""

    key: str
    text: str
    cut_off: bool = False


class Replies:
    """Stores replies as they come. Each line is one write, so several runs may share the file."""

    def __init__(self, path: Path, fresh: bool = False) -> None:
        self._path, self._lock = path, threading.Lock()
        self._kept: dict[str, StoredReply] = {}
        path.parent.mkdir(parents=True, exist_ok=True)
        if fresh:
            path.unlink(missing_ok=True)
        path.touch()
        for line in path.read_bytes().splitlines():
            if reply := self._read(line):
                self._kept[reply.key] = reply

    def get(self, key: str) -> StoredReply | None:
        """Return a reply that was in the file at the start, if there is one."""
        return self._kept.get(key)

    def add(self, reply: StoredReply) -> None:
        with self._lock, naming(self._path), self._path.open("a+b") as file:
            size = file.seek(0, os.SEEK_END)
            torn = size and os.pread(file.fileno(), 1, size - 1) != b"\n"
            file.write(b"\n" * bool(torn) + reply.model_dump_json().encode() + b"\n")

    def _read(self, line: bytes) -> StoredReply | None:
        """A line that a crash has torn is passed over, and its question is asked again."""
        with suppress(json.JSONDecodeError, UnicodeError, RecursionError):
            try:
                return StoredReply.model_validate(json.loads(line))
            except ValidationError as error:
                if any(detail["loc"] == ("format",) for detail in error.errors()):
                    raise InputError(f"{self._path}: {describe_errors(error)}") from None
        return None
