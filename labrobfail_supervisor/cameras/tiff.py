"""Reads the directories of tags that make up a TIFF's pages and any picture's EXIF."""

import struct
from collections.abc import Iterator
from typing import NamedTuple

MAGICS = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")
MOST_TAGS = 4096
_TEXT, _NUMBERS = 2, {3: "H", 4: "I", 13: "I", 16: "Q"}
_LONGEST_TEXT = 64


class Directory(NamedTuple):
    """Each tag with its first number, its text, or None. `following` is 0 for the last."""

    tags: list[tuple[int, int | bytes | None]]
    following: int


def directory(data: bytes | memoryview, at: int | None = None) -> Directory:
    """Read the directory at an offset, or the first. Raises struct.error or OverflowError."""
    order, big = "<" if data[:2] == b"II" else ">", b"+" in bytes(data[:4])
    word, counter = (f"{order}Q", f"{order}Q") if big else (f"{order}I", f"{order}H")
    word_bytes = struct.calcsize(word)

    def number(form: str, start: int) -> int:
        return int(struct.unpack_from(form, data, start)[0])

    at = number(word, word_bytes) if at is None else at
    if (count := number(counter, at)) > MOST_TAGS:
        raise struct.error("too many tags")
    at += struct.calcsize(counter)
    tags: list[tuple[int, int | bytes | None]] = []
    for _ in range(count):
        tag, kind = struct.unpack_from(f"{order}HH", data, at)
        length, start = number(word, at + 4), at + 4 + word_bytes
        at = start + word_bytes
        if kind == _TEXT:
            start = number(word, start) if length > word_bytes else start
            tags.append((tag, bytes(data[start : start + min(length, _LONGEST_TEXT)])))
        elif kind in _NUMBERS and (big or kind != 16):
            tags.append((tag, number(order + _NUMBERS[kind], start)))
        else:
            tags.append((tag, None))
    return Directory(tags, number(word, at) if at + word_bytes <= len(data) else at)


def directories(data: bytes | memoryview) -> Iterator[Directory]:
    """Yield the directory of each page. Raises as `directory` does."""
    at, seen = None, set[int | None]()
    while at != 0 and at not in seen:
        seen.add(at)
        yield (page := directory(data, at))
        at = page.following
