import shutil

import numpy as np
import pytest
import torch
from builders import json_lines, labrobfail

from labrobfail_supervisor.core.errors import InputError
from labrobfail_supervisor.detectors.reflex.detector import ReflexConfig
from labrobfail_supervisor.detectors.reflex.keypoints import SIZE, STRIDE, decode
from labrobfail_supervisor.detectors.reflex.landmarks import LandmarkKind
from labrobfail_supervisor.detectors.reflex.model import NETWORK
from labrobfail_supervisor.execution.panda import HOME
from labrobfail_supervisor.execution.policy.interface import load_policy
from labrobfail_supervisor.sim.scenario import load_scenario
from labrobfail_supervisor.training.batches import cell_targets
from labrobfail_supervisor.training.cloning import clone
from labrobfail_supervisor.training.examples import load_split
from labrobfail_supervisor.training.fitting import fit
from labrobfail_supervisor.training.reflex import EXAMPLES, train


@pytest.fixture(autouse=True)
def denormals_restored():
    """`fit` has its process flush them to zero, under which Hypothesis refuses to draw floats."""
    yield
    torch.set_flush_denormal(False)


@pytest.mark.long
def test_training_gives_a_model_with_a_card_and_resumes(tmp_path):
    command = ["train", "--episodes=1", "--epochs=2", "--workers=1", "--work", tmp_path, "--json"]
    [trained] = json_lines(labrobfail(*command, "--out", tmp_path / "model"))
    assert ReflexConfig(model=tmp_path / "model").build().cadence == "frames"
    assert (
        f"{trained['training']['examples']:g} pictures"
        in (tmp_path / "model/README.md").read_text()
    )
    assert b".py" not in (tmp_path / "model" / NETWORK).read_bytes()[:20000]

    said, checkpoint = [], tmp_path / f"{EXAMPLES}-1-2.pt"
    network = fit(
        load_split(tmp_path / EXAMPLES, "train", 1, 1, said.append), 2, checkpoint, said.append
    )
    assert said == ["resuming after epoch 2"]
    assert torch.equal(network.head.weight, torch.load(checkpoint)[0]["head.weight"])
    assert (network.head.bias[: len(LandmarkKind)] != -6).all(), "it must have learnt"


def test_a_taught_model_is_not_written_over(tmp_path, request):
    shutil.copytree(request.path.parents[1] / "interface/samples/taught", out := tmp_path / "model")
    with pytest.raises(InputError, match="holds another kind of model"):
        train(out, tmp_path, 1, 1, 1, print)


def test_targets_decode_to_the_landmarks_that_they_were_made_from():
    marks = np.array(
        [
            [0, LandmarkKind.HOLE, 5.2, 7.9],
            [0, LandmarkKind.HOLE, 6.1, 7.7],
            [2, LandmarkKind.BASE, 0.3, 23.5],
        ]
    )
    keys, offsets = cell_targets(marks, SIZE // STRIDE)
    cells = np.full((3, 4, len(LandmarkKind), 24, 24), -9, np.float32)
    for (view, mark, row, column), offset in zip(keys, offsets, strict=True):
        cells[view, :, mark, row, column] = 5, *offset, -3 + row / 100 + column / 1000
    seen = decode(cells)
    found = sorted(zip(seen.view, seen.mark, *(seen.place.T * SIZE / STRIDE), strict=True))
    assert np.allclose(found, marks, atol=1e-5)


@pytest.mark.long
def test_a_cloned_policy_sets_off_as_its_demonstration_did(tmp_path):
    protocol = load_scenario("pick_flask")
    assert clone(protocol, tmp_path, 1, 300, 1, print)["demonstrations"] == 1
    policy = load_policy(str(tmp_path))
    policy.reset(protocol)
    assert 0.05 < np.abs(policy.act(HOME, {}, 0.0, False) - HOME).max() < 2
