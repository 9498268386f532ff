"""Reading only some of a run's frames."""

from unittest.mock import patch

import pytest
from builders import at, picture, save
from video_files import camera_folder, shown, write_video

from labrobfail_supervisor.cameras.decoding import Decoder, encode_jpeg
from labrobfail_supervisor.cameras.frames import FrameSet
from labrobfail_supervisor.core.signals import Joints
from labrobfail_supervisor.recordings.bag import BagWriter, Picture
from labrobfail_supervisor.recordings.opening import open_run


@pytest.mark.parametrize(
    ("fps", "kept"), [(4, [*range(11)]), (10, [0, 3, 6, 9, 10]), (30, [0, 7, 10])]
)
def test_sampling_keeps_the_ends_the_indices_and_every_joint_state(fps, kept, tmp_path):
    messages = list(open_run(camera_folder(tmp_path, 11, fps)).sampled(0.25))
    indices = [each.index for each in messages if isinstance(each, FrameSet)]
    assert indices == shown(messages, "fixed") == kept
    assert [each.positions["elbow"] for each in messages if isinstance(each, Joints)] == [
        *range(11)
    ]
    assert [each.stamp_ns for each in messages] == sorted(each.stamp_ns for each in messages)


def test_a_bag_with_jitter_keeps_its_rate_and_decodes_only_what_is_kept(tmp_path):
    with BagWriter(tmp_path / "bag") as bag:
        for number in range(10):
            stamp_ns = at(number / 8 + 0.01 * (number % 4 == 0)).stamp_ns
            bag.add(Picture("front", stamp_ns, encode_jpeg(picture(number))), stamp_ns)
        bag.add(Joints(stamp_ns + 1, {"elbow": 1.0}), stamp_ns + 1)
    run = open_run(tmp_path / "bag")
    with patch.object(Decoder, "compressed", autospec=True, side_effect=Decoder.compressed) as spy:
        *sets, last = run.sampled(0.25)
    assert ([each.index for each in sets], spy.call_count) == ([0, 2, 4, 6, 8, 9], 6)
    assert last.positions == {"elbow": 1.0}


def test_pictures_are_never_dropped(tmp_path):
    for number in range(4):
        save(tmp_path / f"{number}.png", picture(number))
    assert [each.index for each in open_run(tmp_path).sampled(10)] == [0, 1, 2, 3]


def test_a_video_of_one_frame_gives_it_once(tmp_path):
    assert shown(open_run(write_video(tmp_path / "one.mp4", 1)).sampled(1), "camera") == [0]
