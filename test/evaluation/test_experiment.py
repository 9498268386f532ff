"""`labrobfail experiment`."""

import json
import shutil
from collections import Counter
from pathlib import Path
from xml.etree import ElementTree

import pytest
from builders import in_this_process, json_lines, labrobfail

from labrobfail_supervisor.core.errors import InputError
from labrobfail_supervisor.core.taxonomy import FailureType
from labrobfail_supervisor.evaluation.experiment import run
from labrobfail_supervisor.evaluation.experiment.cases import Case, Cases, ExperimentSettings
from labrobfail_supervisor.evaluation.experiment.conditions import run_condition
from labrobfail_supervisor.evaluation.experiment.run import run_experiment
from labrobfail_supervisor.recordings.opening import open_run
from labrobfail_supervisor.sim.scenario import BUILT_IN, load_scenario
from labrobfail_supervisor.supervision.detector_choice import choose_detector


def settings(*names, **changes):
    given = {"seed": 0, "fault_rate": 0.5, "latencies_s": [0.02], **changes}
    return ExperimentSettings(
        detectors=choose_detector("reflex"), scenarios=list(map(load_scenario, names)), **given
    )


def outcome(scenario, cause, arm, latency_s=0.02):
    return run_condition(Case(0, settings(scenario), cause, cause, ()), 1, arm, latency_s)


def test_half_have_a_fault_and_the_types_take_turns():
    cases = Cases(settings(*BUILT_IN))
    faults = Counter(cases.case(number).fault for number in range(44))
    assert faults == {"none": 22, **dict.fromkeys(FailureType, 2)}


def test_only_a_measured_correction_mends_a_fault_that_stays_and_it_resumes(tmp_path):
    command = [
        "experiment",
        "--scenario=pick_flask",
        "--fault-rate=1",
        "--episodes=1",
        "--seed=54",
    ]
    [report] = json_lines(labrobfail(*command, "--workers=1", "--json", cwd=tmp_path))
    folder = tmp_path / report["out"]
    assert list(report["by_fault"]) == ["grasp_target_misalignment"]
    assert {arm: figures["success_rate"] for arm, figures in report["arms"].items()} == {
        "unsupervised": 0,
        "rules_only": 0,
        "blind_retry": 0,
        "supervised": 1,
        "oracle": 1,
    }
    assert report["arms"]["supervised"]["hazard_rate"] == 0
    [video] = report["videos"]
    assert (
        video["condition"] == "unsupervised"
        and video["path"] in (folder / "report.html").read_text()
    )
    assert open_run(folder / video["path"]).duration_s > 3
    assert "blind retry" in "".join(ElementTree.parse(folder / "plot.svg").getroot().itertext())

    same = ExperimentSettings(**json.loads((folder / "experiment.json").read_text()))
    assert run_experiment(same, 1, folder, None, lambda *_: None)["arms"] == report["arms"]
    with pytest.raises(InputError, match="differs in seed"):
        run_experiment(same.model_copy(update={"seed": 99}), 1, folder, in_this_process, print)


@pytest.mark.parametrize("cause", ["weak_grip", "stall"])
def test_blind_retry_mends_a_fault_that_passes(cause):
    assert not outcome("pick_flask", cause, "unsupervised")["success"]
    retried = outcome("pick_flask", cause, "blind_retry")
    assert (retried["success"], retried["corrections"]) == (True, 1)


@pytest.mark.long
def test_a_late_verdict_costs_what_a_prompt_one_saves():
    assert outcome("start_balance", "stall", "supervised")["success"]
    assert not outcome("start_balance", "stall", "supervised", latency_s=1.0)["success"]


@pytest.mark.long
def test_a_tilted_carry_is_righted_before_it_spills():
    case = Case(0, settings("split_portions"), "improper_handling", "improper_handling", ())
    assert run_condition(case, 1456014291, "supervised", 0.02)["success"]


@pytest.mark.long
def test_the_cloned_policy_fails_by_itself_and_a_shift_rescues_it():
    case = Case(0, settings("pick_place", policy="cloned"), "none", "none", ())
    seed = 259142123049270
    assert "does not stand on mat" in run_condition(case, seed, "unsupervised")["problems"][0]
    supervised = run_condition(case, seed, "supervised", 0.02)
    assert (supervised["success"], supervised["corrections"]) == (True, 1)


def test_the_oracle_passes_no_inspection_before_it_has_judged_the_aim():
    case = Case(0, settings("pour_glycerol"), *["operation_position_error"] * 2, ())
    assert run_condition(case, 129612200287985, "oracle")["success"]


def test_rules_alone_get_past_the_inspection_before_a_pour():
    assert outcome("pour", "none", "rules_only")["success"]


def test_a_stop_is_no_success_and_a_spill_is_a_hazard():
    dropped = outcome("pick_place", "wet_wall", "oracle")
    assert dropped["stop"] and not dropped["success"]
    assert "hazardous_spill" in dropped["hazards"]


WOLF = """
from labrobfail_supervisor.api import Verdict

class Wolf:
    def judge(self, observation):
        return Verdict("failure", severity="critical", reason="all is wrong")
"""


def test_a_stop_before_the_run_begins_is_an_outcome_and_not_an_error(tmp_path):
    (tmp_path / "wolf.py").write_text(WOLF)
    asked = ["--scenario=pick_flask", "--detector=wolf:Wolf", "--json"]
    sized = ["--fault-rate=0", "--episodes=1", "--workers=1"]
    [report] = json_lines(labrobfail("experiment", *asked, *sized, cwd=tmp_path))
    assert report["arms"]["unsupervised"]["success_rate"] == 1
    assert report["arms"]["supervised"]["success_rate"] == 0
    [episode] = (tmp_path / report["out"] / "episodes").glob("*.json")
    assert "all is wrong" in json.loads(episode.read_text())["arms"]["supervised"]["stop"]


def test_episodes_of_other_code_are_neither_resumed_nor_added_to(tmp_path, monkeypatch):
    sample = Path(__file__).parents[1] / "interface/samples/experiment"
    folder = Path(shutil.copytree(sample, tmp_path / "experiment"))
    settings = ExperimentSettings.model_validate_json((folder / "experiment.json").read_text())
    with pytest.raises(InputError, match="another version of the code ran, so none can be added"):
        run_experiment(settings, 3, folder, None, lambda *_: None)
    name = run.folder_name(settings)
    monkeypatch.setattr(run, "code_fingerprint", lambda policy: "edited")
    assert run.folder_name(settings) != name


def test_a_change_to_a_policys_code_or_to_what_it_imports_is_a_change_of_code(
    tmp_path, monkeypatch
):
    monkeypatch.syspath_prepend(tmp_path)
    files = [tmp_path / "edited_policy.py", tmp_path / "edited_gains.py"]
    files[0].write_text("import edited_gains\nclass Mine:\n    act = reset = print\n")
    files[1].write_text("")
    prints = [run.code_fingerprint.__wrapped__("edited_policy:Mine")]
    for file in files:
        file.write_text(file.read_text() + "GAIN = 2\n")
        prints.append(run.code_fingerprint.__wrapped__("edited_policy:Mine"))
    assert len(set(prints)) == 3


@pytest.mark.long
def test_a_model_taught_in_a_new_cell_mends_a_miss_there(tmp_path):
    command = ["experiment", "--detector=taught", "--teach=8", "--split=novel_cells", "--seed=54"]
    command += ["--scenario=pick_flask", "--fault-rate=1", "--episodes=1", "--workers=1"]
    [report] = json_lines(labrobfail(*command, "--json", cwd=tmp_path, timeout=1800))
    rates = {arm: figures["success_rate"] for arm, figures in report["arms"].items()}
    assert (rates["unsupervised"], rates["blind_retry"], rates["supervised"]) == (0, 0, 1)
    assert report["arms"]["supervised"]["shift_error_mm"] < 8
    assert (tmp_path / report["out"] / "models/pick_flask/model.json").exists()
