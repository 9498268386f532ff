"""Bags with parts that are damaged or missing."""

import shutil

import pytest
from bag_files import Row, raw, write_bag
from video_files import grey, shown

from labrobfail_supervisor.recordings.opening import open_run

ROWS = [Row("/eye/image_raw", raw(grey(number)), number / 10) for number in range(40)]


@pytest.mark.parametrize("kind", ["ros1", "ros1 lz4"])
def test_a_ros1_bag_whose_recorder_was_killed_gives_what_it_has(kind, tmp_path):
    data = write_bag(tmp_path / "whole", ROWS, kind).read_bytes()
    at = data.index(b"index_pos=") + 10
    killed = data[:at] + bytes(8) + data[at + 8 : 4096 + (len(data) - 4096) // 2]
    (path := tmp_path / "run.bag.active").write_bytes(killed)
    numbers = shown(run := open_run(path), "eye")
    assert (10 < len(numbers) < 30, numbers) == (True, [*range(len(numbers))])
    assert (run.cut_short, "cut short" in run.warnings[0]) == (True, True)


@pytest.mark.parametrize(
    ("kind", "magic"), [("ros1 bz2", b"BZh9"), ("ros1 mcap", b"\x28\xb5\x2f\xfd")]
)
def test_a_damaged_chunk_hides_no_later_one(kind, magic, tmp_path):
    path = write_bag(tmp_path / "bag", ROWS, kind)
    chunks = path.read_bytes().split(magic)
    path.write_bytes(magic.join(chunks[:3]) + b"????" + magic.join(chunks[3:]))
    numbers = shown(run := open_run(path), "eye")
    assert (33 < len(numbers) < 40, numbers[-1], run.cut_short) == (True, 39, False)
    assert "has a damaged part" in run.warnings[0]


@pytest.mark.parametrize("kind", ["mcap", "sqlite", "ros1"])
@pytest.mark.parametrize(("share", "size"), [(0.4, 45_000), (0.3, 70_000), (0.6, 30_000)])
def test_what_a_hole_costs_is_counted_as_unreadable(kind, share, size, tmp_path):
    path = write_bag(tmp_path / "bag", ROWS, kind)
    file = path if path.is_file() else next(p for p in path.iterdir() if p.suffix != ".yaml")
    data = bytearray(file.read_bytes())
    at = int(len(data) * share)
    data[at : at + size] = bytes(size)
    file.write_bytes(data)
    sets = list(run := open_run(path))
    assert len(sets) < 40
    assert run.unreadable_s == pytest.approx((40 - len(sets)) / 10, abs=0.15)
    assert run.cut_short == (sets[-1].captured_s < 3.85)


@pytest.mark.parametrize("lost", [0, 1, 2])
def test_a_missing_part_of_a_split_bag_is_named(lost, tmp_path):
    (folder := tmp_path / "run").mkdir()
    names = [f"run_{part}.mcap" for part in range(3)]
    (folder / "metadata.yaml").write_text(f"relative_file_paths: {names}")
    for part in {0, 1, 2} - {lost}:
        made = write_bag(tmp_path / str(part), ROWS[10 * part : 10 * part + 10])
        shutil.move(next(made.glob("*.mcap")), folder / names[part])
    assert (run := open_run(folder)).warnings == [f"the bag lacks its part run_{lost}"]
    assert (len(list(run)), run.unreadable_s) == (20, pytest.approx(float(lost == 1), abs=1e-6))
