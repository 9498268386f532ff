"""teach and review, as a user runs them."""

import json
import shutil
from contextlib import closing

import cv2
import pytest
from builders import bench_photo, json_lines, labrobfail, picture, save
from PIL import ExifTags, Image
from vllm_standin import recorded, serve

from labrobfail_supervisor.cli.main import main
from labrobfail_supervisor.recordings.footage import VideoWriter
from labrobfail_supervisor.review import replay as reviewing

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


def sideways(path, pixels):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = 6
    Image.fromarray(pixels).rotate(90, expand=True).save(path, "JPEG", exif=exif, quality=95)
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
        sideways(tmp_path / "phone.JPEG", seated): ("ok", None),
        tmp_path / "frames": ("failure", 9),
    }
    lines = json_lines(labrobfail("review", *expected, "--model", model, "--json", cwd=tmp_path))
    assert (tmp_path / "out/review.html").read_text().count("data:image/jpeg") >= 3
    assert [(line["state"], line["onset_frame"]) for line in lines] == list(expected.values())
    assert all(line.keys() >= KEYS for line in lines)
    left, top, right, bottom = lines[1]["region"]
    assert 0.35 < left < right < 0.75
    assert 0.3 < top < bottom < 0.7


def test_a_bad_run_is_named_and_the_others_are_still_judged(model, good, tmp_path):
    (tmp_path / "cut.mp4").write_bytes(b"\0" * 100)
    (tmp_path / "cut.jpg").write_bytes(good[0].read_bytes()[:4000])
    runs = tmp_path / "cut.mp4", good[0], tmp_path / "cut.jpg"
    result = labrobfail("review", *runs, "--model", model, cwd=tmp_path)
    assert (result.returncode, len(result.stdout.splitlines())) == (2, 1)
    assert "cut.mp4" in result.stderr
    assert "cut.jpg" in result.stderr
    assert "cut.jpg" in (tmp_path / "out/review.html").read_text()


def test_neither_a_name_nor_a_librarys_error_ends_a_review(
    model, good, tmp_path, monkeypatch, capfd
):
    def review(run, *arguments):
        if run.name == str(good[1]):
            raise cv2.error("out of memory")
        return whole(run, *arguments)

    whole, latin = reviewing.review, shutil.copy(good[0], tmp_path / "caf\udce9.jpg")
    monkeypatch.setattr(reviewing, "review", review)
    words = ["review", good[1], latin, "--model", model, "--out", tmp_path / "r.html", "--json"]
    monkeypatch.setattr("sys.argv", ["labrobfail", *map(str, words)])
    with pytest.raises(SystemExit, match="2"):
        main()
    assert json.loads(capfd.readouterr().out)["state"] == "ok"
    report = (tmp_path / "r.html").read_text()
    assert ("caf" in report, "1.jpg: error: out of memory" in report) == (True, True)


def test_review_asks_a_vlm(good, tmp_path):
    with serve(recorded("failure")) as server:
        [line] = json_lines(
            labrobfail("review", good[0], "--vlm-url", server.url, "--json", cwd=tmp_path)
        )
    assert (line["state"], line["category"]) == ("failure", "perception")
    assert line["correction"]["action"] == "redo_step"


@pytest.mark.long
def test_a_failed_run_gives_its_name_to_its_like_and_to_nothing_else(good, tmp_path):
    save(tmp_path / "knocked.jpg", bench_photo(30, MISPLACED))
    (tmp_path / "labels.yaml").write_text(
        """recordings:
        - run: knocked.jpg
          failure: {type: pose_control_error, severity: recoverable, correction: Redo the step.}"""
    )
    json_lines(
        labrobfail("teach", *good, "--labels=labels.yaml", "--out=m", "--json", cwd=tmp_path)
    )
    runs = [save(tmp_path / f"{x}.jpg", bench_photo(31, (x, 200))) for x in (291, 120)]
    alike, other = json_lines(labrobfail("review", *runs, "--model=m", "--json", cwd=tmp_path))
    assert (alike["type"], alike["severity"]) == ("pose_control_error", "recoverable")
    assert alike["correction"]["action"] == "redo_step"
    assert (other["state"], other["type"], other["severity"]) == ("failure", None, "critical")


@pytest.mark.long
def test_calibration_takes_back_a_vlms_failures_that_good_runs_have_too(good, tmp_path):
    with serve(recorded("failure")) as server:
        vlm = f"{{url: '{server.url}', calibration: vlm.json}}"
        (tmp_path / "cell.yaml").write_text(
            f"cameras: {{c: {{topic: c}}}}\ndetectors: {{vlm: {vlm}}}"
        )
        options = "--config=cell.yaml", "--json"
        [card] = json_lines(
            labrobfail("calibrate", *good[:2], "--out=vlm.json", *options, cwd=tmp_path)
        )
        [line] = json_lines(labrobfail("review", good[2], *options, cwd=tmp_path))
    assert (card["calibrated"], card["runs_needed"]) == (False, 19)
    assert (line["state"], line["score"]) == ("ok", pytest.approx(card["threshold"], abs=1e-3))
