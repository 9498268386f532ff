"""A copy of the last seconds of pictures that outlasts the journal's process.

It is kept in shared memory, so that a cell's cameras do not wear out its disk.
"""

import os
import shutil
import struct
from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO

from labrobfail_supervisor.recordings.bag import Picture

SHARED_MEMORY = Path("/dev/shm")
PART_S = 2.0
MOST_BYTES, KEPT_FREE_BYTES = 32e6, 128e6
"""DDS passes large images through the same memory, and comes first."""
_HEAD = struct.Struct("<dqHI")
"""When the picture came, its stamp, and the lengths of its camera's name and of its JPEG."""


class Spool:
    """Appends each picture to a file, and drops files after `span_s`. It raises no error."""

    def __init__(self, journal_id: str, span_s: float) -> None:
        self._folder, self._span_s = (
            SHARED_MEMORY / f"labrobfail-{os.getuid()}-{journal_id}",
            span_s,
        )
        self._parts: deque[tuple[float, Path]] = deque()
        self._file: BinaryIO | None = None
        self._usable = False
        with suppress(OSError):
            self._folder.mkdir(mode=0o700, exist_ok=True)
            self._usable = self._folder.lstat().st_uid == os.getuid()

    def left_behind(self) -> Iterator[tuple[Picture, float]]:
        """Yield what a killed process had, oldest first, each with the time at which it came."""
        with suppress(OSError, ValueError):
            paths = self._folder.iterdir() if self._usable else ()
            self._parts = deque(sorted((float(path.name), path) for path in paths))
            for _, path in self._parts:
                yield from _pictures(path.read_bytes())

    def add(self, picture: Picture, at: float) -> None:
        with suppress(OSError):
            if self._usable and not (self._parts and 0 <= at - self._parts[-1][0] < PART_S):
                self._begin_part(at)
            if self._file:
                name = picture.camera.encode()
                head = _HEAD.pack(at, picture.stamp_ns, len(name), len(picture.jpeg))
                self._file.write(head + name + picture.jpeg)

    def remove(self) -> None:
        if self._file:
            self._file.close()
        shutil.rmtree(self._folder, ignore_errors=True)

    def _begin_part(self, at: float) -> None:
        if self._file:
            self._file.close()
        self._file = None
        while self._parts and (
            abs(at - self._parts[0][0]) > self._span_s + PART_S
            or sum(path.stat().st_size for _, path in self._parts) > MOST_BYTES
        ):
            self._parts.popleft()[1].unlink()
        if shutil.disk_usage(self._folder).free > KEPT_FREE_BYTES:
            self._file = (path := self._folder / repr(at)).open("ab", buffering=0)
            self._parts.append((at, path))


def _pictures(data: bytes) -> Iterator[tuple[Picture, float]]:
    """The last may be cut short."""
    start = 0
    while start + _HEAD.size <= len(data):
        at, stamp_ns, name_bytes, jpeg_bytes = _HEAD.unpack_from(data, start)
        jpeg_at = start + _HEAD.size + name_bytes
        if (start := jpeg_at + jpeg_bytes) <= len(data):
            name = data[jpeg_at - name_bytes : jpeg_at].decode()
            yield Picture(name, stamp_ns, data[jpeg_at:start]), at
