"""Users' own detectors."""

import gc
import shutil
import threading
import time
from pathlib import Path

import numpy as np
import pytest
from builders import frame_set, json_lines, labrobfail, picture, save

from labrobfail_supervisor.api import InputError, Observation, State, Supervisor, Verdict
from labrobfail_supervisor.detectors.plugin import Plugin
from labrobfail_supervisor.supervision.config import read_config

ROOT = Path(__file__).parents[2]
SEEN = Observation(frame_set(0, 0.0))


class Doing:
    def __init__(self, judge):
        self.judge = judge


def wet():
    pixels = picture(1)
    pixels[:16, :16] = (250, 10, 240)
    return pixels


@pytest.fixture
def folder(tmp_path):
    shutil.copy(ROOT / "examples/own_detector.py", tmp_path)
    return tmp_path


def test_the_example_reviews_pictures(folder):
    runs = save(folder / "dry.png", picture(1)), save(folder / "wet.png", wet())
    result = labrobfail("review", *runs, "--detector=own_detector:Spill", "--json", cwd=folder)
    found = [(line["state"], line["detector"]) for line in json_lines(result)]
    assert found == [("ok", "own_detector:Spill"), ("failure", "own_detector:Spill")]


def test_one_that_raises_and_prints_scores_unknown_in_the_benchmark(tmp_path):
    (tmp_path / "mine.py").write_text(
        "class Mine:\n    def judge(self, seen):\n        print('thinking')\n        1 / 0\n"
    )
    data = ROOT / "test/interface/samples/data_set"
    line = ["bench", data, "--detector=mine:Mine", "--no-rescue", "--workers=1", "--json"]
    [report] = json_lines(labrobfail(*line, cwd=tmp_path))
    assert (report["detector"], report["unknown_rate"]) == ("mine:Mine", 1)
    assert report["first_unknown"] == "ZeroDivisionError: division by zero"


def test_a_config_finds_the_module_beside_it_and_passes_options(folder):
    (path := folder / "cell.yaml").write_text(
        "cameras: {top: {topic: top}}\ndetectors:\n  own_detector:Spill: {options: {limit: 0.5}}"
    )
    assert Supervisor(path).observe(wet(), 0.0).may_move
    path.write_text("cameras: {top: {topic: top}}\ndetectors:\n  own_detector:Spill:\n")
    assert Supervisor(path).observe(wet(), 0.0).response == "stop"
    path.write_text(path.read_text() + "    limit: 0.5\n")
    with pytest.raises(InputError, match=r"line 4: .*unknown key 'limit'"):
        read_config(path)


def test_an_entry_point_names_one(folder, monkeypatch):
    (info := folder / "spill-1.dist-info").mkdir()
    (info / "METADATA").write_text("Name: spill\nVersion: 1\n")
    (info / "entry_points.txt").write_text("[labrobfail.detectors]\nspill = own_detector:Spill\n")
    monkeypatch.syspath_prepend(folder)
    assert Supervisor("spill").observe(wet(), 0.0).verdict.detector == "spill"
    with pytest.raises(InputError, match="give reflex, rules, vlm, spill, module:Class"):
        Supervisor("spil")


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("absent:Mine", "No module named 'absent'"),
        ("collections:Absent", "has no attribute 'Absent'"),
        ("collections:Counter", "needs a method judge"),
        ("sys:exit", "SystemExit"),
    ],
)
def test_what_is_no_detector_is_named(name, message):
    with pytest.raises(InputError, match=f"detector '{name}': .*{message}"):
        Supervisor(name)


@pytest.mark.parametrize(
    ("judge", "reason"),
    [
        (lambda seen: None, "must return a Verdict, not None"),
        (lambda seen: exit(), "SystemExit"),
        (lambda seen: Verdict("fine"), "state: input should be 'ok'"),
        (lambda seen: Verdict(State.OK, float("nan")), "a score must be from 0 to 1"),
        (lambda seen: Verdict(State.OK, region=(0, 0, 640, 480)), "four numbers from 0 to 1"),
        (lambda seen: seen.frames.frames["front"].pixels.fill(0), "read-only"),
    ],
)
def test_whatever_it_does_wrong_is_unknown(judge, reason):
    verdict = Plugin(Doing(judge)).judge(SEEN)
    assert verdict.state is State.UNKNOWN and reason in verdict.reason


def test_words_and_numpy_numbers_become_the_types_that_ros_needs():
    given = Verdict("failure", np.float32(0.5), "object_slippage", "critical")
    verdict = Plugin(Doing(lambda seen: given)).judge(SEEN)
    assert verdict.state is State.FAILURE and type(verdict.score) is float
    assert verdict.category == "grasping"


def test_a_failure_with_no_score_passes_any_threshold():
    assert Plugin(Doing(lambda seen: Verdict(State.FAILURE))).judge(SEEN).score == 1


def test_one_that_hangs_holds_the_arm_until_it_answers_again():
    free = threading.Event()
    detector = Doing(lambda seen: free.wait() and Verdict(State.OK))
    detector.timeout_s = 0.2
    supervisor = Supervisor(detector)
    held = [supervisor.observe(picture(n), n / 10) for n in range(2)]
    assert [(each.response, each.verdict.reason) for each in held] == [
        ("hold", "it has not answered in 0.2 s")
    ] * 2
    free.set()
    assert any(
        time.sleep(0.01) or supervisor.observe(picture(n), n).may_move for n in range(2, 999)
    )


def test_one_that_loops_for_ever_is_ended_with_its_run():
    threads = []

    def loop(seen):
        threads.append(threading.current_thread())
        while True:
            pass

    assert Plugin(Doing(loop), timeout_s=0.2).judge(SEEN).state is State.UNKNOWN
    gc.collect()
    threads[0].join(30)
    assert not threads[0].is_alive()
