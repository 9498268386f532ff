"""Which of a bag's topics are cameras."""

import gzip
import struct

import numpy as np
import pytest
from bag_files import Row, compressed, joints, opaque, raw, write_bag
from builders import picture

from labrobfail_supervisor.core.errors import InputError
from labrobfail_supervisor.recordings.opening import open_run

SCENE, OTHER = picture(0, 64, 48), picture(1, 64, 48)
JPEG = compressed(SCENE, "rgb8; jpeg compressed bgr8")
MILLIMETRES = 400 + OTHER[..., 0].astype(np.uint16) * 7
HOLED = np.where(OTHER[..., 1] < 40, 0, MILLIMETRES).astype(np.uint16)
H264 = opaque(b"\0\0\0\1gB" + bytes(50), "h264")


def zstd(samples, encoding):
    header = struct.pack("<IIBII", 48, 64, 0, samples.nbytes // 48, len(encoding))
    return opaque(header + encoding.encode() + gzip.compress(samples.tobytes()), "zstd")


def opened(folder, topics, cameras=None, frame_id=None):
    rows = [
        Row(topic, fields, n / 10, frame_id=frame_id or topic)
        for n in range(12)
        for topic, each in topics.items()
        if (fields := each(n) if callable(each) else each)
    ]
    return open_run(write_bag(folder / "bag", rows), cameras)


@pytest.mark.parametrize(
    ("topic", "fields"),
    [
        ("/cam/range", raw(MILLIMETRES, "16UC1")),
        ("/tof/image_raw", raw(MILLIMETRES.astype("f4"), "32FC1")),
        ("/tof/image_raw/compressed", compressed(MILLIMETRES, "16UC1; png compressed ")),
        ("/tof/image_raw/compressed", compressed(OTHER[..., 0], "16UC1; jpeg compressed mono8")),
        ("/tof/image_raw/zstd", zstd(MILLIMETRES, "16UC1")),
        ("/tof/packed", compressed(MILLIMETRES, "16UC1; compressedDepth png", bytes(12))),
        ("/tof/image/compressedDepth", opaque(bytes(99), "16UC1; compressedDepth rvl")),
        ("/cam/depth/image_raw", raw(MILLIMETRES, "mono16")),
        ("/cam/aligned_depth_to_color/image_raw/compressed", compressed(MILLIMETRES)),
        ("/cam/color/image_raw", raw(SCENE)),
        ("/cam/color/image_rect", raw(np.roll(SCENE, 1, 0))),
        ("/cam/color/image_raw/zstd", zstd(SCENE, "rgb8")),
        ("/cam/color/image_raw/h264", H264),
        ("/cam/color/image_mono/compressed", compressed(SCENE.mean(2).astype("u1"))),
    ],
)
def test_depth_and_other_transports_are_no_further_camera(topic, fields, tmp_path):
    run = opened(tmp_path, {"/cam/color/image_raw/compressed": JPEG, topic: fields})
    assert (run.cameras, run.warnings) == ({"cam": "/cam/color/image_raw/compressed"}, [])


@pytest.mark.parametrize(
    ("topic", "fields"),
    [
        ("/depth_camera/image_raw", raw(OTHER)),
        ("/rig/depth_cam/image_raw/compressed", compressed(OTHER)),
        ("/microscope/image_raw", raw(OTHER[..., 0].astype("u2") * 13, "mono16")),
        ("/side/image_raw/zstd", zstd(OTHER, "rgb8")),
        ("/side/pictures", compressed(OTHER)),
        ("/rig/front/image_raw/compressed/wrist", compressed(OTHER)),
        ("/rig/front/image", raw(OTHER)),
        ("/side/image/compressed", lambda n: compressed(OTHER) if n > 4 else opaque(b"", "jpeg")),
    ],
)
def test_a_camera_is_one_whatever_it_is_called(topic, fields, tmp_path):
    run = opened(tmp_path, {"/rig/front/image_raw/compressed": JPEG, topic: fields})
    assert sorted(run.cameras.values()) == sorted(["/rig/front/image_raw/compressed", topic])
    assert len([*run][-1].frames) == 2


@pytest.mark.parametrize(
    ("topic", "fields", "why"),
    [
        ("/side/image/compressed", H264, "its format is 'h264'"),
        ("/side/image", raw(OTHER, "hsv"), "unknown image encoding 'hsv'"),
        ("/cam/depth/image_raw", raw(OTHER), "named as the depth of /cam/color"),
        ("/tof/image", raw(HOLED, "mono16"), "looks like depth"),
    ],
)
def test_what_may_be_a_camera_is_not_left_out_in_silence(topic, fields, why, tmp_path):
    run = opened(tmp_path, {"/cam/color/image_raw/compressed": JPEG, topic: fields})
    [warning] = run.warnings
    assert (list(run.cameras), topic in warning, why in warning) == (["cam"], True, True)
    assert open_run(tmp_path / "bag", {"mine": topic}).cameras == {"mine": topic}


def test_a_bag_with_no_camera_that_can_be_read_says_why(tmp_path):
    with pytest.raises(InputError, match=r"no colour camera.*/eye was left out.*'h264'"):
        opened(tmp_path, {"/eye": H264})


@pytest.mark.parametrize(
    "worse",
    [
        compressed(SCENE[..., 1], "bayer_rggb8; jpeg compressed mono8"),
        lambda n: n % 4 == 0 and JPEG,
        opaque(b"", "jpeg"),
    ],
    ids=["grey", "thinned", "empty"],
)
def test_the_raw_topic_is_taken_where_the_compressed_one_shows_less(worse, tmp_path):
    run = opened(tmp_path, {"/image_raw": raw(SCENE), "/image_raw/compressed": worse})
    assert (run.cameras, run.warnings) == ({"camera": "/image_raw"}, [])


@pytest.mark.parametrize(("parts_at", "cameras"), [(99, 1), (8, 2)])
def test_a_relay_is_no_camera_if_it_stays_a_copy(parts_at, cameras, tmp_path):
    topics = {
        "/eye/image_raw": raw(SCENE),
        "/web": lambda n: compressed([SCENE, OTHER][n >= parts_at]),
    }
    assert len(opened(tmp_path, topics, frame_id="eye").cameras) == cameras


@pytest.mark.parametrize(
    ("lost", "taken"),
    [(range(57, 60), "/eye"), (range(20, 25), "/eye"), ([0, 1, 30], "/eye/compressed")],
)
def test_a_transport_that_misses_a_part_of_the_run_is_not_taken(lost, taken, tmp_path):
    rows = [Row("/eye", raw(SCENE), n / 10) for n in range(60)]
    rows += [Row("/eye/compressed", JPEG, n / 10) for n in range(60) if n not in lost]
    assert open_run(write_bag(tmp_path / "bag", rows)).cameras == {"eye": taken}


def test_a_smaller_copy_is_no_camera(tmp_path):
    large = np.kron(SCENE[::4, ::4], np.ones((20, 20, 1), "u1"))
    topics = {
        "/eye/image_raw/compressed": compressed(large, "jpeg"),
        "/eye/image_preview/compressed": compressed(large[::2, ::2], "jpeg"),
    }
    assert opened(tmp_path, topics, frame_id="eye").cameras == {"eye": "/eye/image_raw/compressed"}


def test_joint_states_are_known_by_their_type(tmp_path):
    run = opened(tmp_path, {"/eye": JPEG, "/arm/joints": joints(1), "/arm/command": joints(2)})
    assert {each.positions["elbow"] for each in run if hasattr(each, "positions")} == {1}
