import pytest
from builders import json_lines, labrobfail
from typer.testing import CliRunner

from labrobfail_supervisor.cli.main import app


@pytest.mark.parametrize("command", [entry.callback.__name__ for entry in app.registered_commands])
def test_help_has_an_example(command):
    assert f"Example: labrobfail {command}" in CliRunner().invoke(app, [command, "--help"]).output


def test_scenarios_are_listed_with_steps_and_faults():
    [rows] = json_lines(labrobfail("scenarios", "--json"))
    listed = {row["name"]: (len(row["steps"]), len(row["faults"])) for row in rows}
    assert listed == {"pick_place": (2, 3), "pour": (3, 4)}


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("demo --scenario poor", "(did you mean 'pour'?); valid choices: pick_place, pour"),
        ("demo --fault operation_position_error", "valid choices: none, grasp_target_misalignment"),
        ("simulate --config absent.yaml", "cannot read absent.yaml"),
        ("simulate --out .", "never overwritten"),
        ("teach absent.jpg --out model", "absent.jpg does not exist"),
        ("teach . --out model", "is not a picture (.jpg"),
        ("teach . --out model --false-alarm-rate 5", "between 0 and 1, not 5"),
        ("review a.jpg", "give --model"),
        ("review a.jpg --model .", "is not a model from `labrobfail teach`"),
        ("review a.jpg --vlm-url localhost:8000", "is not a URL such as"),
        ("replay absent.mp4", "absent.mp4 does not exist"),
    ],
)
def test_bad_input_is_one_message_and_status_2(command, message, tmp_path):
    result = labrobfail(*command.split(), "--json", cwd=tmp_path)
    assert (result.returncode, result.stdout, len(result.stderr.splitlines())) == (2, "", 1)
    assert message in result.stderr
    assert not list(tmp_path.iterdir())
