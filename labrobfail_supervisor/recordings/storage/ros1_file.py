"""Reads ROS 1 bags, even without the index that `rosbags` needs and a killed recorder omits."""

import bz2
import io
import struct
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import IO, NamedTuple

import lz4.frame

from labrobfail_supervisor.recordings.storage.entries import (
    LARGEST_RECORD,
    ROS1,
    Block,
    DamagedError,
    Stored,
    Topic,
    ros2_type,
)

MAGIC = b"#ROSBAG "
_START = len(b"#ROSBAG V2.0\n")
_MESSAGE, _CHUNK, _CHUNK_INFO, _CONNECTION = b"\2", b"\5", b"\6", b"\7"
_DAMAGE = (struct.error, KeyError, ValueError, OSError, RuntimeError, DamagedError)


class _Record(NamedTuple):
    fields: dict[bytes, bytes]
    data: bytes
    whole: bool

    @property
    def kind(self) -> bytes:
        return self.fields.get(b"op", b"")

    def number(self, name: bytes) -> int:
        return int.from_bytes(self.fields.get(name, b""), "little")

    def time_ns(self, name: bytes) -> int:
        nanoseconds, seconds = divmod(self.number(name), 2**32)
        return seconds * 10**9 + nanoseconds


class Ros1File:
    def __init__(self, path: Path) -> None:
        self._file, self._size = path.open("rb"), path.stat().st_size

    def close(self) -> None:
        self._file.close()

    def channels(self) -> dict[int, Topic]:
        scanned = (record for _, records, _ in self._groups(_START) for record in records)
        return _listed(self._index()) or _listed(scanned)

    def span_ns(self) -> tuple[int, int] | None:
        if not (chunks := [record for record in self._index() if record.kind == _CHUNK_INFO]):
            return None
        first_ns = min(chunk.time_ns(b"start_time") for chunk in chunks)
        return first_ns, max(chunk.time_ns(b"end_time") for chunk in chunks)

    def blocks(self, place: int | None = None) -> Iterator[Block]:
        for start, records, damaged in self._groups(place or _START):
            messages = [
                Stored(record.number(b"conn"), record.time_ns(b"time"), record.data)
                for record in records
                if record.kind == _MESSAGE
            ]
            yield Block(start, messages, damaged)
        if not self._index():
            raise DamagedError("is cut short")

    def _index(self) -> list[_Record]:
        with suppress(OverflowError, *_DAMAGE):
            self._file.seek(_START)
            if place := _record(self._file).number(b"index_pos"):
                return [record for _, records, _ in self._groups(place) for record in records]
        return []

    def _groups(self, place: int) -> Iterator[tuple[int, list[_Record], bool]]:
        """Each record or each chunk's records, with their place and whether they are damaged."""
        while place < self._size:
            self._file.seek(place)
            record, end = _record(self._file), self._file.tell()
            if record.kind == _CHUNK:
                records, damaged = _chunk(record)
                yield place, records, damaged and record.whole
            elif record.whole:
                yield place, [record], False
            if not record.whole:
                raise DamagedError("is cut short")
            place = end


def _listed(records: Iterable[_Record]) -> dict[int, Topic]:
    connections, counts = {}, Counter[int]()
    with suppress(*_DAMAGE):
        for record in records:
            if record.kind == _CONNECTION:
                name = "/" + record.fields[b"topic"].decode().lstrip("/")
                connections[record.number(b"conn")] = name, _fields(record.data)[b"type"].decode()
            elif record.kind == _MESSAGE:
                counts[record.number(b"conn")] += 1
            elif record.kind == _CHUNK_INFO:
                counts.update(dict(struct.iter_unpack("<II", record.data)))
    return {
        number: Topic(name, ros2_type(kind), counts[number], ROS1)
        for number, (name, kind) in connections.items()
    }


def _record(file: IO[bytes]) -> _Record:
    fields = _fields(_counted(file)[0])
    return _Record(fields, *_counted(file))


def _counted(file: IO[bytes]) -> tuple[bytes, bool]:
    """The bytes that follow their count, and whether all are there."""
    if len(head := file.read(4)) < 4:
        raise DamagedError("is cut short")
    if (length := int.from_bytes(head, "little")) > LARGEST_RECORD:
        raise DamagedError("is damaged")
    data = file.read(length)
    return data, len(data) == length


def _fields(header: bytes) -> dict[bytes, bytes]:
    if not header:
        raise DamagedError("is damaged")
    fields, file = {}, io.BytesIO(header)
    while file.tell() < len(header):
        name, _, value = _counted(file)[0].partition(b"=")
        fields[name] = value
    return fields


def _chunk(chunk: _Record) -> tuple[list[_Record], bool]:
    """The records up to any damage, and whether there is some."""
    records: list[_Record] = []
    try:
        data = {
            b"none": bytes,
            b"bz2": bz2.BZ2Decompressor().decompress,
            b"lz4": lz4.frame.LZ4FrameDecompressor().decompress,
        }[chunk.fields[b"compression"]](chunk.data)
        file = io.BytesIO(data)
        while file.tell() < len(data):
            if not (record := _record(file)).whole:
                return records, True
            records.append(record)
    except _DAMAGE:
        return records, True
    return records, len(data) != chunk.number(b"size")
