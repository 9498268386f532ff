"""The pictures in one file, which a TIFF stack or an animated PNG or WebP has several of."""

import struct
from collections.abc import Iterator, Sequence
from functools import lru_cache, partial
from typing import Any

import cv2
import numpy as np

from labrobfail_supervisor.cameras import tiff
from labrobfail_supervisor.cameras.decoding import DECODE_FLAGS, Decoder
from labrobfail_supervisor.cameras.frames import Pixels
from labrobfail_supervisor.cameras.image_size import claimed_size, require_within_limit, tiff_size
from labrobfail_supervisor.core.errors import InputError
from labrobfail_supervisor.recordings.tracks import MakePixels, unreadable

BATCH_PIXELS, MOST_ANIMATED_PIXELS = 30_000_000, 300_000_000
_SUBFILE_KIND, _PREVIEW_OR_MASK = 254, 0b101


def pages(data: bytes, decoder: Decoder) -> Iterator[MakePixels]:
    """Yield what makes each picture. Raises InputError for a size over the limit."""
    stack = data.startswith(tiff.MAGICS)
    sizes, whole = _tiff_pages(data) if stack else _frames(data)
    if len(sizes) > 1:
        for size in sizes:
            require_within_limit(*size[:2])
        # OpenCV finds a page only from the start, and decodes an animation only as a whole.
        pixels = max(width * height for width, height, _ in sizes)
        batch = max(BATCH_PIXELS // pixels, 1) if stack else len(sizes)
        if batch * pixels > MOST_ANIMATED_PIXELS:
            raise InputError(f"its {batch} frames are too many for a picture; save it as a video")
        decode = lru_cache(1)(lambda first: _decoded(data, first, min(first + batch, len(sizes))))

        def page(number: int) -> Pixels:
            images = decode(number - number % batch)[number % batch :]
            images = images or (_decoded(data, number, number + 1) if stack else ())
            if not images or images[0].dtype not in (np.uint8, np.uint16):
                raise InputError(f"its page {number + 1} cannot be decoded")
            return decoder.eight_bit(cv2.cvtColor(images[0], cv2.COLOR_BGR2RGB))

        yield from (partial(page, number) for number, size in enumerate(sizes) if size[2])
    else:
        yield partial(decoder.compressed, data)
    if sizes and not whole:
        yield unreadable(f"it is cut short or damaged after its page {len(sizes)}")


def _decoded(data: bytes, first: int, end: int) -> Sequence[Any]:
    try:
        return cv2.imdecodemulti(np.frombuffer(data, np.uint8), DECODE_FLAGS, None, (first, end))[1]
    except cv2.error:
        return ()


def _tiff_pages(data: bytes) -> tuple[list[tuple[int, int, bool]], bool]:
    """Each page's size and whether it is a picture of its own, and whether those are all."""
    sizes: list[tuple[int, int, bool]] = []
    try:
        for page in tiff.directories(data):
            if not (size := tiff_size(page)) or not all(size):
                return sizes, False
            kind = dict(page.tags).get(_SUBFILE_KIND)
            sizes.append((*size, not (isinstance(kind, int) and kind & _PREVIEW_OR_MASK)))
    except (struct.error, OverflowError):
        return sizes, False
    return sizes, True


def _frames(data: bytes) -> tuple[list[tuple[int, int, bool]], bool]:
    """The same of an animation's frames, each of which begins with a chunk of one kind."""
    webp, count = data.startswith(b"RIFF"), 0
    if not (webp or data.startswith(b"\x89PNG")) or not (size := claimed_size(data)):
        return [], True
    at = 12 if webp else 8
    while at + 8 <= len(data):
        if webp:
            kind, length = struct.unpack_from("<4sI", data, at)
        else:
            length, kind = struct.unpack_from(">I4s", data, at)
        at += length + (8 + length % 2 if webp else 12)
        count += kind in (b"ANMF", b"fcTL")
    whole = len(data) >= 8 + int.from_bytes(data[4:8], "little") if webp else b"IEND" in data
    return [(*size, True)] * count if all(size) else [], whole
