"""From the bytes of `Image` and `CompressedImage` messages to RGB pictures."""

from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from labrobfail_supervisor.core.errors import InputError, not_one_of
from labrobfail_supervisor.core.frames import Pixels
from labrobfail_supervisor.core.image_size import claimed_size, require_within_limit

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
ENCODINGS: dict[str, tuple[int, int, int | None]] = {
    **{f"{name}{8 * size}": (size, *form) for name, form in _PLAIN.items() for size in (1, 2)},
    "yuv422": (1, 2, cv2.COLOR_YUV2RGB_UYVY),
    "uyvy": (1, 2, cv2.COLOR_YUV2RGB_UYVY),
    "yuv422_yuy2": (1, 2, cv2.COLOR_YUV2RGB_YUY2),
    "yuyv": (1, 2, cv2.COLOR_YUV2RGB_YUY2),
    "8UC1": (1, 1, cv2.COLOR_GRAY2RGB),
    "8UC3": (1, 3, cv2.COLOR_BGR2RGB),
    "8UC4": (1, 4, cv2.COLOR_BGRA2RGB),
}


class Decoder:
    """Decodes the frames of one camera.

    Sensors put 10, 12 or 14 bits into 16-bit encodings without saying so. The depth is taken from
    the brightest sample so far, and never shrinks, so that brightness does not flicker.
    """

    def __init__(self) -> None:
        self._bits = 10

    def raw(
        self,
        data: bytes | memoryview,
        encoding: str,
        width: int,
        height: int,
        step: int,
        big_endian: bool = False,
    ) -> Pixels:
        """The picture may share its memory with `data`, which must then stay as it is."""
        if encoding not in ENCODINGS:
            raise InputError(not_one_of("image encoding", encoding, ENCODINGS))
        require_within_limit(width, height)
        size, channels, conversion = ENCODINGS[encoding]
        row_bytes = width * channels * size
        step = step or row_bytes
        if min(width, height) < 2 or (channels == 2 and width % 2):
            raise InputError(f"a {encoding} image cannot be {width}x{height}")
        if step < row_bytes or len(data) < step * height:
            raise InputError(
                f"a {width}x{height} {encoding} image needs a step of at least {row_bytes} and "
                f"{max(step, row_bytes) * height} bytes, but has {step} and {len(data)}"
            )
        rows = np.frombuffer(data, np.uint8, step * height).reshape(height, step)[:, :row_bytes]
        samples = np.ascontiguousarray(rows).view(f"{'>' if big_endian else '<'}u{size}")
        image = samples.astype(f"u{size}", copy=False).reshape(height, width, channels)
        return self._eight_bit(image if conversion is None else cv2.cvtColor(image, conversion))

    def compressed(self, data: bytes | memoryview, format_text: str = "") -> Pixels:
        """Decode by the bytes. `format_text` is too often wrong to be more than a hint."""
        if bytes(data[13:16]) == b"PNG" or "rvl" in format_text:
            raise InputError("this is a compressed depth image; use the camera's colour topic")
        if size := claimed_size(data):
            require_within_limit(*size)
        flags = cv2.IMREAD_ANYDEPTH | cv2.IMREAD_COLOR
        try:
            image = cv2.imdecode(np.frombuffer(data, np.uint8), flags) if size else None
        except cv2.error:
            image = None
        if image is None or image.dtype not in (np.uint8, np.uint16):
            raise InputError(f"{len(data)} bytes that are not a whole JPEG, PNG, WebP, BMP or TIFF")
        return self._eight_bit(cv2.cvtColor(image, cv2.COLOR_BGR2RGB))

    def _eight_bit(self, image: NDArray[Any]) -> Pixels:
        if image.dtype != np.uint8:
            needed = int(image.max()).bit_length()
            self._bits = max(self._bits, needed + needed % 2)
            image = cv2.convertScaleAbs(image, alpha=255 / (2**self._bits - 1))
        return np.asarray(image, np.uint8)


def encode_jpeg(pixels: Pixels, quality: int = 90) -> bytes:
    bgr = cv2.cvtColor(pixels, cv2.COLOR_RGB2BGR)
    return cv2.imencode(".jpg", bgr, [cv2.IMWRITE_JPEG_QUALITY, quality])[1].tobytes()
