"""Videos as phones, recorders and accidents leave them."""

import struct
from fractions import Fraction

import av
import numpy as np
import pytest
from builders import picture
from video_files import grey, number_of, shown, write_video

from labrobfail_supervisor.recordings.footage import read_footage
from labrobfail_supervisor.recordings.opening import open_run

SCENE = picture(0, 64, 48)


def write(path, tracks, codec="h264", form="yuv420p", options=None, prepare=None, **file_options):
    with av.open(str(path), "w", options=file_options) as file:
        streams = [file.add_stream(codec, 10, options or {"crf": "5", "g": "10"}) for _ in tracks]
        for stream, frames in zip(streams, tracks, strict=True):
            (stream.height, stream.width), stream.pix_fmt = frames[0].shape[:2], form
            prepare and prepare(stream)
        for moment in zip(*tracks, strict=True):
            for stream, pixels in zip(streams, moment, strict=True):
                kind = "rgb24" if pixels.ndim == 3 else "gray16le"
                file.mux(stream.encode(av.VideoFrame.from_ndarray(pixels, format=kind)))
        for stream in streams:
            file.mux(stream.encode())
    return path


def packets(path):
    with av.open(str(path)) as file:
        return [(each.pos, each.size) for each in file.demux() if each.size]


def only_frame(path):
    return next(read_footage(path)).pixels.astype(int)


@pytest.mark.parametrize("degrees", [0, 90, 180, 270])
@pytest.mark.parametrize("mirrored", [False, True])
def test_a_video_is_turned_and_mirrored_as_it_says(degrees, mirrored, tmp_path):
    def turn(stream):
        stream.set_display_rotation(degrees, hflip=mirrored)

    plain = only_frame(write(tmp_path / "plain.mp4", [[SCENE]]))
    turned = only_frame(write(tmp_path / "turned.mp4", [[SCENE]], prepare=turn))
    assert np.array_equal(turned, np.rot90(plain, degrees // 90)[:, :: -1 if mirrored else 1])


def test_a_squeezed_video_is_widened_as_it_says(tmp_path):
    def squeeze(stream):
        stream.codec_context.sample_aspect_ratio = Fraction(3, 2)

    assert only_frame(write(tmp_path / "a.mp4", [[SCENE]], prepare=squeeze)).shape == (48, 96, 3)


def test_twelve_bits_in_sixteen_are_not_black(tmp_path):
    path = write(
        tmp_path / "a.mkv", [[SCENE[..., 0] * np.uint16(16)]], "ffv1", "gray16le", {"g": "1"}
    )
    assert np.abs(only_frame(path)[..., 0] - SCENE[..., 0]).max() <= 1


def test_a_depth_video_is_known_by_its_samples(tmp_path):
    depth = np.where(SCENE[..., 1] < 40, 0, 400 + SCENE[..., 0] * np.uint16(7)).astype("u2")
    write(tmp_path / "range.mkv", [[depth] * 8], "ffv1", "gray16le", {"g": "1"})
    write_video(tmp_path / "depth_cam.mp4"), write_video(tmp_path / "wrist_cam.mp4")
    assert list(open_run(tmp_path, {"a": "depth_cam", "b": "wrist_cam"}).cameras) == ["a", "b"]
    (tmp_path / "wrist_cam.mp4").unlink()
    assert shown(open_run(tmp_path), "depth_cam") == [*range(8)]


def test_each_track_of_a_file_is_a_view(tmp_path):
    path = write(tmp_path / "a.mkv", [[grey(first + n) for n in range(4)] for first in (0, 20)])
    run = open_run(path)
    assert (shown(run, "track_1"), shown(run, "track_2")) == ([0, 1, 2, 3], [20, 21, 22, 23])
    assert shown(open_run(path, {"side": "track_2"}), "side") == [20, 21, 22, 23]


@pytest.mark.parametrize("ending", [".mov", ".ts", ".h264"])
def test_tags_names_and_containers_do_not_matter(ending, tmp_path):
    data = write_video(tmp_path / f"a{ending}").read_bytes()
    (path := tmp_path / f"\udce9{ending}").write_bytes(
        data.replace(b"VideoHand", b"\xc2\xe8" * 4 + b"!")
    )
    run = open_run(path)
    assert (shown(run, "camera"), run.warnings) == ([*range(8)], [])


@pytest.mark.parametrize("spoil", ["header", "middle"])
@pytest.mark.parametrize(
    ("codec", "ending"), [("h264", ".mp4"), ("mpeg4", ".avi"), ("mjpeg", ".avi")]
)
def test_damaged_frames_are_left_out_and_the_rest_is_read(codec, ending, spoil, tmp_path):
    frames = [np.roll(picture(0, 160, 128), 3 * n, 1) for n in range(30)]
    options = {"g": "10", "bf": "0", "sc_threshold": "1000000" if codec == "mpeg4" else "0"}
    form = "yuvj420p" if codec == "mjpeg" else "yuv420p"
    path = write(tmp_path / f"a{ending}", [frames], codec, form, options)
    good, data = [frame.pixels for frame in read_footage(path)], bytearray(path.read_bytes())
    at, size = packets(path)[10]
    start = at + (size // 3 if spoil == "middle" else 0)
    data[start : start + size // 3] = bytes(size // 3)
    path.write_bytes(data)
    run = open_run(path)
    seen = {round(each.captured_s * 10): each.frames["camera"] for each in run}
    assert all(np.array_equal(frame.pixels, good[number]) for number, frame in seen.items())
    assert seen.keys() >= {*range(9), *range(20, 30)}
    assert (len(run.warnings), run.cut_short) == (1, False)


@pytest.mark.parametrize("ending", [".mp4", ".mkv", ".avi"])
def test_a_video_that_is_cut_between_two_frames_says_so(ending, tmp_path):
    frames, early = [grey(n) for n in range(40)], {"movflags": "faststart"}
    path = write(tmp_path / f"a{ending}", [frames], **(early if ending == ".mp4" else {}))
    assert (len(list(whole := open_run(path))), whole.warnings) == (40, [])
    path.write_bytes(path.read_bytes()[: packets(path)[20][0] - 8 * (ending == ".avi")])
    assert 15 < len(list(run := open_run(path))) <= 20
    assert (run.cut_short, run.unreadable_s > 1.5, len(run.warnings)) == (True, True, 1)


@pytest.mark.parametrize(("start", "end"), [(13, 27), (10, 30), (14, 16), (5, 24)])
def test_a_stream_that_lost_its_middle_shows_no_wrong_picture(start, end, tmp_path):
    frames = [np.roll(picture(0, 160, 128), 3 * n, 1) for n in range(40)]
    path = write(tmp_path / "a.ts", [frames], options={"g": "10", "sc_threshold": "0"})
    good, data = [frame.pixels for frame in read_footage(path)], path.read_bytes()
    path.write_bytes(data[: packets(path)[start][0]] + data[packets(path)[end][0] :])
    run = open_run(path)
    seen = {round(each.captured_s * 10): each.frames["camera"] for each in run}
    assert all(np.array_equal(frame.pixels, good[number]) for number, frame in seen.items())
    assert (seen.keys() >= {0, *range(30, 40)}, bool(run.warnings)) == (True, True)


def test_two_streams_that_were_joined_are_both_read(tmp_path):
    data = write(tmp_path / "a.ts", [[grey(n) for n in range(23)]]).read_bytes()
    (path := tmp_path / "b.ts").write_bytes(data + data)
    assert shown(open_run(path), "camera")[-23:] == [*range(23)]


@pytest.mark.parametrize("wild", [0, 5, 11])
def test_one_wrong_time_does_not_stretch_a_video(wild, tmp_path):
    with av.open(str(path := tmp_path / "a.flv"), "w") as file:
        stream = file.add_stream("flv", 10, {"g": "1"}, width=48, height=32)
        for number in range(12):
            frame = av.VideoFrame.from_ndarray(grey(number), format="rgb24")
            frame.pts, frame.time_base = number, Fraction(1, 10)
            file.mux(stream.encode(frame))
    data, at = bytearray(path.read_bytes()), packets(path)[wild][0]
    struct.pack_into("B", data, at + 4, 0xFF)
    path.write_bytes(data)
    frames = list(read_footage(path))
    assert [number_of(frame.pixels) for frame in frames] == [*range(12)]
    assert frames[-1].captured_s == pytest.approx(1.1, abs=0.1)
