"""LeRobot data sets, laid out as LeRobot writes them."""

import json
import os
from itertools import accumulate
from pathlib import Path

import cv2
import pyarrow
import pyarrow.parquet
import pytest
from video_files import grey, shown, write_video

from labrobfail_supervisor.cameras.frames import FrameSet
from labrobfail_supervisor.cameras.names import named_topics
from labrobfail_supervisor.core.errors import InputError
from labrobfail_supervisor.core.signals import Joints
from labrobfail_supervisor.recordings.labels import read_labels
from labrobfail_supervisor.recordings.opening import open_run, open_runs

REAL = Path(os.environ.get("LABROBFAIL_LEROBOT", Path(__file__).parents[3] / "shared/data/lerobot"))
TOP, WRIST = "observation.images.top", "observation.image.wrist"
FPS, LENGTHS = 30, (5, 11, 8)
STARTS = [0, *accumulate(LENGTHS)]
V2 = {
    "data_path": "data/chunk-{episode_chunk:03d}/episode_{episode_index:06d}.parquet",
    "video_path": "videos/chunk-{episode_chunk:03d}/{video_key}/episode_{episode_index:06d}.mp4",
}
V3 = {
    "data_path": "data/chunk-{chunk_index:03d}/file-{file_index:03d}.parquet",
    "video_path": "videos/{video_key}/chunk-{chunk_index:03d}/file-{file_index:03d}.mp4",
}


def table(path, rows):
    path.parent.mkdir(parents=True, exist_ok=True)
    pyarrow.parquet.write_table(pyarrow.Table.from_pylist(rows), path, row_group_size=7)


def rows_of(episode):
    return [
        {
            "episode_index": episode,
            "observation.state": [float(number), 0.5],
            WRIST: {"bytes": cv2.imencode(".png", grey(number + 20))[1].tobytes(), "path": None},
        }
        for number in range(STARTS[episode], STARTS[episode + 1])
    ]


def data_set(root, version="v3.0", names=("elbow", "grip")):
    """`top` is a video, and `wrist` pictures in the table. Frames count on through the episodes."""
    features = {
        "observation.state": {"dtype": "float32", "shape": [2], "names": names},
        TOP: {"dtype": "video"},
        WRIST: {"dtype": "image"},
        "observation.images.range": {"dtype": "video", "info": {"video.is_depth_map": True}},
    }
    info = {"codebase_version": version, "fps": FPS, "chunks_size": 2, "features": features}
    (root / "meta").mkdir(parents=True)
    (root / "meta/info.json").write_text(json.dumps(info | (V3 if version == "v3.0" else V2)))
    listed = [{"episode_index": number, "length": size} for number, size in enumerate(LENGTHS)]
    if version == "v3.0":
        place = {"chunk_index": 0, "file_index": 1}
        write_video(root / V3["video_path"].format(video_key=TOP, **place), sum(LENGTHS), FPS)
        table(root / V3["data_path"].format(**place), [*rows_of(0), *rows_of(1), *rows_of(2)])
        for row, start, end in zip(listed, STARTS, STARTS[1:], strict=False):
            times = {"from_timestamp": round(start / FPS, 6), "to_timestamp": round(end / FPS, 6)}
            row |= {f"data/{key}": value for key, value in place.items()}
            row |= {f"videos/{TOP}/{key}": value for key, value in (place | times).items()}
        table(root / "meta/episodes/chunk-000/file-000.parquet", listed[:2])
        table(root / "meta/episodes/chunk-000/file-001.parquet", listed[2:])
        return root
    (root / "meta/episodes.jsonl").write_text("".join(json.dumps(row) + "\n" for row in listed))
    for number, size in enumerate(LENGTHS):
        place = {"episode_chunk": number // 2, "episode_index": number}
        write_video(
            root / V2["video_path"].format(video_key=TOP, **place), size, FPS, STARTS[number]
        )
        table(root / V2["data_path"].format(**place), rows_of(number))
    return root


@pytest.mark.parametrize("version", ["v2.0", "v2.1", "v3.0"])
def test_each_episode_has_its_own_frames_and_states(version, tmp_path):
    runs = open_runs(data_set(tmp_path, version))
    assert [run.name for run in runs] == [f"{tmp_path}:{number}" for number in range(3)]
    for run, start, length in zip(runs, STARTS, LENGTHS, strict=False):
        messages, numbers = list(run), [*range(start, start + length)]
        assert [type(each) for each in messages] == [Joints, FrameSet] * length
        assert shown(messages, "top") == [n - 20 for n in shown(messages, "wrist")] == numbers
        assert [each.positions["elbow"] for each in messages[::2]] == numbers
        times_s = [each.captured_s for each in messages[1::2]]
        assert times_s == pytest.approx([index / FPS for index in range(length)])
        assert (list(run.cameras), run.warnings) == (["top", "wrist"], [])
        assert run.duration_s == length / FPS


@pytest.mark.parametrize(
    ("names", "expected"),
    [
        ({"motors": ["a", "b"]}, ["a", "b"]),
        ({"b": 1, "a": 0}, ["a", "b"]),
        ([["a", "b"]], ["a", "b"]),
        (None, ["state_0", "state_1"]),
        (["state"], ["state_0", "state_1"]),
    ],
)
def test_joints_are_named_as_the_data_set_names_them(names, expected, tmp_path):
    assert list(next(iter(open_runs(data_set(tmp_path, names=names))[0])).positions) == expected


def test_episodes_are_chosen_after_a_colon_unless_a_path_has_that_name(tmp_path):
    root = data_set(tmp_path / "set")
    for wanted, numbers in {"1": [1], "1-2": [1, 2], "2,0": [0, 2]}.items():
        runs = open_runs(Path(f"{root}:{wanted}"))
        assert [run.name for run in runs] == [f"{root}:{number}" for number in numbers]
    for wanted, message in {
        "1-3": "episodes 0 to 2, and not 1-3",
        "x": "names no episodes",
    }.items():
        with pytest.raises(InputError, match=message):
            open_runs(Path(f"{root}:{wanted}"))
    write_video(tmp_path / "set:1/phone.mp4")
    assert list(open_run(tmp_path / "set:1").cameras) == ["camera"]


def test_a_labels_file_can_name_an_episode(tmp_path):
    data_set(tmp_path / "set")
    (tmp_path / "labels.yaml").write_text("recordings: [{run: 'set:2', failure: null}]")
    [recording] = read_labels(tmp_path)
    assert shown(open_run(recording.run), "top")[0] == STARTS[2]


@pytest.mark.parametrize(
    ("option", "view"), [("top", "top"), (TOP, "top"), ("eye=top", "eye"), (f"eye={TOP}", "eye")]
)
def test_a_camera_is_chosen_by_its_name_or_its_key(option, view, tmp_path):
    run = open_runs(data_set(tmp_path), named_topics([option]))[0]
    assert (list(run.cameras), shown(run, view)) == ([view], [*range(5)])


def test_a_damaged_episode_hides_no_other(tmp_path):
    first, second, third = open_runs(data_set(tmp_path, "v2.1"))
    next(tmp_path.rglob("episode_000000.mp4")).unlink()
    next(tmp_path.rglob("episode_000001.parquet")).write_text("version https://git-lfs")
    for run, message in ((first, r"episode_000000\.mp4"), (second, "cannot read the table")):
        with pytest.raises(InputError, match=message):
            list(run)
    assert len(shown(third, "top")) == 8


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"codebase_version": "v1.6"}, "v2.0, v2.1 and v3.0 can be read"),
        ({"fps": 0}, "fps"),
        ({"features": {"action": {"dtype": "float32"}}}, "no colour camera"),
        ({"data_path": "{elsewhere}"}, "does not say where its episodes are"),
    ],
)
def test_metadata_that_cannot_be_used_is_refused(change, message, tmp_path):
    file = data_set(tmp_path) / "meta/info.json"
    file.write_text(json.dumps(json.loads(file.read_text()) | change))
    with pytest.raises(InputError, match=message):
        open_runs(tmp_path)


@pytest.mark.skipif(not REAL.is_dir(), reason="LABROBFAIL_LEROBOT names the banana data set")
def test_a_real_data_set_and_one_of_its_videos_show_the_same():
    episode = open_run(Path(f"{REAL}:1"))
    *_, joints, last = episode.sampled(5)
    *_, plain = open_run(next(REAL.rglob("episode_000001.mp4"))).sampled(5)
    assert (last.index, len(joints.positions), episode.warnings) == (214, 6, [])
    assert (last.frames["top"].pixels == plain.frames["camera"].pixels).all()
