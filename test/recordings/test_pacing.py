"""A run as the stream of a live camera."""

import time
from itertools import pairwise

import pytest
from builders import picture, save
from video_files import camera_folder

from labrobfail_supervisor.recordings.opening import open_run
from labrobfail_supervisor.recordings.pacing import paced, stills


def test_a_frame_lasts_until_the_next_and_the_last_one_for_the_hold(tmp_path):
    shown = stills(open_run(camera_folder(tmp_path, 3)), 2.0)
    assert [(each.length_s, each.positions["elbow"]) for each in shown] == [
        (0.25, 0),
        (0.25, 1),
        (2.0, 2),
    ]


def test_each_picture_lasts_for_the_hold(tmp_path):
    for number in range(2):
        save(tmp_path / f"{number}.png", picture(number))
    assert [each.length_s for each in stills(open_run(tmp_path), 2.0)] == [2.0, 2.0]


@pytest.mark.parametrize(("rate_hz", "indices"), [(4, [0, 1]), (10, [0, 0, 0, 1, 1, 1])])
def test_a_slow_recording_is_filled_up_to_the_rate_at_its_own_speed(rate_hz, indices, tmp_path):
    ready, began_s = list(stills(open_run(camera_folder(tmp_path, 2)), 0.25)), time.monotonic()
    assert [each.frames.index for each in paced(iter(ready), rate_hz)] == indices
    assert 0.5 <= time.monotonic() - began_s < 1


def test_a_slow_file_leaves_no_gap(tmp_path):
    first, second = stills(open_run(camera_folder(tmp_path, 2)), 0.1)

    def slowly():
        yield first
        time.sleep(1.2)
        yield second

    times_s = [time.monotonic() for _ in paced(slowly(), 10)]
    assert times_s[-1] - times_s[0] >= 1.1
    assert max(after - before for before, after in pairwise(times_s)) < 0.5
