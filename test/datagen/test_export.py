"""`generate --good-only`, `generate --policy`, and `export`."""

import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pyarrow.parquet as pq
import pytest
from builders import json_lines, labrobfail, picture

from labrobfail_supervisor.api import read_episodes
from labrobfail_supervisor.execution.kinematics import Kinematics
from labrobfail_supervisor.execution.panda import HOME, JOINT_NAMES, tip_frame
from labrobfail_supervisor.execution.policy.interface import load_policy
from labrobfail_supervisor.execution.policy.spaces import ActionSpace
from labrobfail_supervisor.recordings.opening import open_runs
from labrobfail_supervisor.sim.scenario import load_scenario

ADAPTERS = Path(__file__).parents[2] / "adapters"
SMALL = ["--scenario=pick_flask", "--size-px=64", "--workers=1", "--json"]
IDLE = """
class Idle:
    views, actions, rate_hz = (), "relative_tool", 1
    def reset(self, protocol): pass
    def act(self, observation): return [[0, 0, -0.02 * (observation["time_s"] < 2), 0, 0, 0, 0.04]]
"""


@pytest.fixture(scope="module")
def demos(tmp_path_factory):
    folder = tmp_path_factory.mktemp("data") / "demos"
    json_lines(labrobfail("generate", "--out", folder, "--episodes=2", "--good-only", *SMALL))
    return folder


@pytest.fixture(scope="module")
def exported(demos):
    flags = ["--actions=relative_tool", "--state=z, finger", "--views=wrist", "--size-px=32"]
    json_lines(
        labrobfail("export", demos, "--out", out := demos.with_name("out"), *flags, "--json")
    )
    return out


def commands_of(episode):
    return np.array([[sample.commands[name] for name in JOINT_NAMES] for sample in episode])


def test_good_runs_have_no_twins_and_differ(demos):
    first, second = (episode.label for episode in read_episodes(demos))
    assert (first.twin, first.perturbation, first.failure, second.failure) == (None, None, 0, 0)
    assert first.seed != second.seed


@pytest.mark.parametrize("space", ActionSpace)
def test_a_demonstrations_actions_lead_the_hand_along_it_again(demos, space):
    commands = commands_of(read_episodes(demos)[0])
    actions = np.array(list(map(space.action, commands, commands[1:])))
    again = space.joints(commands[0], actions, Kinematics())
    for wanted, reached in zip(commands[1:], again, strict=True):
        assert np.hstack([*map(np.ravel, tip_frame(reached)), reached[-1]]) == pytest.approx(
            np.hstack([*map(np.ravel, tip_frame(wanted)), wanted[-1]]), abs=1e-3
        )


def test_each_frames_action_leads_to_the_next_frame(demos, exported):
    table = pq.read_table(exported / "data/chunk-000/file-000.parquet").to_pydict()
    commands = commands_of(read_episodes(demos)[0])
    heights_m = [tip_frame(row)[0][2] for row in commands]
    actions, states = (
        np.array(table[key])[: len(commands)] for key in ("action", "observation.state")
    )
    assert actions[:-1, 2] == pytest.approx(np.diff(heights_m), abs=1e-6)
    assert states[:, 0] == pytest.approx(heights_m, abs=0.01)
    assert sum(table["next.success"]) == 2 and not any(table["failure"])
    runs = open_runs(exported, {})
    assert (list(runs[0].cameras), runs[0].duration_s) == (["wrist"], len(commands) / 5)


def test_an_export_overwrites_nothing(demos, exported):
    result = labrobfail("export", demos, "--out", exported)
    assert (result.returncode, "exists already" in result.stderr) == (2, True)


def test_a_policys_own_failure_is_labelled_and_exported_only_when_asked_for(tmp_path):
    (tmp_path / "idle.py").write_text(IDLE)
    line = ["generate", "--out=data", "--episodes=1", "--policy=idle:Idle", *SMALL]
    assert json_lines(labrobfail(*line, cwd=tmp_path))[0]["types"]["incomplete_trajectory"] == 1
    assert "leaves none" in labrobfail("export", "data", "--out=out", cwd=tmp_path).stderr
    json_lines(labrobfail("export", "data", "--out=out", "--only=failures", "--json", cwd=tmp_path))
    [label] = pq.read_table(tmp_path / "out/meta/episodes/chunk-000/file-000.parquet").to_pylist()
    frames = pq.read_table(tmp_path / "out/data/chunk-000/file-000.parquet").to_pydict()
    first_s = frames["timestamp"][frames["failure"].index(True)]
    assert label["label/type"] == "incomplete_trajectory"
    assert 1 < label["label/onset_s"] <= first_s + 1e-4 < min(label["label/onset_s"] + 0.21, 4)


def test_a_policy_that_reaches_too_far_has_failed_and_is_not_drawn_again(tmp_path):
    (tmp_path / "far.py").write_text(IDLE.replace("[[0, 0,", "[[2, 0,"))
    line = ["generate", "--out=data", "--episodes=1", "--policy=far:Idle", *SMALL]
    [summary] = json_lines(labrobfail(*line, cwd=tmp_path))
    assert (summary["types"]["pose_control_error"], summary["dropped"]) == (1, 0)


def served(*command, **options):
    server = subprocess.Popen(command, stdout=subprocess.PIPE, text=True, **options)
    try:
        url = next(line for line in server.stdout if line.startswith("http")).strip()
        policy = load_policy(url)
        policy.reset(load_scenario("pick_flask"))
        return policy, policy.act(HOME, {"wrist": picture(1, 256, 256)}, 0.0, False)
    finally:
        server.kill()
        server.communicate()


def test_an_adapter_shows_a_policy_what_its_export_held(exported):
    code = f"""
from pathlib import Path
from policy_server import DataSet, serve
class Echo(DataSet):
    def reset(self, episode): pass
    def act(self, seen): return [[*self.state(seen), *self.picture(seen, "wrist").shape, 0, 0]]
serve(Echo(Path({json.dumps(str(exported))})), "127.0.0.1", 0)
"""
    policy, chunk = served(sys.executable, "-c", code, cwd=ADAPTERS)
    assert (policy.rate_hz, policy.views, policy.actions) == (5, ("wrist",), "relative_tool")
    assert chunk[0, :5] == pytest.approx([tip_frame(HOME)[0][2], 0.04, 32, 32, 3])


@pytest.mark.long
def test_lerobot_trains_on_an_export_and_its_checkpoint_is_served(exported, tmp_path):
    if not (python := os.environ.get("LABROBFAIL_LEROBOT_PYTHON")):
        pytest.skip("LABROBFAIL_LEROBOT_PYTHON names no Python with lerobot[training]")
    tiny = "type=act device=cpu push_to_hub=false chunk_size=5 n_action_steps=3 dim_model=64"
    flags = [f"--policy.{each}" for each in [*tiny.split(), "pretrained_backbone_weights=null"]]
    flags += ["--dataset.repo_id=local/test", f"--dataset.root={exported}", "--num_workers=0"]
    train = [python, "-m", "lerobot.scripts.lerobot_train", f"--output_dir={tmp_path / 'act'}"]
    subprocess.run(
        [*train, *flags, "--steps=2"], check=True, env=os.environ | {"HF_HUB_OFFLINE": "1"}
    )
    policy, chunk = served(python, ADAPTERS / "serve_lerobot.py", tmp_path / "act", "--port=0")
    assert (policy.actions, chunk.shape) == ("relative_tool", (3, 7))
