"""Reads MCAP files, even those cut short, of which the libraries lose the last chunk or all."""

import io
import struct
import zlib
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import IO

import lz4.frame
import zstandard

from labrobfail_supervisor.recordings.storage.entries import (
    LARGEST_RECORD,
    Block,
    DamagedError,
    Stored,
    Topic,
    ros2_type,
)

MAGIC = b"\x89MCAP0\r\n"
_FOOTER, _SCHEMA, _CHANNEL, _MESSAGE, _CHUNK, _STATISTICS = 2, 3, 4, 5, 6, 11
_MESSAGE_HEAD = struct.Struct("<H4xQ8x")
_DAMAGE = (struct.error, UnicodeDecodeError, zstandard.ZstdError, RuntimeError, DamagedError)

Record = tuple[int, bytes]


class McapFile:
    def __init__(self, path: Path) -> None:
        self._file = path.open("rb")

    def close(self) -> None:
        self._file.close()

    def channels(self) -> dict[int, Topic]:
        listed = _listed(self._summary())
        if any(topic.messages for topic in listed.values()):
            return listed
        return _listed(record for _, records, _ in self._groups(len(MAGIC)) for record in records)

    def span_ns(self) -> tuple[int, int] | None:
        for kind, body in self._summary():
            if kind == _STATISTICS and len(body) >= 42:
                return _number(body, "<26xQ"), _number(body, "<34xQ")
        return None

    def blocks(self, place: int | None = None) -> Iterator[Block]:
        for start, records, damaged in self._groups(place or len(MAGIC)):
            bodies = [body for kind, body in records if kind == _MESSAGE]
            messages = [
                Stored._make((*_MESSAGE_HEAD.unpack_from(body), body[_MESSAGE_HEAD.size :]))
                for body in bodies
                if len(body) >= _MESSAGE_HEAD.size
            ]
            yield Block(start, messages, damaged or len(messages) < len(bodies))

    def _summary(self) -> list[Record]:
        with suppress(OSError, OverflowError, ValueError, *_DAMAGE):
            self._file.seek(-28, io.SEEK_END)
            summary_start, _, _, magic = struct.unpack("<QQI8s", self._file.read())
            if magic == MAGIC and summary_start:
                return [each for _, records, _ in self._groups(summary_start) for each in records]
        return []

    def _groups(self, place: int) -> Iterator[tuple[int, list[Record], bool]]:
        """Each record or each chunk's records, with their place and whether they are damaged."""
        while True:
            self._file.seek(place)
            kind, body, whole = _record(self._file)
            if kind == _FOOTER:
                return
            if kind == _CHUNK:
                records, damaged = _chunk(body)
                yield place, records, damaged and whole
            elif whole:
                yield place, [(kind, body)], False
            if not whole:
                raise DamagedError("is cut short")
            place += 9 + len(body)


def _listed(records: Iterable[Record]) -> dict[int, Topic]:
    types, channels, counts = {0: "?"}, {}, Counter[int]()
    with suppress(*_DAMAGE):
        for kind, body in records:
            if kind == _SCHEMA:
                types[_number(body, "<H")] = ros2_type(_text(body, 2))
            elif kind == _CHANNEL:
                serialisation = _text(body, 8 + _number(body, "<4xI"))
                channels[_number(body, "<H")] = _text(body, 4), _number(body, "<2xH"), serialisation
            elif kind == _MESSAGE:
                counts[_number(body, "<H")] += 1
            elif kind == _STATISTICS and not counts:
                counts.update(dict(struct.iter_unpack("<HQ", body[46:][: _number(body, "<42xI")])))
    return {
        channel: Topic(name, types.get(schema, "?"), counts[channel], serialisation)
        for channel, (name, schema, serialisation) in channels.items()
    }


def _record(file: IO[bytes]) -> tuple[int, bytes, bool]:
    """Its kind, its body, and whether that is whole."""
    if len(head := file.read(9)) < 9:
        raise DamagedError("is cut short")
    kind, length = struct.unpack("<BQ", head)
    if not kind or length > LARGEST_RECORD:
        raise DamagedError("is damaged")
    body = file.read(length)
    return kind, body, len(body) == length


def _chunk(body: bytes) -> tuple[list[Record], bool]:
    """The records up to any damage, and whether there is some."""
    records: list[Record] = []
    try:
        file = io.BytesIO(data := _unpacked(body))
        while file.tell() < len(data):
            kind, inner, whole = _record(file)
            if not whole:
                return records, True
            records.append((kind, inner))
        length, checksum = struct.unpack_from("<16xQI", body)
    except _DAMAGE:
        return records, True
    return records, length != len(data) or bool(checksum and checksum != zlib.crc32(data))


def _unpacked(chunk: bytes) -> bytes:
    compression = _text(chunk, 28)
    packed = chunk[40 + len(compression) :]
    if compression == "zstd":
        return zstandard.ZstdDecompressor().decompressobj().decompress(packed)
    if compression == "lz4":
        return bytes(lz4.frame.LZ4FrameDecompressor().decompress(packed))
    if compression:
        raise DamagedError(f"has the unknown compression '{compression:.20}'")
    return packed


def _number(body: bytes, form: str) -> int:
    return int(struct.unpack_from(form, body)[0])


def _text(body: bytes, start: int) -> str:
    return body[start + 4 : start + 4 + _number(body, f"<{start}xI")].decode()
