"""The order in which a folder's pictures were taken."""

import math
import re
import struct
from collections.abc import Callable, Sequence
from contextlib import suppress
from decimal import Decimal
from itertools import takewhile, zip_longest
from pathlib import Path
from typing import Any

from labrobfail_supervisor.cameras import tiff

_HEADER_BYTES = 100_000
_EXIF = re.compile(rb"(?:^|Exif\0\0|eXIf)(?=II\*\0|MM\0\*)")
_EXIF_DIRECTORY, _TAKEN, _TAKEN_FRACTION = 0x8769, 0x9003, 0x9291
_DECIMAL = r"(?<![\d.])\d+\.\d+(?!\.?\d)"
_HALF_DAY = re.compile(r"(?<!\d)(\d\d?)(\D\d\d\D\d\d(?:\D\d+)?)[\W_]?([ap])m(?![a-z])")
_YEAR_LAST = re.compile(r"(?<![\d.])(\d\d?)([-_.])(\d\d?)\2(20\d\d)(?!\d)")
_SIGN = r"(?:(?<![^=_])-)?"
_COUNTER = re.compile(r"\D*(\d{4})")
_RANDOM = re.compile(r"(?=.*[a-f].*\d.*[a-f])[0-9a-f-]{16,}")


def in_order_taken(files: Sequence[Path], warn: Callable[[str], None]) -> list[Path]:
    """Sort pictures by EXIF if all have it, and else by the numbers and times in their names."""
    if len(files) > 1 and all(_RANDOM.fullmatch(file.stem.lower()) for file in files):
        ordered, unordered = sorted(files, key=lambda file: file.stat().st_mtime_ns), True
    else:
        ordered, unordered = _by_name(files), False
    moments = list(takewhile(bool, map(_moment_taken, ordered)))
    if len(moments) == len(files):
        return sorted(ordered, key=dict(zip(ordered, moments, strict=True)).__getitem__)
    if unordered:
        warn("its pictures' names tell no order, so they were taken in the order of their saving")
    return ordered


def _by_name(files: Sequence[Path]) -> list[Path]:
    fractions = [each.split(".")[1] for file in files for each in re.findall(_DECIMAL, file.stem)]
    # `0.25` comes before `0.5`. But a number is not printed as `1.10`, which follows `1.9`.
    decimal = not any(len(each) > 1 and each.endswith("0") for each in fractions)

    number = re.compile(f"({_SIGN}(?:{_DECIMAL if decimal else '(?!)'}|\\d+))", re.ASCII)
    names = _with_sortable_times([file.stem.lower() for file in files])
    parts = [number.split(name) for name in _unwrapped(names)]
    numbers = [tuple(map(Decimal, each[1::2])) for each in parts]
    keys: Sequence[Any] = [
        list(zip_longest(each[::2], own, fillvalue=Decimal("-inf")))
        for each, own in zip(parts, numbers, strict=True)
    ]
    # In `pick_1`, `carry_2` and `place_3` the count runs on through the words.
    if len(set(numbers)) == len(files) and len(set(map(len, numbers))) == 1:
        keys = numbers
    return [file for _, file in sorted(zip(keys, files, strict=True))]


def _with_sortable_times(names: list[str]) -> list[str]:
    """Day and month are taken in the order that is possible and puts the dates closest together."""

    def span(day: int, month: int) -> float:
        dates = [found for name in names for found in _YEAR_LAST.finditer(name)]
        days = [int(each[4]) * 372 + int(each[month]) * 31 + int(each[day]) for each in dates]
        possible = all(int(each[month]) <= 12 for each in dates)
        return max(days, default=0) - min(days, default=0) if possible else math.inf

    def whole_day(time: re.Match[str]) -> str:
        return f"{int(time[1]) % 12 + 12 * (time[3] == 'p')}{time[2]}"

    date = r"\4-\3-\1" if span(1, 3) <= span(3, 1) else r"\4-\1-\3"
    return [_YEAR_LAST.sub(date, _HALF_DAY.sub(whole_day, name)) for name in names]


def _unwrapped(names: list[str]) -> list[str]:
    """A camera counts up to 9999, and then begins again."""
    counts = [int(found[1]) for name in names if (found := _COUNTER.fullmatch(name))]
    low, high = [n for n in counts if n < 2500], [n for n in counts if n >= 7500]
    if not (low and high) or len(low + high) < len(names) or min(low) + 9999 - max(high) > 50:
        return names
    return [str(n + 10_000 * (n < 2500)) for n in counts]


def _moment_taken(file: Path) -> bytes:
    """As text that sorts by time. Empty if the file does not say."""
    with suppress(OSError, struct.error, OverflowError), file.open("rb") as source:
        if found := _EXIF.search(header := source.read(_HEADER_BYTES)):
            exif = header[found.end() :]
            at = dict(tiff.directory(exif).tags).get(_EXIF_DIRECTORY)
            tags = dict(tiff.directory(exif, at).tags) if isinstance(at, int) else {}
            taken, fraction = tags.get(_TAKEN), tags.get(_TAKEN_FRACTION)
            if isinstance(taken, bytes) and re.match(rb"[12]\d{3}(\D\d\d){5}", taken):
                digits = fraction.strip(b"\0 ") if isinstance(fraction, bytes) else b""
                return taken[:19] + digits.ljust(9, b"0")
    return b""
