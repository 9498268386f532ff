"""The supervisor's latest corrections and stops, kept so that a kill loses none of them."""

import time
from contextlib import suppress
from pathlib import Path

from pydantic import ValidationError

from labrobfail_supervisor.core.signals import Correction, Stop
from labrobfail_supervisor.documents.schema import Section
from labrobfail_supervisor.files import write_atomically

MOST_KEPT = 50


class Sent(Section):
    """`at_ns` is the system's time."""

    at_ns: int
    message: Correction | Stop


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
    def stop_left_latched(self) -> Stop | None:
        stops = [each.message for each in self.earlier if isinstance(each.message, Stop)]
        return stops[-1] if stops and not stops[-1].released else None

    @property
    def for_the_journal(self) -> list[Sent]:
        """A stop that is still latched reaches the journal by itself."""
        return [
            each
            for each in self.earlier
            if isinstance(each.message, Correction) or each.message.released
        ]

    def add(self, message: Correction | Stop) -> None:
        with suppress(OSError), self._path.open("ab") as file:
            file.write(_line(Sent(at_ns=time.time_ns(), message=message)))


def _line(sent: Sent) -> bytes:
    return sent.model_dump_json().encode() + b"\n"
