"""Decodes the bytes of `Image` and `CompressedImage` messages to RGB pictures."""

import re
import struct
import zlib
from typing import Any, NamedTuple

import cv2
import numpy as np
import zstandard
from numpy.typing import NDArray

from labrobfail_supervisor.cameras.frames import Pixels
from labrobfail_supervisor.cameras.image_size import Encoded, claimed_size, require_within_limit
from labrobfail_supervisor.cameras.jpeg_damage import JPEG, is_damaged
from labrobfail_supervisor.cameras.raw_image import INTERLEAVED, raw_rgb, standard_spelling
from labrobfail_supervisor.core.errors import InputError

DECODE_FLAGS = cv2.IMREAD_ANYDEPTH | cv2.IMREAD_COLOR
_ZSTD_HEADER = struct.Struct("<IIBII")


class RawImage(NamedTuple):
    """The fields of an `Image`, as `Decoder.raw` takes them."""

    data: Encoded
    encoding: str
    width: int
    height: int
    step: int
    big_endian: bool


class Decoder:
    """Decodes the frames of one camera. A `thorough` one takes longer to find more damage.

    Sensors put 10, 12 or 14 bits into 16-bit encodings without saying so. The depth is taken from
    the brightest sample so far, and never shrinks, so that brightness does not flicker.
    """

    def __init__(self, thorough: bool = False) -> None:
        self._bits, self._thorough = 10, thorough

    def raw(
        self,
        data: Encoded,
        encoding: str,
        width: int,
        height: int,
        step: int,
        big_endian: bool = False,
    ) -> Pixels:
        """Decode an `Image`. The picture may share memory with `data`, which must not change."""
        return self.eight_bit(raw_rgb(data, encoding, width, height, step, big_endian))

    def compressed(self, data: Encoded, format_text: str = "") -> Pixels:
        """Decode a `CompressedImage`. `format_text` gives the encoding, but never the codec."""
        if is_compressed_depth(data, format_text):
            raise InputError("this is a compressed depth image; use the camera's colour topic")
        if image := unpack_zstd(data, format_text):
            return self.raw(*image)
        samples, order = read_samples(data, self._thorough), stored_encoding(format_text)
        if order.startswith("bayer") and np.array_equal(samples[..., 0], samples[..., 1]):
            return self.eight_bit(cv2.cvtColor(samples[..., 0], INTERLEAVED[order][2] or 0))
        swapped = order.startswith("rgb")
        return self.eight_bit(samples if swapped else cv2.cvtColor(samples, cv2.COLOR_BGR2RGB))

    def eight_bit(self, image: NDArray[Any]) -> Pixels:
        if image.dtype != np.uint8:
            needed = int(image.max()).bit_length()
            self._bits = max(self._bits, needed + needed % 2)
            image = cv2.convertScaleAbs(image, alpha=255 / (2**self._bits - 1))
        return np.asarray(image, np.uint8)


def read_samples(data: Encoded, thorough: bool = False) -> NDArray[Any]:
    """Decode a picture file to upright BGR samples of 8 or 16 bits. Raises InputError."""
    if size := claimed_size(data):
        require_within_limit(*size)
    try:
        image = cv2.imdecode(np.frombuffer(data, np.uint8), DECODE_FLAGS) if size else None
    except cv2.error:
        image = None
    if image is None or image.dtype not in (np.uint8, np.uint16):
        raise InputError(f"{len(data)} bytes that are not a whole JPEG, PNG, WebP, BMP or TIFF")
    if bytes(data[:3]) == JPEG and is_damaged(data, image, thorough):
        raise InputError("it is a JPEG with a part that is lost or damaged")
    return image


def is_compressed_depth(data: Encoded, format_text: str) -> bool:
    return bytes(data[13:16]) == b"PNG" or "rvl" in format_text or "compressedDepth" in format_text


def source_encoding(format_text: str) -> str:
    """Return the encoding before compression: `rgb8; jpeg compressed bgr8` gives `rgb8`."""
    return standard_spelling(format_text.partition(";")[0])


def stored_encoding(format_text: str) -> str:
    """Return the encoding that image_transport gave the codec, or "" if the format does not say.

    Where it names none, it has converted nothing: a Bayer mosaic stays one, and in a TIFF red and
    blue have changed places.
    """
    if not (stated := re.search(r"; *(\w+) compressed *(\w*)", format_text)):
        return ""
    source = source_encoding(format_text)
    unconverted = source.startswith("bayer") or stated[1] == "tiff"
    encoding = stated[2] or (source if unconverted else "")
    return encoding if encoding in INTERLEAVED else ""


def unpack_zstd(data: Encoded, format_text: str) -> RawImage | None:
    """Unpack an image of zstd_image_transport, which may use gzip. Return None for any other."""
    if format_text != "zstd" or claimed_size(data):
        return None
    try:
        height, width, big_endian, step, letters = _ZSTD_HEADER.unpack_from(data)
        start = _ZSTD_HEADER.size + letters
        encoding, packed = bytes(data[_ZSTD_HEADER.size : start][:40]).decode(), data[start:]
        require_within_limit(width, height)
        most_bytes = 3 * height * min(step, 8 * width + 4096) + 1
        if packed[:4] == zstandard.FRAME_HEADER:
            samples = zstandard.ZstdDecompressor().stream_reader(bytes(packed)).read(most_bytes)
        else:
            samples = zlib.decompressobj(zlib.MAX_WBITS | 32).decompress(packed, most_bytes)
    except (struct.error, UnicodeDecodeError, zlib.error, zstandard.ZstdError) as error:
        raise InputError(f"{len(data)} bytes that are not a whole zstd image") from error
    return RawImage(samples, standard_spelling(encoding), width, height, step, bool(big_endian))


def encode_jpeg(pixels: Pixels, quality: int = 90) -> bytes:
    bgr = cv2.cvtColor(pixels, cv2.COLOR_RGB2BGR)
    return cv2.imencode(".jpg", bgr, [cv2.IMWRITE_JPEG_QUALITY, quality])[1].tobytes()
