"""Cameras of different rates, and those that start late or fall silent."""

import numpy as np
import pytest
from bag_files import Row, compressed, write_bag
from video_files import grey, number_of, shown, write_video

from labrobfail_supervisor.recordings.opening import open_run

NUMBERS = list(range(48))
FRAMES = [compressed(grey(number)) for number in NUMBERS]


def opened(folder, side, lag=lambda: 0.0):
    rows = [Row("/front", FRAMES[n], n / 10 + lag(), frame_id="front") for n in NUMBERS]
    rows += [Row("/side", FRAMES[n], n / 10 + lag(), frame_id="side") for n in side]
    return open_run(write_bag(folder / "bag", sorted(rows, key=lambda row: row.recorded_s)))


@pytest.mark.parametrize(
    ("side", "warned"),
    [
        (NUMBERS[::2], False),
        (NUMBERS[::10], False),
        (NUMBERS[::40], True),
        (NUMBERS[:1], True),
        (NUMBERS[25:], True),
        (NUMBERS[:20], True),
        (NUMBERS[:44], False),
        (NUMBERS[:10] + NUMBERS[35:], True),
    ],
)
def test_one_camera_costs_another_no_frame(side, warned, tmp_path):
    sets = list(run := opened(tmp_path, side))
    assert (shown(sets, "front"), bool(run.warnings)) == (NUMBERS, warned)
    assert [each.captured_s for each in sets] == pytest.approx([n / 10 for n in NUMBERS])
    sides = {e.index: number_of(e.frames["side"].pixels) for e in sets if "side" in e.frames}
    assert set(sides.values()) == set(side)
    assert all(0 <= now - number <= 20 for now, number in sides.items())


@pytest.mark.parametrize("lost", [[], [0, 1], [20], [47]])
def test_cameras_that_keep_step_give_only_whole_sets(lost, tmp_path):
    side, random = [n for n in NUMBERS if n not in lost], np.random.default_rng(0)
    run = opened(tmp_path, side, lambda: random.uniform(0, 0.02))
    assert (shown(run, "front"), shown(run, "side"), run.warnings) == (side, side, [])


@pytest.mark.parametrize("slow", ["front", "wrist"])
@pytest.mark.parametrize(("frames", "fps"), [(8, 2), (32, 10)])
def test_every_frame_of_the_faster_or_longer_video_is_read(slow, frames, fps, tmp_path):
    write_video(tmp_path / f"{slow}.mp4", frames, fps)
    write_video(tmp_path / "side.mp4", 40, 10)
    run = open_run(tmp_path)
    assert (shown(run, "side"), run.warnings) == ([*range(40)], [])
    assert shown(run, slow) == [min(n * fps // 10, frames - 1) for n in range(40)]
