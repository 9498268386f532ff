"""Queues step events while a long protocol that they announce is read on another thread."""

from collections import deque
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress

from labrobfail_supervisor.core.errors import InputError
from labrobfail_supervisor.core.signals import StepEvent
from labrobfail_supervisor.detectors.interface import ProtocolPreviewer
from labrobfail_supervisor.supervision.progress import Announced, Progress, read_announced

SHORT_CHARACTERS = 4_000
"""A protocol up to this length is read within a few milliseconds, which is not worth a hold."""


class Announcements:
    """Hands on step events in order, each once its protocol has been read.

    Without a `reader`, as on a stepped clock, every protocol is read at once.

    The reader also shows it to the `previewers`, which must not be asked to judge while `waiting`.
    """

    def __init__(
        self,
        progress: Progress,
        reader: ThreadPoolExecutor | None,
        previewers: list[ProtocolPreviewer],
    ) -> None:
        self._progress, self._reader, self._previewers = progress, reader, previewers
        self._waiting: deque[tuple[StepEvent, Future[Announced] | None]] = deque()
        self._last_text = ""

    @property
    def waiting(self) -> bool:
        return bool(self._waiting)

    def add(self, event: StepEvent) -> None:
        text, reading = event.protocol_yaml, None
        if self._waiting and event == self._waiting[-1][0]:
            return
        long = len(text) > SHORT_CHARACTERS and not event.ends_run
        new = text != self._last_text if self._waiting else self._progress.is_new(text)
        if self._reader and long and new:
            reading = self._reader.submit(self._read, text)
        self._last_text = text or self._last_text
        self._waiting.append((event, reading))

    def take(self) -> Iterator[StepEvent]:
        """Yield the events that can now be followed, in the order in which they came."""
        while self._waiting:
            event, reading = self._waiting[0]
            if reading:
                if not reading.done():
                    return
                self._progress.adopt(reading.result())
            self._waiting.popleft()
            yield event

    def _read(self, text: str) -> Announced:
        announced = read_announced(text)
        for detector in self._previewers:
            # A refusal comes back as its verdict.
            with suppress(InputError):
                if announced.protocol:
                    detector.preview(announced.protocol)
        return announced
