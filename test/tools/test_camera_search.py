"""Commands that are given no camera, beside a depth camera with image_transport's plugins."""

import gzip
import struct

import pytest
from bag_files import Row, compressed, write_bag
from builders import json_lines, picture
from cell import camera, supervisor
from sensor_msgs.msg import CompressedImage

from labrobfail_supervisor.core.signals import Permit
from labrobfail_supervisor.ros.cell_subscriber import CellSubscriber


@pytest.fixture
def depth_camera(cell):
    header = struct.pack("<IIBII", 32, 32, 0, 96, 4) + b"bgr8"
    camera(cell, "depth_camera/image_raw")
    camera(cell, "depth_camera/image_raw/compressed", CompressedImage)
    camera(cell, "depth_camera/image_raw/zstd", CompressedImage).update(
        format="zstd", data=header + gzip.compress(picture(0).tobytes())
    )
    camera(cell, "tof/range").update(encoding="16UC1", step=64)
    camera(cell, "side/video", CompressedImage).update(format="h264", data=b"\0\0\0\1")
    for silent in ("depth_camera/image_raw/compressedDepth", "tof/range/compressed"):
        cell.node.create_publisher(CompressedImage, silent, 1)


def test_record_takes_each_camera_once_and_names_what_it_cannot_read(cell, depth_camera):
    result = cell.command("record", "--out=bag", "--duration-s=0.5", "--json")
    assert list(json_lines(result)[0]["messages"]) == ["/depth_camera/image_raw/compressed"]
    assert "/side/video is left out" in result.stderr


def test_the_doctor_checks_each_camera_once(cell, depth_camera):
    [report] = json_lines(cell.command("doctor", "--listen-s=1", "--json"))
    names = [check["name"] for check in report["checks"]]
    assert {name.split()[1] for name in names if name.startswith("camera ")} == {"depth_camera"}
    assert "topic /side/video" in names


def test_a_supervisor_and_its_listeners_take_the_type_that_a_topic_has(cell):
    config = "cameras: {eye: {topic: eye/pictures}}\ndetectors: {rules: }"
    frames = []
    CellSubscriber(cell.node, [], lambda _: None, lambda _, develop: frames.append(develop()))
    cell.start(supervisor(cell, config))
    cell.wait_for(Permit)
    write_bag(cell.folder / "bag", [Row("/eye/pictures", compressed(picture(0)), 0)])
    cell.command("replay", "bag", "--hold-s=6")
    assert frames
    assert int(cell.health["camera eye"]["good"]) > 0
