"""Reads a compressed picture's size from its header, which OpenCV cannot do without decoding it.

Pillow is not used: its size leaves out the tiles and chunks that OpenCV sets memory aside for.
"""

import re
import struct

from labrobfail_supervisor.cameras import tiff
from labrobfail_supervisor.core.errors import InputError

MOST_PIXELS = 70_000_000

Encoded = bytes | memoryview
Size = tuple[int, int]

_JPEG_MARKER = re.compile(rb"\xff[^\x00\x01\xd0-\xd8\xff]")
_JPEG_FRAMES = set(range(0xC0, 0xD0)) - {0xC4, 0xC8, 0xCC}
_MOST_SEGMENTS = 4096
_NETPBM = re.compile(rb"P[2356]\s+(?:#[^\r\n]*[\r\n]\s*)*(\d{1,9})\s+(\d{1,9})\s")
_WIDTH, _HEIGHT, _TILE_WIDTH, _TILE_HEIGHT = 256, 257, 322, 323


def require_within_limit(width: int, height: int) -> None:
    if width * height > MOST_PIXELS:
        raise InputError(
            f"a {width}x{height} image is over the limit of {MOST_PIXELS / 1e6:g} megapixels"
        )


def claimed_size(data: Encoded) -> Size | None:
    """Return width and height, or None if it is not JPEG, PNG, WebP, BMP, TIFF or Netpbm."""
    head = bytes(data[:16])
    try:
        if head.startswith(b"\xff\xd8\xff"):
            return _jpeg(data)
        if head.startswith(b"\x89PNG") and head.endswith(b"IHDR"):
            return _png(data)
        if head.startswith(b"RIFF") and head[8:12] == b"WEBP":
            return _webp(data, head[12:])
        if head.startswith(b"BM"):
            width, height = struct.unpack_from("<HH" if head[14:] == b"\x0c\0" else "<ii", data, 18)
            return abs(width), abs(height)
        if head.startswith(tiff.MAGICS):
            return tiff_size(tiff.directory(data))
        if header := _NETPBM.match(data[:1000]):
            return int(header[1]), int(header[2])
    except (struct.error, OverflowError):
        pass
    return None


def _jpeg(data: Encoded) -> Size | None:
    """Segments are stepped over, as one may hold a thumbnail. So are stray bytes, as in libjpeg."""
    at = 2
    for _ in range(_MOST_SEGMENTS):
        if (marker := _JPEG_MARKER.search(data, at)) is None:
            break
        length, height, width = struct.unpack_from(">HxHH", data, marker.end())
        if data[marker.end() - 1] in _JPEG_FRAMES:
            return width, height
        at = marker.end() + max(length, 2)
    return None


def _png(data: Encoded) -> Size | None:
    """OpenCV sets aside what a chunk claims, up to 4 GB, before it finds the data too short.

    It does so up to the first pixels, and in an animation beyond them.
    """
    at, last = 8, b"IDAT"
    for _ in range(_MOST_SEGMENTS):
        length, kind = struct.unpack_from(">I4s", data, at)
        if (at := at + length + 12) > len(data):
            break
        if kind == last:
            return struct.unpack_from(">II", data, 16)
        if kind in (b"acTL", b"fcTL"):
            last = b"IEND"
    return None


def _webp(data: Encoded, chunk: bytes) -> Size | None:
    if chunk == b"VP8X":
        width, height = (int.from_bytes(data[at : at + 3], "little") for at in (24, 27))
        return width + 1, height + 1
    if chunk == b"VP8L":
        [bits] = struct.unpack_from("<I", data, 21)
        return (bits & 0x3FFF) + 1, (bits >> 14 & 0x3FFF) + 1
    width, height = struct.unpack_from("<HH", data, 26)
    return (width & 0x3FFF, height & 0x3FFF) if chunk == b"VP8 " else None


def tiff_size(page: tiff.Directory) -> Size | None:
    """Return a page's size, or that of a tile over the limit, since a tile is decoded whole."""
    sides = dict.fromkeys((_WIDTH, _HEIGHT, _TILE_WIDTH, _TILE_HEIGHT), 0)
    for tag, side in page.tags:
        if tag in sides:
            if sides[tag] or not isinstance(side, int):
                return None
            sides[tag] = side
    picture, tile = (sides[_WIDTH], sides[_HEIGHT]), (sides[_TILE_WIDTH], sides[_TILE_HEIGHT])
    return tile if tile[0] * tile[1] > max(picture[0] * picture[1], MOST_PIXELS) else picture
