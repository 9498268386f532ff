"""Frames as drivers and image_transport's plugins send them, against the scene that they show."""

import gzip
import io
import struct
from contextlib import suppress

import av
import cv2
import numpy as np
import pytest
import zstandard
from builders import bench_photo, picture
from PIL import Image, ImageOps

from labrobfail_supervisor.cameras.decoding import Decoder, encode_jpeg
from labrobfail_supervisor.core.errors import InputError

SCENE, PHOTO = picture(0, 64, 48), bench_photo(0)


def shows_scene(pixels):
    """In the middle of each block of one colour."""
    return np.abs(pixels[3::6, 4::8].astype(int) - SCENE[3::6, 4::8]).max() <= 6


def packed(ending, samples, *flags):
    return cv2.imencode(ending, samples, flags)[1].tobytes()


@pytest.mark.parametrize("encoding", ["nv12", "nv21", "nv24", "NV12"])
@pytest.mark.parametrize(("padding", "step_of_both"), [(0, False), (32, False), (0, True)])
def test_semi_planar_yuv(encoding, padding, step_of_both):
    frame = av.VideoFrame.from_ndarray(SCENE, format="rgb24").reformat(format="yuv444p")
    luma, *chroma = frame.to_ndarray()
    pairs = np.dstack(chroma[:: -1 if encoding == "nv21" else 1])
    pairs, padding_2 = (pairs, 2 * padding) if encoding == "nv24" else (pairs[::2, ::2], padding)
    planes = ((luma, padding), (pairs.reshape(len(pairs), -1), padding_2))
    data = b"".join(np.pad(plane, ((0, 0), (0, more))).tobytes() for plane, more in planes)
    step = len(data) // 48 if step_of_both else 64 + padding
    assert shows_scene(Decoder().raw(data, encoding, 64, 48, step))
    with pytest.raises(InputError, match="needs a step"):
        Decoder().raw(data[: 64 * 48], encoding, 64, 48, 64)


@pytest.mark.parametrize("pattern", ["rggb", "bggr", "gbrg", "grbg"])
@pytest.mark.parametrize(
    ("ending", "bits", "form"),
    [
        (".png", 8, "{0}; png compressed "),
        (".png", 16, "{0}; png compressed "),
        (".tiff", 8, "{0}; tiff compressed "),
        (".jpg", 8, "{0}; jpeg compressed {0}"),
    ],
)
def test_a_compressed_mosaic_gets_its_colours(pattern, ending, bits, form):
    mosaic = np.zeros((48, 64), f"u{bits // 8}")
    for place, colour in enumerate(pattern):
        cells = np.s_[place // 2 :: 2, place % 2 :: 2]
        mosaic[cells] = SCENE[..., "rgb".index(colour)][cells]
    quality = (cv2.IMWRITE_JPEG_QUALITY, 100) if ending == ".jpg" else ()
    data = packed(ending, mosaic * (257 if bits == 16 else 1), *quality)
    assert shows_scene(Decoder().compressed(data, form.format(f"bayer_{pattern}{bits}")))


@pytest.mark.parametrize(
    ("form", "samples"),
    [
        ("rgb8; tiff compressed ", SCENE),
        ("bgr8; tiff compressed ", SCENE[..., ::-1]),
        ("rgb8; png compressed bgr8", SCENE[..., ::-1]),
        ("bgr8; png compressed rgb8", SCENE),
        ("bayer_rggb8; png compressed ", SCENE[..., ::-1]),
    ],
)
def test_red_and_blue_are_where_the_format_puts_them(form, samples):
    data = packed(".tiff" if "tiff" in form else ".png", samples)
    assert np.array_equal(Decoder().compressed(data, form), SCENE)


def test_a_mosaic_that_the_transport_has_made_grey_stays_grey():
    data = packed(".jpg", SCENE[..., 0])
    assert not np.ptp(Decoder().compressed(data, "bayer_rggb8; jpeg compressed mono8"), 2).any()


@pytest.mark.parametrize("compress", [gzip.compress, zstandard.compress])
def test_the_zstd_transport(compress):
    data = struct.pack("<IIBII", 48, 64, 0, 192, 4) + b"rgb8" + compress(SCENE.tobytes())
    assert np.array_equal(Decoder().compressed(memoryview(data), "zstd"), SCENE)
    for short in (data[:9], data[: len(data) // 2]):
        with pytest.raises(InputError):
            Decoder().compressed(short, "zstd")


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "TIFF", "WEBP"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_every_exif_orientation(kind, orientation):
    exif, file = Image.Exif(), io.BytesIO()
    exif[0x112] = orientation
    Image.fromarray(SCENE).save(
        file, kind, exif=exif, **({} if kind == "TIFF" else {"quality": 100})
    )
    upright = np.array(ImageOps.exif_transpose(Image.open(file)))
    assert np.abs(Decoder().compressed(file.getvalue()).astype(int) - upright).mean() < 3


@pytest.mark.parametrize(
    "flags", [(), (cv2.IMWRITE_JPEG_RST_INTERVAL, 40), (cv2.IMWRITE_JPEG_PROGRESSIVE, 1)]
)
def test_a_jpeg_that_has_lost_data_is_unreadable(flags):
    data = packed(".jpg", PHOTO, *flags)
    for at in np.linspace(0.1, 0.9, 9) * len(data):
        before, after = data[: int(at)], data[int(at) + 3000 :]
        for torn in (before + b"\xff\xd9", before + after):
            # A progressive one may have lost no more than its finest detail.
            with suppress(InputError):
                error = np.abs(Decoder().compressed(torn)[..., ::-1] - PHOTO.astype(int))
                assert (cv2.IMWRITE_JPEG_PROGRESSIVE in flags, error.mean() < 3) == (True, True)


def test_a_thorough_decoder_finds_more_wrong_bytes():
    data, rng, found = encode_jpeg(PHOTO), np.random.default_rng(0), {False: 0, True: 0}
    for at in rng.integers(1000, len(data) - 1000, 20):
        noisy = data[:at] + rng.integers(0, 255, 300, np.uint8).tobytes() + data[at + 300 :]
        for thorough in found:
            try:
                Decoder(thorough).compressed(noisy)
            except InputError:
                found[thorough] += 1
    assert found[True] > found[False]


@pytest.mark.parametrize("thorough", [False, True])
@pytest.mark.parametrize("flags", [(), (cv2.IMWRITE_JPEG_RST_INTERVAL, 40)])
def test_a_grey_bench_and_a_webcams_padding_are_no_damage(flags, thorough):
    scene = PHOTO.copy()
    scene[240:] = 128
    data = packed(".jpg", scene, *flags)
    # Motion JPEG leaves out the usual Huffman tables.
    bare = (
        data[: data.index(b"\xff\xc4")] + data[data.index(b"\xff\xdd" if flags else b"\xff\xda") :]
    )
    for each in (data, bare, data + bytes(999), data[:-2] + bytes(3) + data[-2:]):
        assert np.abs(Decoder(thorough).compressed(each)[..., ::-1] - scene.astype(int)).mean() < 3
