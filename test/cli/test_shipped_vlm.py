"""The shipped VLM, assembled from the model hub and served by a real llama.cpp."""

import json
import os
import socket
import subprocess
from contextlib import contextmanager

import numpy as np
import pytest
from builders import LABROBFAIL, bench_photo, json_lines, labrobfail
from tls import certificate

from labrobfail_supervisor.cameras.frames import Frame, FrameSet
from labrobfail_supervisor.cameras.sim_mounts import CAMERAS
from labrobfail_supervisor.detectors.interface import Observation
from labrobfail_supervisor.detectors.vlm.detector import KEY_VARIABLE, Vlm, VlmConfig
from labrobfail_supervisor.files import share_directory
from labrobfail_supervisor.serving.small.stored import SHIPPED
from labrobfail_supervisor.sim.bench import Bench
from labrobfail_supervisor.sim.scenario import load_scenario
from labrobfail_supervisor.stepped.simulate import simulate
from labrobfail_supervisor.supervision.config import read_config
from labrobfail_supervisor.training.batches import Recolouring

KEY = "a-key-of-this-test"


@contextmanager
def served(*arguments):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = str(free.getsockname()[1])
    command = [*LABROBFAIL, "serve", *arguments, "--port", port, "--json"]
    environment = os.environ | {KEY_VARIABLE: KEY}
    with subprocess.Popen(command, stdout=subprocess.PIPE, env=environment) as serving:
        try:
            yield json.loads(serving.stdout.readline())
        finally:
            serving.terminate()


@pytest.fixture(scope="module")
def shipped(tmp_path_factory):
    cert, key = certificate(tmp_path_factory.mktemp("tls"))
    with served("--tls-cert", cert, "--tls-key", key) as ready:
        yield VlmConfig(url=ready["url"], ca_file=cert, deadline_s=120)


@pytest.fixture(autouse=True)
def with_the_key(monkeypatch):
    monkeypatch.setenv(KEY_VARIABLE, KEY)


def run(vlm, fault):
    config = read_config(share_directory() / "config/sim_vlm.yaml")
    detectors = config.detectors.model_copy(update={"vlm": vlm, "rules": None})
    bench = Bench(load_scenario("pick_place"), 0, fault)
    return simulate(bench, config.model_copy(update={"detectors": detectors}), None, print)


def test_alone_it_corrects_a_misaligned_grasp_and_leaves_the_rest_of_the_run_be(shipped):
    summary = run(shipped, "grasp_target_misalignment")
    assert (summary["success"], summary["stopped"]) == (True, False)
    assert 1 <= summary["corrections"] <= 2


def test_alone_it_stops_for_a_dropped_beaker(shipped):
    assert run(shipped, "object_slippage")["stopped"]


def test_it_cannot_tell_from_another_cells_picture_and_answers_nobody_without_the_key(shipped):
    seen = Observation(FrameSet(0, {v: Frame(bench_photo(0), 1, 0.0) for v in CAMERAS}))
    assert "knows only the simulated cell" in shipped.build().judge(seen).reason
    shapes = Recolouring(50).negative(192, np.random.default_rng(0))
    drawn = Observation(FrameSet(0, {view: Frame(shapes, 1, 0.0) for view in CAMERAS}))
    assert "unlike" in Vlm(shipped, on_trial=True).judge(drawn).reason
    keyless = shipped.model_copy(update={"api_key_env": "NO_SUCH_KEY"})
    assert "401" in Vlm(keyless, on_trial=True).judge(seen).reason


def test_what_comes_with_the_package_is_under_30_mb():
    assert sum(path.stat().st_size for path in SHIPPED.iterdir()) < 30e6


@pytest.mark.long
def test_it_is_tuned_further_and_served_again_with_no_threshold_from_so_few_runs(tmp_path):
    data, out = tmp_path / "data", tmp_path / "mine"
    labrobfail("generate", "--out", data, "--episodes", "8", "--scenario", "pick_flask")
    tuning = labrobfail(
        "finetune", data, "--preset", "small", "--steps", "3", "--out", out, "--json"
    )
    assert json_lines(tuning)[0]["validation"]["good_runs"] >= 1
    with served(out) as ready:
        assert (ready["dialect"]["simulated"], ready["dialect"]["threshold"]) == (True, None)
        assert not run(VlmConfig(url=ready["url"], deadline_s=120), "none")["corrections"]


@pytest.mark.long
def test_pretrain_makes_a_model_that_is_served_and_that_knows_where_its_tower_came_from(tmp_path):
    little = ["--episodes", "6", "--tower-steps", "2", "--steps", "2", "--work", tmp_path / "work"]
    made = labrobfail("pretrain", *little, "--tower-from", SHIPPED, "--out", tmp_path / "vlm")
    assert made.returncode == 0, made.stderr
    assert "--tower-from OTHER" in (tmp_path / "vlm/README.md").read_text()
    with served(tmp_path / "vlm") as ready:
        assert (ready["dialect"]["simulated"], ready["dialect"]["threshold"]) == (True, None)
