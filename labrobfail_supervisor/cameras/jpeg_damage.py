"""Detects damaged JPEGs. OpenCV fills in what is missing with grey, and does not say so."""

from typing import Any

import av
import cv2
import numpy as np
from numpy.typing import NDArray

from labrobfail_supervisor.cameras.image_size import Encoded

JPEG = b"\xff\xd8\xff"
_PROGRESSIVE, _RESTART_INTERVAL = b"\xff\xc2\x00", b"\xff\xdd\x00\x04"
_HEADER_BYTES, _FILLER = 200_000, 128


def is_damaged(data: Encoded, image: NDArray[Any], thorough: bool) -> bool:
    """Return whether a JPEG is damaged. Only one with grey blocks is read again to make sure.

    `thorough` reads nearly every picture again, which also finds many wrong bytes. It takes about a
    quarter longer. Webcams pad their restart intervals oddly, so these alone prove nothing.
    """
    header = bytes(data[:_HEADER_BYTES])
    unsure = _PROGRESSIVE in header or (thorough and _RESTART_INTERVAL not in header)
    return (unsure or _has_filler(image)) and not _decodes(data, "explode") and _decodes(data, "0")


def is_damaged_frame(data: bytes) -> bool:
    """Return whether a Motion JPEG frame is damaged, though FFmpeg has decoded it."""
    if _decodes(data, "explode") or not _decodes(data, "0"):
        return False
    image = cv2.imdecode(np.frombuffer(data, np.uint8), cv2.IMREAD_COLOR)
    return image is None or is_damaged(data, image, thorough=True)


def _has_filler(image: NDArray[Any]) -> bool:
    grey = image[4::8, 8::16] == _FILLER
    return bool((grey[..., 0] & grey[..., 1] & grey[..., 2]).any())


def _decodes(data: Encoded, on_errors: str) -> bool:
    """FFmpeg can be told to give up at an error. Some kinds of JPEG it cannot read at all."""
    codec = av.CodecContext.create("mjpeg", "r")
    codec.options, codec.thread_count = {"err_detect": on_errors, "lowres": "3"}, 1
    try:
        return bool(codec.decode(av.Packet(bytes(data))))
    except av.FFmpegError:
        return False
