import cv2
import numpy as np
from builders import picture
from hypothesis import given
from hypothesis import strategies as st

from labrobfail_supervisor.cameras.decoding import Decoder
from labrobfail_supervisor.cameras.image_size import MOST_PIXELS, claimed_size
from labrobfail_supervisor.cameras.raw_image import INTERLEAVED
from labrobfail_supervisor.core.errors import InputError

PIXELS = picture(0, 24, 16)
SAMPLES = [
    cv2.imencode(ending, pixels, flags)[1].tobytes()
    for ending, pixels, flags in [
        *((ending, PIXELS, ()) for ending in (".jpg", ".png", ".bmp", ".tiff", ".webp")),
        (".jpg", PIXELS[..., 0], (cv2.IMWRITE_JPEG_PROGRESSIVE, 1)),
        (".png", PIXELS.astype(np.uint16) * 16, ()),
        (".tiff", PIXELS[..., 0].astype(np.float32), ()),
        (".webp", np.dstack([PIXELS, PIXELS[..., 0]]), (cv2.IMWRITE_WEBP_QUALITY, 50)),
    ]
]
SIDES = st.integers(0, 9) | st.integers(2, 6) | st.sampled_from([2**16, 2**31, 2**32 - 1])


@st.composite
def damaged(draw):
    data = bytearray(SAMPLES[draw(st.integers(0, len(SAMPLES) - 1))])
    for _ in range(draw(st.integers(0, 3))):
        # Sizes stand near the start, and in a TIFF near the end.
        at = draw(st.integers(0, 40) | st.integers(-200, 200) | st.integers(0, len(data)))
        at %= len(data) or 1
        patch = draw(st.binary(max_size=4))
        data[at : at + draw(st.sampled_from([len(patch), len(patch), 0, len(data)]))] = patch
    return bytes(data)


@given(damaged() | st.binary())
def test_any_bytes_are_refused_or_give_the_picture_that_their_header_claims(data):
    try:
        pixels = Decoder().compressed(memoryview(data))
    except InputError:
        return
    height, width, channels = pixels.shape
    assert (pixels.dtype, channels) == (np.uint8, 3)
    # A picture may be turned by its metadata.
    assert sorted((width, height)) == sorted(claimed_size(data))
    assert 0 < width * height <= MOST_PIXELS


@given(st.sampled_from(list(INTERLEAVED)), SIDES, SIDES, st.booleans(), st.data())
def test_any_raw_image_is_refused_or_read_without_its_padding(encoding, width, height, big, data):
    size, channels, _ = INTERLEAVED[encoding]
    row = width * channels * size
    step = max(row + data.draw(st.integers(-1, 5)), 1)
    length = min(max(step * height + data.draw(st.integers(-1, 3)), 0), 2000)
    raw = np.random.default_rng(data.draw(st.integers(0, 99))).bytes(length)
    try:
        pixels = Decoder().raw(raw, encoding, width, height, step, big)
    except InputError:
        odd = channels == 2 and width % 2
        assert odd or min(width, height) < 2 or step < row or length < step * height
        return
    assert (pixels.shape, pixels.dtype) == ((height, width, 3), np.uint8)
    packed = b"".join(raw[n * step : n * step + row] for n in range(height))
    assert np.array_equal(pixels, Decoder().raw(packed, encoding, width, height, 0, big))
