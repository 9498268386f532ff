"""Which runs a path holds."""

import shutil
from pathlib import Path

import pytest
from builders import at, picture, save
from video_files import camera_folder, shown, write_video

from labrobfail_supervisor.cameras.decoding import encode_jpeg
from labrobfail_supervisor.cameras.frames import FrameSet
from labrobfail_supervisor.cameras.names import named_topics
from labrobfail_supervisor.core.errors import InputError
from labrobfail_supervisor.core.signals import Joints
from labrobfail_supervisor.recordings.bag import BagWriter, Picture
from labrobfail_supervisor.recordings.opening import open_run, open_runs


def videos(folder, names, lengths=None):
    for index, name in enumerate(names.split()):
        write_video(
            folder / (name if "." in name else f"{name}.mp4"), lengths[index] if lengths else 8
        )
    return folder


def bag(path, start_s=0.0):
    with BagWriter(path) as writer:
        for number in range(5):
            stamp_ns = at(start_s + number / 10).stamp_ns
            writer.add(Picture("front", stamp_ns, encode_jpeg(picture(number))), stamp_ns)
    return next(path.glob("*.mcap"))


@pytest.mark.parametrize(
    "names",
    ["cam0 cam1", "camera_1 camera_2", "left right", "fixed_a fixed_b wrist", "run3_left run3_top",
     "left_2025-03-01_120001 right_2025-03-01_120002", "leftCam rightCam"],
)  # fmt: skip
def test_videos_named_like_cameras_are_one_run(names, tmp_path):
    run = open_run(videos(tmp_path, names, [8, 9, 8]))
    assert (run.name, list(run.cameras), run.warnings) == (str(tmp_path), names.split(), [])


@pytest.mark.parametrize(
    ("names", "lengths"),
    [
        ("run_2 run_10", None),
        ("episode_000003 episode_000004", None),
        ("IMG_1234.MOV IMG_1235.MOV", None),
        ("cam_2025-03-01_1200 cam_2025-03-01_1210", None),
        ("wrist_run1 wrist_run2", None),
        ("1 2 3 4 5 6 7", None),
        ("1 2", [8, 12]),
        ("wrist_1 wrist_2", [8, 12]),
        ("spill wrong_depth", [8, 12]),
    ],
)
def test_other_videos_are_a_run_each(names, lengths, tmp_path):
    runs = open_runs(videos(tmp_path, names, lengths))
    assert [Path(run.name).name.removesuffix(".mp4") for run in runs] == names.split()
    assert all(list(run.cameras) == ["camera"] for run in runs)


@pytest.mark.parametrize(
    ("names", "lengths", "cause"),
    [("a b", None, "equally long"), ("left right", [8, 20], "differ in length")],
)
def test_an_unclear_folder_says_how_to_choose(names, lengths, cause, tmp_path):
    # Away from the other tests' folders, whose videos would be taken for a neighbour's.
    (first, second), folder = names.split(), tmp_path / "own"
    with pytest.raises(InputError, match=rf"{cause}.*/\*\.mp4.*--camera {first} --camera {second}"):
        open_runs(videos(folder, names, lengths))
    assert list(open_run(folder, named_topics([first, second])).cameras) == [first, second]


def test_several_cameras_of_several_runs_in_one_folder_are_refused(tmp_path):
    with pytest.raises(InputError, match="several cameras of several runs"):
        open_runs(videos(tmp_path, "run1_left run1_right run2_left run2_right"))


@pytest.mark.parametrize(("names", "other_length"), [("a b", 8), ("0 1", 12)])
def test_the_same_names_in_the_next_folder_mean_cameras(names, other_length, tmp_path):
    videos(tmp_path / "x", names)
    videos(tmp_path / "y", names, [other_length] * 2)
    assert [list(run.cameras) for run in open_runs(tmp_path)] == [names.split()] * 2


def test_numbered_runs_stay_runs_beside_a_folder_with_the_same_names(tmp_path):
    for folder in ("bad", "good"):
        videos(tmp_path / folder, "1 2", [8, 12])
    assert len(open_runs(tmp_path)) == 4


def test_a_joints_table_means_cameras_and_depth_is_none(tmp_path):
    (videos(tmp_path, "a b a_depth") / "joints.csv").write_text("t,elbow\n0,1\n")
    run = open_run(tmp_path)
    assert (list(run.cameras), run.has_joints) == (["a", "b"], True)


def test_joints_come_before_the_frames_of_their_moment(tmp_path):
    run = open_run(camera_folder(tmp_path))
    messages = list(run)
    assert [type(each) for each in messages] == [Joints, FrameSet] * 8
    assert [each.stamp_ns for each in messages[::2]] == [each.stamp_ns for each in messages[1::2]]
    assert [each.positions["elbow"] for each in messages[::2]] == shown(run, "fixed") == [*range(8)]
    assert (shown(run, "wrist"), run.duration_s, run.complete) == ([*range(20, 28)], 2, True)


@pytest.mark.parametrize(
    ("option", "view"),
    [("wrist", "wrist"), ("hand=wrist", "hand"), ("hand=/cell/wrist/color/image_raw", "hand")],
)
def test_a_camera_option_picks_and_renames_a_view(option, view, tmp_path):
    run = open_run(camera_folder(tmp_path), named_topics([option]))
    assert (run.cameras, shown(run, view)[0]) == ({view: f"{view}/image_raw"}, 20)
    with pytest.raises(InputError, match="no one camera 'top'; its views are fixed, wrist"):
        open_run(tmp_path, {"top": "top"})


@pytest.mark.parametrize("short", ["fixed", "wrist"])
def test_a_camera_that_ends_early_gets_a_warning(short, tmp_path):
    write_video(camera_folder(tmp_path, 16) / f"{short}.mp4", 4)
    run = open_run(tmp_path)
    assert shown(run, short) == [min(number, 3) for number in range(8)]
    assert run.warnings[-1].startswith(f"the view {short} ends at")


def test_a_folder_of_all_kinds_gives_each_run_a_name_that_opens_it(tmp_path):
    camera_folder(tmp_path / "day_2/run_10")
    camera_folder(tmp_path / "day_2/run_9")
    bag(tmp_path / "day_10/bag")
    write_video(tmp_path / "day_10/phone.MOV")
    for number in range(3):
        save(tmp_path / f"stills/{number}.jpg", picture(number))
    for clutter in ("README.md", "labels.csv", "day_10/._phone.MOV", "day_2/run_9/._wrist.mp4"):
        (tmp_path / clutter).write_text("text")
    write_video(tmp_path / ".trash/old.mp4")
    (tmp_path / "day_2/back").symlink_to(tmp_path)
    runs = open_runs(tmp_path)
    names = ["day_2/run_9", "day_2/run_10", "day_10/bag", "day_10/phone.MOV", "stills"]
    assert [run.name for run in runs] == [str(tmp_path / name) for name in names]
    assert [run.duration_s for run in runs] == pytest.approx([2, 2, 0.4, 2, 3])
    for run in runs:
        again = open_run(Path(run.name))
        assert (again.cameras, len(list(again)), run.warnings) == (run.cameras, len(list(run)), [])
    with pytest.raises(InputError, match=r"holds 5 runs; name one, such as .*run_9"):
        open_run(tmp_path)


def test_an_unreadable_run_hides_no_other_and_raises_when_it_is_used(tmp_path):
    camera_folder(tmp_path / "1")
    (camera_folder(tmp_path / "2") / "wrist.mp4").write_bytes(b"\0" * 100)
    bag(tmp_path / "3").write_bytes(b"")
    (tmp_path / "4").mkdir()
    (tmp_path / "4/joints.csv").write_text("t,elbow\n0,1\n")
    (tmp_path / "5.mp4").symlink_to(tmp_path / "gone.mp4")
    good, *bad = open_runs(tmp_path)
    assert len(shown(good, "wrist")) == 8
    causes = ["cannot read the video", "has no topics", "but no video", "does not exist"]
    for run, cause in zip(bad, causes, strict=True):
        with pytest.raises(InputError, match=cause):
            list(run)


def test_pictures_and_videos_in_one_folder_leave_nothing_out_in_silence(tmp_path):
    videos(tmp_path, "run_1 run_2")
    save(tmp_path / "run_1.jpg", picture(0))
    assert [run.warnings for run in open_runs(tmp_path)] == [[], []]
    save(tmp_path / "0.jpg", picture(0))
    assert "0.jpg" in open_runs(tmp_path)[0].warnings[0]
    for number in range(1, 4):
        save(tmp_path / f"{number}.jpg", picture(number))
    assert "run_1.mp4" in open_run(tmp_path).warnings[0]


@pytest.mark.parametrize(("second_start_s", "runs"), [(0.5, 1), (60, 2), (0, 2)])
def test_loose_bag_files_are_one_run_only_if_one_continues_the_other(
    second_start_s, runs, tmp_path
):
    (tmp_path / "loose").mkdir()
    for part, start_s in enumerate([0, second_start_s]):
        shutil.move(bag(tmp_path / str(part), start_s), tmp_path / f"loose/run_{part}.mcap")
    assert len(open_runs(tmp_path / "loose")) == runs


@pytest.mark.parametrize(
    ("name", "complete"),
    [
        ("20260301T120000Z-7", False),
        ("20260301T120000Z-7-early", False),
        ("incident-cell_a-7", False),
        ("incident-cell_a-7 (1)", False),
        ("rosbag2_2026_03_01-12_00_00", True),
    ],
)
def test_a_clip_without_a_mark_is_known_by_its_name(name, complete, tmp_path):
    file = bag(tmp_path / name)
    assert [open_run(path).complete for path in (file, file.parent)] == [complete] * 2


def test_the_franka_recordings_are_runs_of_three_cameras_and_joints(franka):
    runs = open_runs(franka)
    assert [list(run.cameras) for run in runs] == [["fixed_a", "fixed_b", "wrist"]] * 25
    joints, frames, *_ = run = open_run(franka / "pickplace/0000")
    assert (joints.positions["panda_joint1"], len(frames.frames), run.warnings) == (0.021816, 3, [])
