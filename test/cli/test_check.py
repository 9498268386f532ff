import json

import pytest
from typer.testing import CliRunner

from labrobfail_supervisor import __version__
from labrobfail_supervisor.cli.main import app
from labrobfail_supervisor.files import share_directory
from labrobfail_supervisor.supervision.config import read_config
from labrobfail_supervisor.tools.service.plan import CellPlan, Choices

CAMERAS = "cameras: {front: {topic: front}}\n"


@pytest.fixture(autouse=True)
def own_state(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "state"))


def check(*arguments):
    result = CliRunner().invoke(app, ["check", *map(str, arguments), "--json"])
    return result.exit_code, [json.loads(line) for line in result.stdout.splitlines()]


def test_the_version_is_that_of_both_package_files():
    assert CliRunner().invoke(app, ["--version"]).stdout == f"labrobfail {__version__}\n"
    for name in ("pyproject.toml", "package.xml"):
        assert __version__ in (share_directory() / name).read_text()


def test_each_example_is_recognised_and_passes():
    names = ("supervisor", "guard", "executor", "journal", "console")
    files = [f"config/{name}.yaml" for name in (*names, "cell", "sim_new_cell")]
    status, said = check(
        *(share_directory() / each for each in [*files, "examples/moveit_protocol.yaml"])
    )
    assert (status, [each["kind"] for each in said]) == (
        0,
        [*names, "simulation", "supervisor", "protocol"],
    )


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (CAMERAS + "detectors: {rulez: {}}", "did you mean 'rules'"),
        (CAMERAS + "detectors: {rules: {}}\ngate_config: gone.yaml", "gone.yaml: No such file"),
        (CAMERAS + "detectors: {rules: {}}\nprotocol: other.yaml", "other.yaml, line 1"),
        (CAMERAS + "detectors: {rules: {}}\nservice: {journal_config: other.yaml}", "other.yaml"),
        (CAMERAS + "detectors: {taught: {model: gone}}\ngate_config: guard.yaml", "is not a model"),
        ("name: p\nsteps: [{id: a}, {id: a}]", "line 2"),
        ("notify: {contacts: {lab: {url: 'json://${UNSET_KEY}'}}}", "UNSET_KEY is not set"),
        ("devices: {arm: {preset: kuka}}", "kuka"),
        ("devices: {pump: {hold: [{service: stop, type: std_srvs/srv/Triger}]}}", "Triger"),
        ("cameras: {a: {topic: front camera}}\ndetectors: {rules: {}}", "Invalid topic name"),
        (CAMERAS + "detectors: {rules: {}}\ngate_config: bare.yaml", "can hold nothing"),
        ("camera: {a: {topic: a}}\ndetector: {rules: {}}", "did you mean 'cameras'"),
        ("colour: red", "give --kind"),
        ("", "give --kind"),
    ],
)
def test_a_mistake_is_named_and_the_other_files_are_still_checked(tmp_path, text, words):
    (tmp_path / "other.yaml").write_text("colour: red")
    (tmp_path / "guard.yaml").write_text("mode: enforce\ndevices: {arm: {preset: ur}}")
    (tmp_path / "bare.yaml").write_text("mode: enforce")
    (tmp_path / "typed.yaml").write_text(text)
    status, [bad, good] = check(tmp_path / "typed.yaml", tmp_path / "guard.yaml")
    assert (status, bad["ok"], good["ok"]) == (2, False, True)
    assert words in bad["message"] and "typed.yaml" in bad["message"]


def test_a_model_chosen_in_the_console_gives_way_when_the_config_names_another(tmp_path):
    (path := tmp_path / "cell.yaml").write_text(
        CAMERAS + "detectors: {taught: {model: a, hold_s: 5}}"
    )
    CellPlan(path).save_choices(Choices(model=tmp_path / "chosen", mode="enforce"))
    choices, note = CellPlan(path).read_choices()
    taught = CellPlan(path).config(choices).detectors.taught
    assert (taught.model, taught.hold_s, note) == (tmp_path / "chosen", 5, "")
    path.write_text(CAMERAS + "detectors: {taught: {model: b}}")
    choices, note = CellPlan(path).read_choices()
    assert (choices.model, choices.mode, "has changed" in note) == (None, "enforce", True)


def test_the_supervisor_gets_the_config_that_was_typed(tmp_path):
    (path := tmp_path / "cell.yaml").write_text(
        """
        cameras:
          "040":
            topic: a
            pose: {frame: base, position_m: [1, 0, 0.00001], quaternion_xyzw: [0, 0, 0, 1]}
        detectors:
          rules: {opening_at_zero_m: 0.00001}
          "own:Spill": {options: {words: "1.10", level: 1.0e-7}}
        stop_calls: [{topic: event, type: std_msgs/msg/String, payload: {data: "on"}}]
        """
    )
    [supervisor, _] = CellPlan(path).cell(Choices(), tmp_path / "state", {})
    given = read_config(tmp_path / supervisor.parameters["config"])
    assert given.model_dump() == read_config(path).model_dump()
