import os
import struct
import tracemalloc
from pathlib import Path

import av
import cv2
import numpy as np
import pytest

from labrobfail_supervisor.cameras.decoding import Decoder
from labrobfail_supervisor.cameras.image_size import claimed_size, require_within_limit
from labrobfail_supervisor.core.errors import InputError
from labrobfail_supervisor.core.signals import StepEvent
from labrobfail_supervisor.documents.schema import parse
from labrobfail_supervisor.files import read_document
from labrobfail_supervisor.gating.calls import Call
from labrobfail_supervisor.protocol.steps import Protocol
from labrobfail_supervisor.recordings.footage import read_footage
from labrobfail_supervisor.supervision.config import SupervisorConfig
from labrobfail_supervisor.supervision.progress import Progress

WIDTH, HEIGHT = 0x35, 0x27


def encoded(ending, *flags, channels=3):
    return cv2.imencode(ending, np.zeros((HEIGHT, WIDTH, channels), np.uint8), flags)[1].tobytes()


def claiming(ending, side):
    data = encoded(ending, *((cv2.IMWRITE_WEBP_QUALITY, 50) if ending == ".webp" else ()))
    if ending == ".tiff":
        for tag, was in ((256, WIDTH), (257, HEIGHT)):
            data = data.replace(*(struct.pack("<HHIH", tag, 3, 1, n) for n in (was, side)))
        return data
    form = {".jpg": ">HH", ".png": ">II", ".bmp": "<ii"}.get(ending, "<HH")
    size = (HEIGHT, WIDTH) if ending == ".jpg" else (WIDTH, HEIGHT)
    return data.replace(struct.pack(form, *size), struct.pack(form, side, side), 1)


@pytest.mark.parametrize("ending", [".jpg", ".png", ".bmp", ".tiff", ".webp"])
def test_a_small_file_that_claims_a_huge_picture_is_never_decoded(ending, monkeypatch, tmp_path):
    side = 16_000 if ending == ".webp" else 30_000
    (path := tmp_path / f"huge{ending}").write_bytes(claiming(ending, side))
    monkeypatch.delattr(cv2, "imdecode")
    with pytest.raises(InputError, match=f"{side}x{side} image is over the limit of 70 megapixels"):
        list(read_footage(path))


def test_a_thumbnail_and_stray_bytes_do_not_hide_the_size_of_a_jpeg():
    thumbnail, huge = encoded(".jpg"), claiming(".jpg", 30_000)
    exif = b"\xff\xe1" + struct.pack(">H", len(thumbnail) + 2) + thumbnail
    assert claimed_size(huge[:2] + exif + b"stray\xff\0\xff\xff" + huge[2:]) == (30_000, 30_000)


@pytest.mark.parametrize("chunk", [b"IDAT", b"IEND"])
def test_a_png_with_a_chunk_longer_than_itself_is_never_decoded(chunk, monkeypatch):
    png, animation = encoded(".png"), struct.pack(">I4s12x", 8, b"acTL")
    png = png[:33] + animation + png[33:] if chunk == b"IEND" else png
    assert claimed_size(png) == (WIDTH, HEIGHT)
    at = png.index(chunk) - 4
    monkeypatch.delattr(cv2, "imdecode")
    with pytest.raises(InputError, match="not a whole"):
        Decoder().compressed(png[:at] + b"\xff" + png[at + 1 :])


def test_a_tiff_with_two_widths_has_no_size():
    rows_per_strip, width = struct.pack("<HH", 278, 3), struct.pack("<HH", 256, 3)
    assert claimed_size(encoded(".tiff").replace(rows_per_strip, width)) is None


def test_the_tiles_of_a_tiff_count_too():
    tags = ((256, 8), (257, 8), (322, 16_000), (323, 16_000))
    entries = b"".join(struct.pack(">HHQQ", tag, 16, 1, side) for tag, side in tags)
    with pytest.raises(InputError, match="16000x16000"):
        Decoder().compressed(b"MM\0+\0\x08\0\0" + struct.pack(">QQ", 16, len(tags)) + entries)


@pytest.mark.parametrize(
    "data",
    [
        encoded(".jpg", cv2.IMWRITE_JPEG_PROGRESSIVE, 1),
        encoded(".webp", cv2.IMWRITE_WEBP_QUALITY, 101),
        encoded(".webp", cv2.IMWRITE_WEBP_QUALITY, 50, channels=4),
        *(encoded(ending) for ending in (".jpg", ".png", ".bmp", ".tiff")),
    ],
    ids=range(7),
)
def test_the_size_in_the_header_is_that_of_the_picture(data):
    assert claimed_size(memoryview(data)) == (WIDTH, HEIGHT)
    assert Decoder().compressed(data).shape == (HEIGHT, WIDTH, 3)


def test_8k_frames_and_phone_photographs_are_within_the_limit():
    assert Decoder().raw(bytes(7680 * 4320 * 3), "rgb8", 7680, 4320, 0).shape == (4320, 7680, 3)
    for size in ((8192, 6144), (9248, 6936), (10_000, 7000)):
        require_within_limit(*size)
    with pytest.raises(InputError, match="10000x7001 image is over the limit"):
        Decoder().raw(b"", "mono8", 10_000, 7001, 0)


@pytest.mark.parametrize("good_frames", [0, 2])
def test_a_video_ends_at_a_frame_over_the_limit(good_frames, tmp_path):
    with av.open(tmp_path / "v.avi", "w") as container:
        stream = container.add_stream("mjpeg", 10, width=WIDTH, height=HEIGHT, pix_fmt="yuvj420p")
        # FFmpeg's own limit is higher, and it wants some bytes for each block of the picture.
        huge = claiming(".jpg", 9000)[:-2] + bytes(400_000)
        for number, data in enumerate([*[encoded(".jpg")] * good_frames, huge]):
            packet = av.Packet(data)
            packet.stream, packet.pts, packet.dts = stream, number, number
            container.mux(packet)
    with pytest.raises(InputError, match=f"at frame {good_frames}.*limit of 70 megapixels"):
        list(read_footage(tmp_path / "v.avi"))


def test_what_is_no_file_is_refused_without_waiting(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe.mp4")
    for path, what in ((pipe, "a pipe"), (Path("/dev/zero"), "a device"), (tmp_path, "directory")):
        with pytest.raises(InputError, match=f"{what}.*not a file"):
            read_document(Protocol, path)
    with pytest.raises(InputError, match="a pipe"):
        read_footage(pipe)


@pytest.mark.parametrize(
    ("read", "most_bytes"),
    [
        (lambda path: read_document(Protocol, path), 500_000),
        (lambda path: read_document(SupervisorConfig, path), 8_000_000),
        (lambda path: list(read_footage(path)), 600_000_000),
    ],
)
def test_a_file_over_the_limit_is_not_read(read, most_bytes, tmp_path):
    (path := tmp_path / "large.png").touch()
    os.truncate(path, most_bytes + 1)
    tracemalloc.start()
    try:
        with pytest.raises(InputError, match=f"larger than the limit of {most_bytes / 1e6:g} MB"):
            read(path)
        assert tracemalloc.get_traced_memory()[1] < most_bytes
    finally:
        tracemalloc.stop()


def test_a_protocol_in_a_step_message_has_the_same_limit():
    progress, text = Progress(None), "name: x\nsteps: [{id: a}]\n#"
    progress.on_event(StepEvent(0, "first", "a", protocol_yaml=text.ljust(500_000)))
    assert progress.step.id == "a"
    progress.on_event(StepEvent(0, "second", "a", protocol_yaml=text + "é" * 250_000))
    assert progress.protocol is None
    assert "larger than the limit of 0.5 MB" in progress.error


def chain(first, link, length):
    links = (f"  a{n + 1}: &a{n + 1} {link.replace('*', f'*a{n}')}\n" for n in range(length))
    return f"  a0: &a0 {first}\n{''.join(links)}"


def call_with(payload):
    return parse(Call, f"topic: t\ntype: t\npayload:\n{payload}", "mine.yaml")


@pytest.mark.parametrize(
    ("payload", "message"),
    [
        (chain("[]", "[*, *, *, *, *, *, *, *, *]", 12), "line 9: aliases repeat more"),
        (chain("{k: v}", "{<<: [*, *, *, *, *, *, *, *, *]}", 12), "line 9: aliases repeat more"),
        (chain("x" * 9000, f"[{'*,' * 30}]", 1), "line 5: aliases repeat more"),
        (chain("[]", "[*]", 100), "line 34: it is nested deeper than the limit of 32"),
        (chain("{k: v}", "{<<: *}", 100), "line 33: it is nested deeper"),
        ("  a: &a [*a]", r"line 4: the alias \*a is inside what it names"),
        ("  a: &a {<<: *a}", r"line 4: the alias \*a is inside what it names"),
        ("  a: " + "[\n" * 100_000, "line 34: it is nested deeper"),
        ("  a:\n  " + "- " * 100_000, "line 5: it is nested deeper"),
        ("  a: " + "9" * 5000, "line 4: '9999.* cannot be read as int"),
    ],
    ids=range(10),
)
def test_yaml_that_would_explode_is_refused_with_its_line(payload, message):
    with pytest.raises(InputError, match=message):
        call_with(payload)


def test_ordinary_aliases_merges_and_nesting_are_read():
    text = "  a: {x: &x {k: 1, m: 2}}\n  b: {y: &y {<<: *x, k: 3}}\n  c: {<<: *y}\n"
    assert call_with(text).payload["c"] == {"k": 3, "m": 2}
    assert str(call_with("  a: " + "[" * 30 + "]" * 30).payload["a"]) == "[" * 30 + "]" * 30
