"""`labrobfail latency` measures something real. How fast it is belongs to docs/results.md."""

import json

import pytest
from builders import bench_photo, json_lines, labrobfail
from video_files import write_video


@pytest.mark.long
def test_an_overloaded_supervisor_still_stops_the_arm_and_says_that_it_skips():
    done = labrobfail("latency", "--duration-s", "4", "--fps", "300", "--json")
    assert done.returncode == 0, done.stderr
    figures = json.loads(done.stdout)
    assert 0 < figures["stops"] <= figures["failures_shown"]
    assert 0 < figures["relay_p50_ms"] < figures["p50_ms"] <= figures["p99_ms"] < 1000
    assert figures["p50_ms"] <= figures["first_frame_p50_ms"]
    assert 0 < figures["frames_judged"] < 0.9
    assert "skips to the newest frames" in figures["overload"]
    assert figures["vlm_in_flight"] > 0.3


EYE = """
from labrobfail_supervisor.api import Verdict

class Eye:
    def judge(self, observation):
        [frame] = observation.frames.frames.values()
        return Verdict("failure" if frame.pixels.mean() > {limit} else "ok")
"""


def timed_eye(folder, dark_frames, *options):
    pictures = [
        bench_photo(n, light=0.7 if n < dark_frames else 1.1) for n in range(dark_frames + 6)
    ]
    write_video(folder / "run.mp4", len(pictures), fps=10, draw=pictures.__getitem__)
    (folder / "eye.py").write_text(EYE.format(limit=bench_photo(0, light=0.9).mean()))
    asked = ["run.mp4", "--detector=eye:Eye", "--json", *options]
    [figures] = json_lines(labrobfail("latency", *asked, cwd=folder))
    return figures


@pytest.mark.long
def test_a_users_detector_is_timed_on_a_recording(tmp_path):
    figures = timed_eye(tmp_path, 6, "--onset-s=0.6", "--duration-s=6")
    assert (figures["detector"], figures["cameras"], figures["other_stops"]) == ("eye:Eye", 1, 0)
    assert figures["stops"] > 1
    assert figures["p50_ms"] <= figures["first_frame_p50_ms"] < 1000


@pytest.mark.long
def test_a_failure_that_is_stopped_after_the_trials_end_counts_as_stopped(tmp_path):
    figures = timed_eye(tmp_path, 60, "--onset-s=2", "--duration-s=4")
    assert (figures["stops"], figures["failures_shown"], figures["other_stops"]) == (1, 1, 0)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--onset-s=1"], "are for a recording"),
        (["--detector=rules"], "looks at no frames"),
        (["run.mp4", "--onset-s=nan"], "onset_s"),
        (["run.mp4"], "knows only the simulated cell"),
        (["run.mp4", "--cameras=4"], "has its own cameras"),
    ],
)
def test_options_that_do_not_go_together_are_refused(tmp_path, arguments, cause):
    write_video(tmp_path / "run.mp4", 2)
    done = labrobfail("latency", *arguments, cwd=tmp_path)
    assert (done.returncode, cause in done.stderr) == (2, True)
