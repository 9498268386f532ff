import json
import subprocess

import cv2
import numpy as np
import pytest
from builders import picture

from labrobfail_supervisor.cameras.decoding import Decoder, encode_jpeg
from labrobfail_supervisor.cameras.raw_image import INTERLEAVED
from labrobfail_supervisor.core.errors import InputError

WIDTH, HEIGHT = 16, 12
ORACLE = """
import json, sys
from cv_bridge import CvBridge, CvBridgeError
from sensor_msgs.msg import Image

decoded = {}
for encoding, (width, height, step, data) in json.load(sys.stdin).items():
    image = Image(width=width, height=height, step=step, encoding=encoding, data=bytes(data))
    try:
        decoded[encoding] = CvBridge().imgmsg_to_cv2(image, "rgb8").tolist()
    except CvBridgeError:
        pass
json.dump(decoded, sys.stdout)
"""
NOT_IN_CV_BRIDGE = {"uyvy", "yuyv", "yuv422_yuy2", "8UC1", "8UC3", "8UC4", "16UC3", "16UC4"}


def random_image(encoding):
    size, channels, _ = INTERLEAVED[encoding]
    step = WIDTH * channels * size
    return WIDTH, HEIGHT, step, np.random.default_rng(1).bytes(step * HEIGHT)


@pytest.fixture(scope="module")
def cv_bridge():
    images = {name: random_image(name) for name in INTERLEAVED}
    text = json.dumps(images, default=list)
    # The system's Python, free of the library path that the ROS wheels set.
    result = subprocess.run(
        ["/usr/bin/python3", "-c", ORACLE], input=text, capture_output=True, text=True, env={}
    )
    assert result.returncode == 0, f"python3-cv-bridge is needed:\n{result.stderr}"
    return json.loads(result.stdout)


@pytest.mark.parametrize("encoding", sorted(INTERLEAVED.keys() - NOT_IN_CV_BRIDGE))
def test_agrees_with_cv_bridge(encoding, cv_bridge):
    width, height, step, data = random_image(encoding)
    ours = Decoder().raw(data, encoding, width, height, step)
    assert np.abs(ours - np.array(cv_bridge[encoding])).max() <= 1


@pytest.mark.parametrize(
    ("encoding", "twin", "swapped"),
    [
        ("uyvy", "yuv422", False),
        ("yuyv", "yuv422", True),
        ("yuv422_yuy2", "yuv422", True),
        ("8UC1", "mono8", False),
        ("8UC3", "bgr8", False),
        ("8UC4", "bgra8", False),
        ("16UC3", "bgr16", False),
        ("16UC4", "bgra16", False),
        ("RGB8", "rgb8", False),
    ],
)
def test_encodings_that_cv_bridge_lacks_match_their_twins(encoding, twin, swapped, cv_bridge):
    width, height, step, data = random_image(twin)
    data = np.frombuffer(data, "u2").byteswap().tobytes() if swapped else data
    ours = Decoder().raw(data, encoding, width, height, step)
    assert np.abs(ours - np.array(cv_bridge[twin])).max() <= 1


def test_the_first_sample_of_rggb_is_red():
    mosaic = np.zeros((8, 8), np.uint8)
    mosaic[::2, ::2] = 200
    assert Decoder().raw(mosaic.tobytes(), "bayer_rggb8", 8, 8, 8)[4, 4].tolist() == [200, 0, 0]


def test_padded_rows_are_not_sheared():
    pixels = picture(0, 10, 8)
    padded = np.pad(pixels.reshape(8, 30), ((0, 0), (0, 2)), constant_values=255)
    assert np.array_equal(Decoder().raw(padded.tobytes(), "rgb8", 10, 8, 32), pixels)


@pytest.mark.parametrize("order", ["<", ">"])
@pytest.mark.parametrize("bits", [10, 12, 14, 16])
def test_deep_data_fills_the_range_in_either_byte_order(bits, order):
    samples = np.array([[0, 2**bits // 4], [2**bits // 2, 2**bits - 1]], f"{order}u2")
    decoded = Decoder().raw(samples.tobytes(), "mono16", 2, 2, 4, order == ">")
    assert decoded[..., 0].ravel().tolist() == [0, 64, 128, 255]


def test_a_dark_frame_from_a_deep_camera_stays_dark():
    decoder = Decoder()
    decoder.raw(np.full((2, 2), 4000, "<u2").tobytes(), "mono16", 2, 2, 4)
    assert decoder.raw(np.full((2, 2), 400, "<u2").tobytes(), "mono16", 2, 2, 4).max() == 25


@pytest.mark.parametrize("claimed", ["", "jpeg", "rgb8; jpeg compressed bgr8", "mono8; tiff"])
def test_a_compressed_image_is_read_by_its_bytes(claimed):
    png = cv2.imencode(".png", picture(0)[..., ::-1])[1].tobytes()
    assert np.array_equal(Decoder().compressed(png, claimed), picture(0))


def test_compressed_depth_is_named():
    png = cv2.imencode(".png", np.ones((4, 4), np.uint16))[1].tobytes()
    with pytest.raises(InputError, match="depth image"):
        Decoder().compressed(bytes(12) + png, "16UC1; compressedDepth png")


@pytest.mark.parametrize("data", [b"", b"not a picture", encode_jpeg(picture(0, 256, 256))[:1500]])
def test_broken_compressed_bytes_are_refused(data):
    with pytest.raises(InputError, match="not a whole JPEG"):
        Decoder().compressed(data)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((bytes(64), "32FC1", 4, 4, 16), r"'32FC1'.*valid choices: rgb8"),
        ((bytes(47), "rgb8", 4, 4, 12), "48 bytes, but has 12 and 47"),
        ((bytes(48), "rgb8", 4, 4, 11), "step of at least 12"),
        ((b"", "rgb8", 0, 0, 0), "cannot be 0x0"),
        ((bytes(24), "yuyv", 3, 4, 6), "cannot be 3x4"),
    ],
)
def test_a_bad_raw_image_is_named(arguments, message):
    with pytest.raises(InputError, match=message):
        Decoder().raw(*arguments)
