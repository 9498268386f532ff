"""Converts the samples of an `Image` message to RGB, keeping their bit depth."""

from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from labrobfail_supervisor.cameras.image_size import Encoded, require_within_limit
from labrobfail_supervisor.core.errors import InputError, not_one_of

# ROS names a Bayer pattern by its first row and OpenCV by its second, so RGGB is BayerBG.
_BAYER = {
    "rggb": cv2.COLOR_BayerBG2RGB,
    "bggr": cv2.COLOR_BayerRG2RGB,
    "gbrg": cv2.COLOR_BayerGR2RGB,
    "grbg": cv2.COLOR_BayerGB2RGB,
}
_PLAIN = {
    "rgb": (3, None),
    "bgr": (3, cv2.COLOR_BGR2RGB),
    "rgba": (4, cv2.COLOR_RGBA2RGB),
    "bgra": (4, cv2.COLOR_BGRA2RGB),
    "mono": (1, cv2.COLOR_GRAY2RGB),
    **{f"bayer_{pattern}": (1, code) for pattern, code in _BAYER.items()},
}
# Encoding: bytes a sample, samples a pixel, OpenCV's conversion to RGB.
INTERLEAVED: dict[str, tuple[int, int, int | None]] = {
    **{f"{name}{8 * size}": (size, *form) for name, form in _PLAIN.items() for size in (1, 2)},
    "yuv422": (1, 2, cv2.COLOR_YUV2RGB_UYVY),
    "uyvy": (1, 2, cv2.COLOR_YUV2RGB_UYVY),
    "yuv422_yuy2": (1, 2, cv2.COLOR_YUV2RGB_YUY2),
    "yuyv": (1, 2, cv2.COLOR_YUV2RGB_YUY2),
    "8UC1": (1, 1, cv2.COLOR_GRAY2RGB),
    "8UC3": (1, 3, cv2.COLOR_BGR2RGB),
    "8UC4": (1, 4, cv2.COLOR_BGRA2RGB),
    "16UC3": (2, 3, cv2.COLOR_BGR2RGB),
    "16UC4": (2, 4, cv2.COLOR_BGRA2RGB),
}
_SEMI_PLANAR = {"nv12": cv2.COLOR_YUV2RGB_NV12, "nv21": cv2.COLOR_YUV2RGB_NV21, "nv24": None}
ENCODINGS = (*INTERLEAVED, *_SEMI_PLANAR)
DEPTH_ENCODINGS = ("16UC1", "16SC1", "32SC1", "32FC1", "64FC1")
_SPELLINGS = {name.lower(): name for name in (*ENCODINGS, *DEPTH_ENCODINGS)}


def standard_spelling(encoding: str) -> str:
    """Return an encoding as ROS spells it. Some drivers write `NV12` or `RGB8`."""
    return _SPELLINGS.get(encoding.strip().lower(), encoding)


def raw_rgb(
    data: Encoded, encoding: str, width: int, height: int, step: int, big_endian: bool
) -> NDArray[Any]:
    """Return height x width x 3 samples of 8 or 16 bits. Raises InputError."""
    encoding = standard_spelling(encoding)
    if encoding not in ENCODINGS:
        depth = "this is a depth image: " * (encoding in DEPTH_ENCODINGS)
        raise InputError(depth + not_one_of("image encoding", encoding, ENCODINGS))
    require_within_limit(width, height)
    size, channels, conversion = INTERLEAVED.get(encoding, (1, 1, None))
    halved = encoding in ("nv12", "nv21")
    if min(width, height) < 2 or (width % 2 and channels == 2) or (halved and (width | height) % 2):
        raise InputError(f"a {encoding} image cannot be {width}x{height}")
    # The rows of the second plane, counted in rows as long as those of the first.
    lines = height + (height // 2 if halved else 2 * height if encoding == "nv24" else 0)
    row_bytes = width * channels * size
    if lines > height and step * height == len(data) and len(data) % lines == 0:
        # depthai's step is the size of both planes divided by the height.
        step = max(len(data) // lines, width)
    step = step or row_bytes
    if step < row_bytes or len(data) < step * lines:
        raise InputError(
            f"a {width}x{height} {encoding} image needs a step of at least {row_bytes} and "
            f"{max(step, row_bytes) * lines} bytes, but has {step} and {len(data)}"
        )
    rows = np.frombuffer(data, np.uint8, step * lines).reshape(lines, step)
    if encoding == "nv24":
        return _nv24(rows[:height, :width], rows[height:].reshape(height, step, 2)[:, :width])
    samples = np.ascontiguousarray(rows[:, :row_bytes]).view(f"{'>' if big_endian else '<'}u{size}")
    image = samples.astype(f"u{size}", copy=False).reshape(lines, width, channels)
    conversion = _SEMI_PLANAR.get(encoding, conversion)
    return image if conversion is None else cv2.cvtColor(image, conversion)


def _nv24(luma: NDArray[np.uint8], chroma: NDArray[np.uint8]) -> NDArray[Any]:
    """OpenCV has video-range YUV only with shared chroma, so each pixel goes in as a pair."""
    pairs = np.dstack([luma, chroma[..., 0], luma, chroma[..., 1]]).reshape(len(luma), -1, 2)
    return np.ascontiguousarray(cv2.cvtColor(pairs, cv2.COLOR_YUV2RGB_YUY2)[:, ::2])
