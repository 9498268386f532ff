"""Bags as rosbag2 leaves them, written by another library than the one that reads them."""

import os
import shutil
import tracemalloc
from pathlib import Path

import numpy as np
import pytest
import yaml
import zstandard
from builders import at, picture
from rig import Scripted
from rosbags.rosbag2 import CompressionFormat, CompressionMode, StoragePlugin, Writer

from labrobfail_supervisor.cameras.decoding import encode_jpeg
from labrobfail_supervisor.cameras.frames import FrameSet
from labrobfail_supervisor.core.errors import InputError
from labrobfail_supervisor.detectors.interface import DetectorConfig
from labrobfail_supervisor.evaluation.pages import review_page
from labrobfail_supervisor.recordings.bag import BagWriter, Picture, typestore
from labrobfail_supervisor.recordings.opening import open_run
from labrobfail_supervisor.review.replay import NamedDetector, review

IMAGE = "sensor_msgs/msg/Image"
STORAGES = pytest.mark.parametrize("storage", [StoragePlugin.MCAP, StoragePlugin.SQLITE3])
SAMPLES = Path(os.environ.get("LABROBFAIL_BAGS", Path(__file__).parents[3] / "shared/data/rosbag2"))


def write(path, numbers, storage=StoragePlugin.MCAP, compression=None, side=32):
    store, writer = typestore(), Writer(path, version=9, storage_plugin=storage)
    if compression:
        writer.set_compression(compression, CompressionFormat.ZSTD)
    header = store.types["std_msgs/msg/Header"](
        store.types["builtin_interfaces/msg/Time"](0, 0), ""
    )
    with writer:
        camera = writer.add_connection("/eye/image_raw", IMAGE, typestore=store)
        for number in numbers:
            data = picture(number, side, side).ravel()
            image = store.types[IMAGE](header, side, side, "rgb8", 0, 3 * side, data)
            writer.write(camera, at(number / 10).stamp_ns, store.serialize_cdr(image, IMAGE))
    return next(file for file in path.iterdir() if file.name != "metadata.yaml")


def shows_in_order(run):
    """How many frames it has, all of them the ones that were written."""
    seen = [each.frames["eye"].pixels for each in run if isinstance(each, FrameSet)]
    assert all(np.array_equal(p, picture(n, len(p), len(p))) for n, p in enumerate(seen))
    return len(seen)


@STORAGES
@pytest.mark.parametrize("compression", [None, *list(CompressionMode)[1:3]])
def test_a_bag_opens_with_or_without_its_metadata(storage, compression, tmp_path):
    file = write(tmp_path / "bag", range(5), storage, compression)
    assert shows_in_order(open_run(tmp_path / "bag")) == 5
    (tmp_path / "bag/metadata.yaml").unlink()
    assert [shows_in_order(open_run(path)) for path in (tmp_path / "bag", file)] == [5, 5]


@STORAGES
def test_the_parts_of_a_split_bag_come_in_natural_order(storage, tmp_path):
    for part in range(11):
        file = write(tmp_path / f"parts/{part}", [2 * part, 2 * part + 1], storage)
        shutil.move(file, tmp_path / f"run_{part}{file.suffix}")
    assert shows_in_order(open_run(tmp_path)) == 22


@STORAGES
@pytest.mark.parametrize("zipped", [False, True])
def test_a_bag_that_was_cut_short_gives_what_it_has_and_says_so(storage, zipped, tmp_path):
    file = write(tmp_path / "bag", range(60), storage, side=128)
    data = file.read_bytes()
    file.unlink()
    half = zstandard.compress(data[: len(data) // 2]) if zipped else data[: len(data) // 2]
    file.with_name(file.name + ".zstd" * zipped).write_bytes(half)
    run = open_run(tmp_path / "bag")
    assert 15 < shows_in_order(run) <= 30
    assert any(file.name in warning for warning in run.warnings)


def test_every_camera_counts_and_one_that_dies_hides_nothing(tmp_path):
    with BagWriter(tmp_path / "bag") as bag:
        for number in (*range(28), 600):
            for side in ("left", "right")[: 1 + (number < 10)]:
                fields = Picture(side, 0, encode_jpeg(picture(number))).fields
                kind = "sensor_msgs/msg/CompressedImage"
                bag.write(f"camera/image_{side}", kind, fields, at(number / 10).stamp_ns)
    run = open_run(tmp_path / "bag")
    views = [tuple(frames.frames) for frames in run]
    assert (views.count(("image_left", "image_right")), views.count(("image_left",))) == (20, 9)
    assert run.warnings == [
        "/camera/image_left has no frame from 2.7 to 60.0 s",
        "/camera/image_right has no frame from 0.9 to 60.0 s",
    ]


def test_a_recording_ten_times_as_long_takes_no_more_memory(tmp_path):
    peaks = []
    for count in (150, 1500):
        write(tmp_path / str(count), range(count), side=64)
        eye = Scripted()
        eye.seen = type("Forgetful", (), {"append": lambda self, seen: None})()
        tracemalloc.start()
        result = review(
            open_run(tmp_path / str(count)), [NamedDetector("eye", DetectorConfig(), eye)]
        )
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
        assert (result.frames, b"<svg" in review_page([result], [])) == (count, True)
    assert peaks[1] < 1.3 * peaks[0]


@pytest.mark.skipif(not SAMPLES.is_dir(), reason="LABROBFAIL_BAGS names rosbag2's test bags")
def test_each_of_rosbag2s_own_bags_is_answered_with_its_topics():
    bags = {file.parent for file in SAMPLES.rglob("*") if file.suffix in (".mcap", ".db3")}
    assert len(bags) == 10
    for bag in bags:
        with pytest.raises(
            InputError, match=r"no colour camera's frames; its topics are \S"
        ) as told:
            open_run(bag)
        if (bag / "metadata.yaml").exists():
            about = yaml.safe_load((bag / "metadata.yaml").read_text())[
                "rosbag2_bagfile_information"
            ]
            for topic in about["topics_with_message_count"]:
                name, kind = (topic["topic_metadata"][key] for key in ("name", "type"))
                assert f"{name} ({kind}, {topic['message_count']})" in str(told.value)
