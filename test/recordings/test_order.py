"""A bag's frames come in the order in which they were taken, and at their times."""

import shutil

import numpy as np
import pytest
from bag_files import KINDS, Row, compressed, joints, write_bag
from builders import EPOCH_NS
from video_files import grey, shown

from labrobfail_supervisor.cameras.frames import FrameSet
from labrobfail_supervisor.core.signals import Joints
from labrobfail_supervisor.recordings.opening import open_run
from labrobfail_supervisor.recordings.pacing import stills

COUNT, ZERO_S = 40, -EPOCH_NS / 1e9
NUMBERS = list(range(COUNT))
FRAMES = [compressed(grey(number)) for number in NUMBERS]


def cell(recorded=lambda n: n / 10, stamp=lambda n: n / 10):
    """Two cameras and a joint, which all count the moments."""
    return [
        Row(topic, fields, recorded(n), stamp(n), topic)
        for n in NUMBERS
        for topic, fields in [
            ("/joint_states", joints(n)),
            ("/a/image/compressed", FRAMES[n]),
            ("/b/image/compressed", FRAMES[n]),
        ]
    ]


def assert_as_taken(run):
    messages = list(run)
    assert shown(messages, "a") == shown(messages, "b") == NUMBERS
    times_s = [each.captured_s for each in messages if isinstance(each, FrameSet)]
    assert times_s == pytest.approx([n / 10 for n in NUMBERS], abs=0.03)
    elbow = 0
    for each in messages:
        if isinstance(each, Joints):
            elbow = each.positions["elbow"]
        else:
            assert abs(elbow - each.index) <= 1
    assert run.duration_s == pytest.approx(3.9, abs=0.05)


def by_topic(rows):
    return sorted(rows, key=lambda row: row.topic)


STORED = {
    "topic by topic": by_topic,
    "backwards": lambda rows: rows[::-1],
    "halves swapped": lambda rows: rows[60:] + rows[:60],
    "as names sort": lambda rows: sorted(rows, key=lambda row: str(round(row.stamp_s * 10))),
    "shuffled": lambda rows: [rows[n] for n in np.random.default_rng(0).permutation(len(rows))],
}


@pytest.mark.parametrize("kind", KINDS)
def test_every_kind_of_bag_may_be_stored_topic_by_topic(kind, tmp_path):
    run = open_run(write_bag(tmp_path / "bag", by_topic(cell()), kind))
    assert_as_taken(run)
    assert run.warnings == []


@pytest.mark.parametrize("stored", STORED)
@pytest.mark.parametrize("written_every_s", [None, 0, 0.0001])
def test_storage_and_a_converters_times_change_nothing(stored, written_every_s, tmp_path):
    rows = STORED[stored](cell())
    for number, row in enumerate(rows if written_every_s is not None else ()):
        row.recorded_s = 9e6 + number * written_every_s
    run = open_run(write_bag(tmp_path / "bag", rows))
    assert_as_taken(run)
    assert run.warnings == []


def test_a_slow_converter_that_wrote_one_camera_after_the_other(tmp_path):
    rows = by_topic(cell())
    for number, row in enumerate(rows):
        row.recorded_s = 9e6 + number / 8
    assert_as_taken(open_run(write_bag(tmp_path / "bag", rows)))


def at(wrong, seconds):
    return lambda n: seconds if n in wrong else n / 10


def stepped(by_s, first=25):
    return lambda n: n / 10 + by_s * (n >= first)


CLOCKS = {
    "zero first": at({0}, ZERO_S),
    "zero for a while": at({0, 1, 2, 3}, ZERO_S),
    "zero amid": at({17}, ZERO_S),
    "two zeros amid": at({17, 18}, ZERO_S),
    "zero last": at({39}, ZERO_S),
    "far ahead first": at({0}, 4e8),
    "far ahead last": at({39}, 4e8),
    "a minute ahead": at({9}, 60),
    "a second back": at({30}, 2.03),
    "two far ahead": at({17, 18}, 300),
    "two far ahead first": at({0, 1}, 300),
    "two far back last": at({38, 39}, -300),
    "ahead for a while": lambda n: n / 10 + 40 * (n in range(12, 20)),
    "ahead by turns": lambda n: {17: 90, 18: 50, 19: 200}.get(n, n / 10),
    "two a second ahead": lambda n: n / 10 + 1.03 * (n in (17, 18)),
    "set back a little": stepped(-0.25),
    "set back by a frame and a half": stepped(-0.15),
    "set back": stepped(-1.5),
    "begun anew": stepped(-2, 20),
    "set to the date": stepped(1e8),
}


@pytest.mark.parametrize("clock", CLOCKS)
@pytest.mark.parametrize("which", [["recorded"], ["stamp"], ["recorded", "stamp"]])
def test_wild_times_and_clocks_that_are_set_move_no_frame(clock, which, tmp_path):
    rows = cell(**dict.fromkeys(which, CLOCKS[clock]))
    assert_as_taken(open_run(write_bag(tmp_path / "bag", rows)))


@pytest.mark.parametrize("by_s", [-30, 30])
def test_the_stamps_tell_a_step_of_the_recorders_clock_from_a_pause(by_s, tmp_path):
    run = open_run(write_bag(tmp_path / "bag", cell(recorded=stepped(by_s))))
    assert_as_taken(run)
    assert "the times of /a/image/compressed jump" in run.warnings[0]


@pytest.mark.parametrize("stamp", [lambda n: ZERO_S, lambda n: 7.0, lambda n: ZERO_S + n * 1e-9])
def test_stamps_that_tell_nothing_are_done_without(stamp, tmp_path):
    assert_as_taken(open_run(write_bag(tmp_path / "bag", by_topic(cell(stamp=stamp)))))


@pytest.mark.parametrize("converted", [False, True])
@pytest.mark.parametrize("skew_s", [-7, 3600, ZERO_S + 50])
def test_a_camera_may_keep_a_clock_of_its_own(skew_s, converted, tmp_path):
    rows = cell(recorded=lambda n: n / (1e4 if converted else 10))
    for row in rows[2::3]:
        row.stamp_s += skew_s
    assert_as_taken(open_run(write_bag(tmp_path / "bag", rows)))


def test_frames_that_overtook_each_other_are_put_back(tmp_path):
    arrived = [*range(5), 6, 5, *range(8, 20), 7, *range(20, COUNT)]
    rows = [Row("/a/image/compressed", FRAMES[n], k / 10, n / 10) for k, n in enumerate(arrived)]
    assert shown(open_run(write_bag(tmp_path / "bag", rows)), "a") == NUMBERS


def test_a_true_pause_stays_one_but_does_not_hold_up_a_replay(tmp_path):
    run = open_run(write_bag(tmp_path / "bag", cell(stepped(300), stepped(300))))
    assert sum(still.length_s for still in stills(run, 0.1)) < 10
    assert (run.duration_s, "no frame from 2.4 to 302.5 s" in run.warnings[0]) == (303.9, True)


@pytest.mark.parametrize(
    "names",
    [
        ["z.mcap", "m.mcap", "a.mcap"],
        ["run_2.mcap", "run_0.mcap", "run_1.mcap"],
        [f"run_2026-03-01-12-00-0{n}_{n}.bag" for n in range(3)],
    ],
)
def test_the_parts_of_a_split_bag_go_by_their_times(names, tmp_path):
    (folder := tmp_path / "bag").mkdir()
    for part, name in enumerate(names):
        rows = cell()[42 * part : 42 * part + 42]
        made = write_bag(tmp_path / str(part), rows, "ros1" if ".bag" in name else "mcap")
        shutil.move(made if made.is_file() else next(made.glob("*.mcap")), folder / name)
    if "z.mcap" in names:
        (folder / "metadata.yaml").touch()
    assert_as_taken(open_run(folder))
