"""`labrobfail bench`, with the shipped model on a small data set."""

import json
import shutil
from pathlib import Path

import pytest
from builders import in_this_process, json_lines, labrobfail
from vllm_standin import recorded, serve

from labrobfail_supervisor.core.errors import InputError
from labrobfail_supervisor.core.verdict import State, Verdict
from labrobfail_supervisor.datagen.generate import generate
from labrobfail_supervisor.datagen.plan import Recipe
from labrobfail_supervisor.datagen.store import read_data_set
from labrobfail_supervisor.detectors.interface import DetectorConfig
from labrobfail_supervisor.evaluation.bench.answering import EpisodeInput, answer
from labrobfail_supervisor.evaluation.bench.checkpoint import Checkpoint
from labrobfail_supervisor.evaluation.bench.run import run_bench
from labrobfail_supervisor.sim.scenario import load_scenario
from labrobfail_supervisor.supervision.detector_choice import choose_detector


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    folder = tmp_path_factory.mktemp("bench") / "set"
    scenarios = [load_scenario(name) for name in ("pick_flask", "start_balance")]
    generate(Recipe(episodes=4, seed=2, scenarios=scenarios), folder, in_this_process)
    return folder


def scored(data, word, inputs, out):
    detectors = choose_detector(word)
    return run_bench(data, detectors, inputs, False, out / "r", in_this_process, lambda *_: None)


def test_reflex_answers_from_the_pictures_and_its_corrections_are_tried(data, tmp_path):
    [report] = json_lines(labrobfail("bench", data, "--workers=1", "--json", cwd=tmp_path))
    assert (report["episodes"], report["failures"], report["inputs"]) == (4, 2, "cameras")
    for key in ("q1", "q2", "q2_balanced", "q3", "q5", "q6_rescued"):
        assert report[key] == 1, key
    assert report["false_alarm_rate"] == 0
    assert report["q6_error_mm"] < 8
    assert len(json.loads((tmp_path / report["json"]).read_text())["answers"]) == 4
    assert "Confusion by severity" in (tmp_path / report["html"]).read_text()


def test_an_interrupted_run_goes_on_from_its_answers_and_reports_the_same(data, tmp_path):
    judged = []

    def bench(inputs, most):
        def run(work, jobs):
            for job in jobs:
                if len(judged) == most:
                    raise KeyboardInterrupt
                judged.append(job.entry.id)
                yield work(job)

        judged.clear()
        detectors = choose_detector("reflex" if inputs == "cameras" else "rules")
        report = run_bench(data, detectors, inputs, False, tmp_path / "r", run, lambda *_: None)
        return json.loads(Path(report["json"]).read_text()) | {"verdict_median_ms": 0}

    with pytest.raises(KeyboardInterrupt):
        bench("cameras", most=3)
    [unfinished] = tmp_path.glob("*.unfinished")
    unfinished.write_bytes(unfinished.read_bytes()[:-9])
    bench("all", most=4)
    assert len(judged) == 4, "another run takes none of its answers"
    resumed = bench("cameras", most=2)
    assert not unfinished.exists()
    assert resumed == bench("cameras", most=4)


def test_a_set_with_the_same_labels_and_other_pictures_takes_none_of_its_answers(data, tmp_path):
    recipe, entries = read_data_set(data)
    generate(recipe.model_copy(update={"size_px": 96}), tmp_path / "small", in_this_process)
    for folder in (data, tmp_path / "small"):
        with Checkpoint(tmp_path / "r", folder, choose_detector("rules"), None).opened(entries):
            pass
    assert len(list(tmp_path.glob("*.unfinished"))) == 2


@pytest.mark.parametrize("pictures_only", [True, False])
def test_cameras_means_no_joints_and_no_events(data, pictures_only):
    class Spy:
        cadence, seen = "frames", []

        def judge(self, observation):
            self.seen.append(observation)
            return Verdict(State.OK)

    entry = read_data_set(data)[1][0]
    answer(
        EpisodeInput(data / entry.bag, entry.protocol, pictures_only, [], 1, 1),
        Spy(),
        DetectorConfig(),
    )
    assert [seen.frames.index for seen in Spy.seen] == list(range(entry.frames))
    assert any(seen.joints for seen in Spy.seen) != pictures_only
    assert any(seen.events for seen in Spy.seen) != pictures_only


def test_a_vlm_that_passes_everything_is_at_chance_and_its_misses_are_pictured(data, tmp_path):
    with serve(recorded("fine")) as server:
        report = scored(data, server.url, "cameras", tmp_path)
    assert (report["q2_balanced"], report["miss_rate"], report["q1"]) == (0.5, 1, 0)
    assert [case["error"] for case in report["worst"]] == ["missed"] * 2
    assert Path(report["html"]).read_text().count("data:image/jpeg") == 2
    asked = {
        body["response_format"]["json_schema"]["name"]: str(body["messages"])
        for *_, body in server.requests
    }
    assert "1. " in asked["verdict"] and "1. " not in asked["actions"]
    assert "Now in step" not in asked["verdict"]


def test_rules_needs_more_than_pictures(data, tmp_path):
    assert scored(data, "rules", "all", tmp_path)["false_alarm_rate"] == 0
    with pytest.raises(InputError, match="give --inputs all"):
        scored(data, "rules", "cameras", tmp_path)


def test_a_damaged_data_set_is_named(data, tmp_path):
    copy = shutil.copytree(data, tmp_path / "copy")
    file = next((copy / "episodes/000000").glob("*.mcap"))
    file.write_bytes(file.read_bytes()[: file.stat().st_size * 3 // 4])
    with pytest.raises(InputError, match=r"the bag .*000000"):
        scored(copy, "rules", "all", tmp_path)
    file.write_bytes(b"junk")
    with pytest.raises(InputError, match=r"the bag .*000000 has no topics: .* damaged"):
        scored(copy, "rules", "all", tmp_path)
    (copy / "index.jsonl").write_text('{"id": "0"}')
    with pytest.raises(InputError, match=r"index.jsonl, line 1: twin: is required"):
        scored(copy, "rules", "all", tmp_path)
