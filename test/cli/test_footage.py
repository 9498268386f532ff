"""teach and review, as a user runs them."""

from contextlib import closing

import pytest
from builders import bench_photo, json_lines, labrobfail, picture, save
from vllm_standin import recorded, serve

from labrobfail_supervisor.recordings.footage import VideoWriter
from labrobfail_supervisor.teaching.teach import teach

MISPLACED = (290, 200)
KEYS = {"input", "state", "score", "onset_frame", "severity", "category", "type", "correction"}


@pytest.fixture(scope="module")
def good(tmp_path_factory):
    folder = tmp_path_factory.mktemp("good")
    return [save(folder / f"{seed}.jpg", bench_photo(seed)) for seed in range(6)]


@pytest.fixture(scope="module")
def model(good, tmp_path_factory):
    folder = tmp_path_factory.mktemp("model")
    [card] = json_lines(labrobfail("teach", *good, "--out", folder, "--json"))
    assert (card["calibrated"], card["runs"], card["runs_needed"]) == (False, 6, 19)
    return folder


def film(path, pictures):
    with closing(VideoWriter(path, 10)) as video:
        for pixels in pictures:
            video.add(pixels)
    return path


def test_review_judges_pictures_videos_and_folders(model, tmp_path):
    seated, misplaced = bench_photo(10), bench_photo(11, MISPLACED)
    for number in range(1, 12):
        save(tmp_path / f"frames/Shot{number}.JPG", seated if number < 10 else misplaced)
    (tmp_path / "frames/notes.txt").write_text("not a frame")
    (tmp_path / "frames/._Shot1.JPG").write_text("a resource fork")
    expected = {
        save(tmp_path / "drifted.png", bench_photo(12, light=0.85, nudge_px=(5, -4))): ("ok", None),
        save(tmp_path / "misplaced.jpg", misplaced): ("failure", 0),
        save(tmp_path / "elsewhere.jpg", picture(3, 640, 480)): ("unknown", None),
        save(tmp_path / "dark.jpg", seated // 100): ("unknown", None),
        film(tmp_path / "knock.mp4", [seated] * 7 + [misplaced] * 4): ("failure", 7),
        film(tmp_path / "glitch.mp4", [seated, misplaced, seated, seated]): ("ok", None),
        tmp_path / "frames": ("failure", 9),
    }
    lines = json_lines(labrobfail("review", *expected, "--model", model, "--json"))
    assert [(line["state"], line["onset_frame"]) for line in lines] == list(expected.values())
    assert all(line.keys() >= KEYS for line in lines)
    left, top, right, bottom = lines[1]["region"]
    assert 0.35 < left < right < 0.75
    assert 0.3 < top < bottom < 0.7


def test_a_bad_run_is_named_and_the_others_are_still_judged(model, good, tmp_path):
    (tmp_path / "cut.mp4").write_bytes(b"\0" * 100)
    (tmp_path / "cut.jpg").write_bytes(good[0].read_bytes()[:4000])
    result = labrobfail(
        "review", tmp_path / "cut.mp4", good[0], tmp_path / "cut.jpg", "--model", model
    )
    assert (result.returncode, len(result.stdout.splitlines())) == (2, 1)
    assert "cut.mp4" in result.stderr
    assert "cut.jpg" in result.stderr


def test_review_asks_a_vlm(good):
    with serve(recorded("failure")) as server:
        [line] = json_lines(labrobfail("review", good[0], "--vlm-url", server.url, "--json"))
    assert (line["state"], line["category"]) == ("failure", "perception")
    assert line["correction"]["action"] == "redo_step"


def test_one_odd_good_picture_does_not_blind_the_model(good, tmp_path):
    odd = save(tmp_path / "another set-up.jpg", bench_photo(20, (60, 40)))
    (plain, _), (with_odd, _) = teach(good, 0.2), teach([*good, odd], 0.2)
    assert (plain.calibrated, with_odd.calibrated, with_odd.lone_runs) == (True, False, 1)
    assert with_odd.threshold < 2 * plain.threshold
