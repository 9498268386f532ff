import pytest
from builders import json_lines, labrobfail
from typer.testing import CliRunner

from labrobfail_supervisor.cli.main import app, main


@pytest.mark.parametrize("command", [entry.callback.__name__ for entry in app.registered_commands])
def test_help_has_an_example(command):
    assert f"Example: labrobfail {command}" in CliRunner().invoke(app, [command, "--help"]).output


def test_scenarios_are_listed_with_steps_and_faults():
    [rows] = json_lines(labrobfail("scenarios", "--json"))
    pour = next(row for row in rows if row["name"] == "pour")
    assert len(rows) >= 70
    assert pour["steps"] == ["pick_stock", "pour_stock", "place_stock"]
    assert "operation_position_error" in pour["faults"] and "tilted_carry" in pour["causes"]


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("demo --scenario poor", "(did you mean 'pour'?); give one from `labrobfail scenarios`"),
        ("bench .", "is not a data set from `labrobfail generate`"),
        ("experiment --fault-rate 50", "fault_rate: input should be less than or equal to 1"),
        ("simulate --split unseen", "(did you mean 'seen'?)"),
        ("simulate --strength 0", "the strength must be from 0.1 to 2.0"),
        ("generate --out data", "give --episodes, or --preset paper"),
        ("generate --out data --episodes 0", "episodes: input should be greater than or equal"),
        ("generate --out data --episodes 2 --split novel", "'novel_both' or 'novel_cells'"),
        ("demo --fault operation_position_error", "valid choices: none, grasp_target_misalignment"),
        ("simulate --config absent.yaml", "cannot read absent.yaml"),
        ("export . --out out", "is not a data set from `labrobfail generate`"),
        ("export . --out out --actions deltas", "valid choices: joints, relative_joints, tool"),
        ("generate --out data --episodes 2 --good-only --strength 2", "inject no fault"),
        ("simulate --policy cloned --fault pose_control_error", "which a policy replaces"),
        ("review a.jpg --detector absent:Mine", "No module named 'absent'"),
        ("simulate --out .", "never overwritten"),
        ("teach absent.jpg --out model", "absent.jpg does not exist"),
        ("teach . --out model", "is not a picture (.jpg"),
        ("teach . --out model --false-alarm-rate 5", "between 0 and 1, not 5"),
        ("review a.jpg", "a.jpg does not exist"),
        ("review a.jpg --out .", "is a folder; name a file"),
        ("doctor --gate-config absent.yaml", "cannot read absent.yaml"),
        ("teach . --out model --ignore 0,0,2,1", "each from 0 to 1"),
        ("review a.jpg --model .", "is not a model from `labrobfail teach`"),
        ("review a.jpg --vlm-url localhost:8000", "is not a URL such as"),
        ("replay absent.mp4", "absent.mp4 does not exist"),
    ],
)
def test_bad_input_is_one_message_and_status_2(command, message, tmp_path, monkeypatch, capfd):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("sys.argv", ["labrobfail", *command.split(), "--json"])
    monkeypatch.setattr("signal.signal", lambda *_: None)
    with pytest.raises(SystemExit) as end:
        main()
    out, err = capfd.readouterr()
    assert (end.value.code, out, len(err.splitlines())) == (2, "", 1)
    assert message in err
    assert not list(tmp_path.iterdir())
