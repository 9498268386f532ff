"""Stacks, animations and folders of pictures."""

import os
import uuid

import cv2
import numpy as np
import pytest
from builders import picture, save
from PIL import Image
from video_files import camera_folder, grey, shown, write_video

from labrobfail_supervisor.core.errors import InputError
from labrobfail_supervisor.recordings import picture_pages
from labrobfail_supervisor.recordings.opening import open_run, open_runs

DEPTH = np.where(picture(1)[..., 1] < 40, 0, 400 + picture(1)[..., 0] * np.uint16(7)).astype("u2")


def stack(path, count=5):
    first, *others = (Image.fromarray(grey(number)) for number in range(count))
    first.save(path, save_all=True, append_images=others, lossless=True)
    return path


@pytest.mark.parametrize("ending", [".tif", ".png", ".webp", ".gif"])
@pytest.mark.parametrize("pages_at_once", [2, 100])
def test_every_page_is_a_frame(ending, pages_at_once, monkeypatch, tmp_path):
    monkeypatch.setattr(picture_pages, "BATCH_PIXELS", 32 * 48 * pages_at_once)
    run = open_run(stack(tmp_path / f"a{ending}"))
    assert (shown(run, "camera"), run.warnings) == ([*range(5)], [])


@pytest.mark.parametrize("ending", [".tif", ".png", ".webp"])
def test_a_stack_that_is_cut_short_is_not_taken_for_whole(ending, tmp_path):
    path = stack(tmp_path / f"a{ending}", 8)
    os.truncate(path, path.stat().st_size * 6 // 10)
    save(tmp_path / "b.png", grey(9))
    *pages, last = shown(run := open_run(tmp_path), "camera")
    assert (pages, last, path.name in run.warnings[0]) == ([*range(len(pages))], 9, True)


def test_the_preview_in_a_tiff_is_no_frame(tmp_path):
    preview = Image.fromarray(grey(9)[:8, :8])
    preview.encoderinfo = {"tiffinfo": {254: 1}}
    Image.fromarray(grey(1)).save(tmp_path / "a.tif", save_all=True, append_images=[preview])
    assert shown(open_run(tmp_path), "camera") == [1]


@pytest.mark.parametrize(
    "names",
    [
        ["1700000000.05", "1700000000.125", "1700000000.5", "1700000001.0"],
        ["shot1.9", "shot1.10", "shot2.1"],
        ["at 11.59.58 AM", "at 12.00.01 PM", "at 1.00.00 PM"],
        ["31.12.2025 23-59", "01.01.2026 00-01", "01.02.2026 00-00"],
        ["30-11-2026_23-59", "01-12-2026_00-00", "01-12-2026_00-01"],
        ["11_30_2026 23-59", "12_01_2026 00-00"],
        ["12-31-2025", "1-1-2026", "1-2-2026"],
        ["img", "img (1)", "img (2)", "img (10)"],
        ["img", "img-1", "img-2"],
        ["pick_001", "pick_002", "carry_003", "place_004"],
        ["IMG_9998", "IMG_9999", "IMG_0001"],
        ["frame_0000", "frame_5000", "frame_9999"],
        ["t=-2", "t=-0.5", "t=0", "t=1"],
    ],
)
def test_times_in_names_sort_as_times(names, tmp_path):
    for number, name in enumerate(names):
        save(tmp_path / f"{name}.png", grey(number))
    assert shown(open_run(tmp_path), "camera") == [*range(len(names))]


@pytest.mark.parametrize("ending", [".jpg", ".png"])
def test_exif_outranks_a_counter_that_has_rolled_over(ending, tmp_path):
    moments = {"9998": ("59", "5"), "9999": ("59", "75"), "0001": ("59", "9")}
    for number, (name, (second, fraction)) in enumerate(moments.items()):
        exif = Image.Exif()
        exif.get_ifd(0x8769).update({0x9003: f"2026:03:01 12:00:{second}", 0x9291: fraction})
        Image.fromarray(grey(number)).save(tmp_path / f"IMG_{name}{ending}", exif=exif.tobytes())
    assert shown(open_run(tmp_path), "camera") == [0, 1, 2]


def test_random_names_go_by_their_saving_and_say_so(tmp_path):
    for number in range(6):
        name = uuid.uuid5(uuid.NAMESPACE_DNS, str(number))
        os.utime(save(tmp_path / f"{name}.png", grey(number)), (number, number))
    run = open_run(tmp_path)
    assert (shown(run, "camera"), "order of their saving" in run.warnings[0]) == ([*range(6)], True)


def test_deep_pictures_of_one_run_share_their_scale(tmp_path):
    for number, level in enumerate([4000, 400]):
        cv2.imwrite(str(tmp_path / f"{number}.pgm"), np.full((4, 4), level, np.uint16))
    assert [each.frames["camera"].pixels.max() for each in open_run(tmp_path)] == [249, 25]


def test_depth_images_are_no_frames_and_no_run(tmp_path):
    (tmp_path / "depth").mkdir()
    for number in range(3):
        save(tmp_path / f"color/{number}_a.png", grey(number))
        for name in (f"color/{number}_b.png", f"depth/{number}.png"):
            cv2.imwrite(str(tmp_path / name), DEPTH)
    run = open_run(tmp_path)
    assert (shown(run, "camera"), "3 depth images" in run.warnings[0]) == ([0, 1, 2], True)


@pytest.mark.parametrize(
    ("name", "samples"),
    [("{}_b.tiff", DEPTH), ("{}_b.pgm", DEPTH), ("{}_depth.jpg", picture(1))],
)
def test_depth_is_no_frame_in_any_format(name, samples, tmp_path):
    for number in range(3):
        save(tmp_path / f"{number}_a.png", grey(number))
        cv2.imwrite(str(tmp_path / name.format(number)), samples)
    run = open_run(tmp_path)
    assert (shown(run, "camera"), "3 depth images" in run.warnings[0]) == ([0, 1, 2], True)


def photograph(folder, pattern, views, count=3):
    for place, view in enumerate(views):
        for number in range(count):
            save(folder / f"{pattern.format(view=view, n=number)}.png", grey(10 * place + number))
    return folder


@pytest.mark.parametrize("views", [["front", "wrist"], ["cam0", "cam1"]])
@pytest.mark.parametrize("pattern", ["{view}_{n:03}", "{n}-{view}", "{view}/{n}"])
def test_pictures_named_like_cameras_are_views(pattern, views, tmp_path):
    run = open_run(photograph(tmp_path, pattern, views))
    assert [shown(run, view) for view in views] == [[0, 1, 2], [10, 11, 12]]
    assert list(open_run(tmp_path, {"mine": views[1]}).cameras) == ["mine"]


@pytest.mark.parametrize(
    ("names", "runs"),
    [("rgb depth", 1), ("good bad", 2), ("wrist_1 wrist_2", 2), ("top wrong_depth", 2)],
)
def test_other_folders_of_pictures_are_no_views(names, runs, tmp_path):
    opened = open_runs(photograph(tmp_path, "{view}/{n}", names.split()))
    assert [list(run.cameras) for run in opened] == [["camera"]] * runs


def test_cameras_whose_pictures_do_not_pair_up_are_named(tmp_path):
    (photograph(tmp_path, "{view}_{n}", ["front", "wrist"]) / "wrist_1.png").unlink()
    assert "front, wrist, but do not pair up" in open_run(tmp_path).warnings[0]


def test_footage_under_another_ending_is_read_or_named(tmp_path):
    for name in ("run2.qt", "run3.mp4.bak"):
        write_video(tmp_path / "run1.mp4").rename(tmp_path / name)
    [run] = open_runs(tmp_path)
    assert (len(list(run)), "run3.mp4.bak" in run.warnings[0]) == (8, True)


def test_footage_of_an_unknown_kind_is_named(tmp_path):
    (tmp_path / "2.HEIC").touch()
    with pytest.raises(InputError, match=r"2\.HEIC is of a kind"):
        open_runs(tmp_path)
    save(tmp_path / "1.jpg", grey(0))
    assert "2.HEIC" in open_run(tmp_path).warnings[0]


def test_recordings_inside_the_folder_of_one_run_are_named(tmp_path):
    camera_folder(camera_folder(tmp_path) / "retry")
    assert "retry" in open_run(tmp_path).warnings[0]


def test_a_list_of_warnings_that_is_cut_off_says_so(tmp_path):
    for number in range(30):
        (tmp_path / f"{number}.jpg").touch()
    save(tmp_path / "99.jpg", grey(0))
    assert len(list(run := open_run(tmp_path))) == 1
    assert (len(run.warnings), run.warnings[-1]) == (21, "more was left out than is listed")
