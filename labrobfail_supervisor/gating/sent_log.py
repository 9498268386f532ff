"""The supervisor's latest corrections and stops, kept so that a kill loses none of them."""

import time
from contextlib import suppress
from pathlib import Path

from pydantic import ValidationError

from labrobfail_supervisor.core.signals import Correction, Stop
from labrobfail_supervisor.documents.schema import Section
from labrobfail_supervisor.files import write_atomically

FILE_NAME, MOST_KEPT = "supervisor.sent.jsonl", 50


class Sent(Section):
    """`at_ns` is the system's time. `labrobfail run` sends a stop when the supervisor is gone."""

    at_ns: int
    message: Correction | Stop
    by_service: bool = False


class SentLog:
    """A line for each message. It is written at once but not synced, as no disk may delay a stop.

    `earlier` is what earlier processes sent, oldest first.
    """

    def __init__(self, path: Path) -> None:
        self._path = path
        self.earlier: list[Sent] = []
        with suppress(OSError):
            for line in path.read_bytes().splitlines()[-MOST_KEPT:]:
                # A full disk may have cut it short.
                with suppress(ValidationError):
                    self.earlier.append(Sent.model_validate_json(line))
            write_atomically(path, b"".join(map(_line, self.for_the_journal)))

    @property
    def stops_left_latched(self) -> list[Stop]:
        """The supervisor's last stop, unless it was lifted, and the service's since then."""
        stops: list[Stop] = []
        for each in self.earlier:
            if isinstance(each.message, Stop):
                stops = [*stops, each.message] if each.by_service else [each.message]
        return [stop for stop in stops if not stop.released]

    @property
    def for_the_journal(self) -> list[Sent]:
        """A stop that is still latched reaches the journal by itself."""
        return [
            each
            for each in self.earlier
            if isinstance(each.message, Correction) or each.message.released
        ]

    def add(self, message: Correction | Stop) -> None:
        _append(self._path, Sent(at_ns=time.time_ns(), message=message))


def add_service_stop(path: Path, stop: Stop) -> None:
    """Leave a stop for the next supervisor to take up."""
    _append(path, Sent(at_ns=time.time_ns(), message=stop, by_service=True))


def _append(path: Path, sent: Sent) -> None:
    with suppress(OSError), path.open("ab") as file:
        file.write(_line(sent))


def _line(sent: Sent) -> bytes:
    return sent.model_dump_json().encode() + b"\n"
