"""The answers of a benchmark that has not finished, from which it resumes."""

import fcntl
import hashlib
import json
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from pydantic import TypeAdapter, ValidationError

from labrobfail_supervisor.core.errors import InputError
from labrobfail_supervisor.datagen.index import INDEX, RECIPE, IndexEntry
from labrobfail_supervisor.evaluation.bench.answering import Answer
from labrobfail_supervisor.evaluation.bench.scoring import EpisodeResult
from labrobfail_supervisor.evaluation.fingerprints import (
    code_fingerprint,
    detector_files,
    fingerprint,
)
from labrobfail_supervisor.files import path_in_errors
from labrobfail_supervisor.supervision.config import Detectors

_LINE = TypeAdapter(tuple[str, Answer, bool | None])


class Checkpoint:
    """A file beside the report, with a line for each episode.

    It is named for the data set, the code, the detector and the `options`, so that no other run
    takes its answers.
    """

    def __init__(self, out: Path, data: Path, detectors: Detectors, options: object) -> None:
        files = fingerprint([data / RECIPE, data / INDEX, *detector_files(detectors)])
        key = json.dumps([files, code_fingerprint(""), detectors.model_dump(mode="json"), options])
        digest = hashlib.sha256(key.encode()).hexdigest()[:8]
        self._path = out.with_name(f"{out.name}-{digest}.unfinished")

    @contextmanager
    def opened(self, entries: Sequence[IndexEntry]) -> Iterator[list[EpisodeResult]]:
        """Yield the results so far. An episode whose line is damaged is judged again."""
        by_id, results = {entry.id: entry for entry in entries}, {}
        with self._path.open("a+b") as self._file:
            try:
                fcntl.flock(self._file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                raise InputError(f"another `bench` is writing to {self._path}") from None
            self._file.seek(0)
            for line in self._file:
                with suppress(ValidationError, KeyError):
                    name, answer, rescued = _LINE.validate_json(line)
                    results[name] = EpisodeResult(by_id[name], answer, rescued)
            yield list(results.values())

    def add(self, result: EpisodeResult) -> None:
        """The line break comes first, so that a line that a kill cut short spoils no other."""
        line = _LINE.dump_json((result.entry.id, result.answer, result.rescued), exclude_unset=True)
        with path_in_errors(self._path):
            self._file.write(b"\n" + line)
            self._file.flush()

    def remove(self) -> None:
        self._path.unlink(missing_ok=True)
