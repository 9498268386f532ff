from unittest.mock import patch

import pytest
import typer
from builders import picture, save
from typer.testing import CliRunner

from labrobfail_supervisor.cli.main import app


class Reached(Exception):
    """The command has come as far as its work."""


def handed(work, line):
    """The arguments that the command gives to the function that does its work."""
    with (
        patch(f"labrobfail_supervisor.{work}", side_effect=Reached) as called,
        patch("signal.signal"),
    ):
        result = CliRunner().invoke(app, line.split())
    assert isinstance(result.exception, Reached), (result.output, result.exception)
    return called.call_args.args


@pytest.fixture(autouse=True)
def at_home(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HOME", str(tmp_path))
    save(tmp_path / "a.png", picture(1))


def test_flags_reach_the_work():
    assert handed("tools.replay.replay", "replay a.png --fps 7")[2] == 7
    line = "generate --out d --episodes 2 --scenario start_balance --size-px 96"
    assert handed("datagen.generate.generate", line)[0].size_px == 96
    line = "experiment --scenario start_balance --detector rules --latency-s 0 --latency-s 2"
    assert handed("evaluation.experiment.run.run_experiment", line)[0].latencies_s == (0, 2)
    cells = handed("ros.console_node.main", "console --namespace a --namespace b")[0].cells
    assert [each.namespace for each in cells] == ["a", "b"]
    assert handed("files.write_atomically", "review a.png --out r.html")[0].name == "r.html"


def test_experiment_takes_a_model_as_bench_does(request, tmp_path):
    (link := tmp_path / "model").symlink_to(request.path.with_name("samples") / "reflex")
    line = "experiment --scenario start_balance --model model"
    settings = handed("evaluation.experiment.run.run_experiment", line)[0]
    assert settings.detectors.reflex.model == link.resolve()


def test_a_path_may_begin_with_a_tilde_that_no_shell_has_expanded(tmp_path):
    line = "simulate --scenario start_balance --no-supervisor --out=~/bag"
    assert handed("stepped.simulate.simulate", line)[2] == tmp_path / "bag"
    # In place of the module, which would import torch.
    with patch("labrobfail_supervisor.training.reflex", create=True) as reflex:
        CliRunner().invoke(app, ["train", "--out=~/model", "--work=~/work"])
    assert reflex.train.call_args.args[:2] == (tmp_path / "model", tmp_path / "work")


def test_every_flag_has_help_and_every_command_has_json():
    for name, command in typer.main.get_command(app).commands.items():
        assert [each.name for each in command.params if each.hidden or not each.help] == [], name
        assert ["--json"] in [each.opts for each in command.params], name
