"""The optimiser that gives some groups to Muon, and its checkpoints."""

import pytest
import torch

from labrobfail_supervisor.training.vlm.optimiser import Optimiser
from labrobfail_supervisor.training.vlm.work_folder import WorkFolder

RATE = 0.01


def untrained():
    torch.manual_seed(0)
    model = torch.nn.Sequential(torch.nn.Linear(64, 8), torch.nn.Linear(8, 64))
    matrices, biases = ([getattr(layer, name) for layer in model] for name in ("weight", "bias"))
    groups = [{"params": matrices, "lr": RATE, "muon": True}, {"params": biases, "lr": RATE}]
    return model, Optimiser(groups)


def learn(model, optimiser, seed):
    inputs = torch.randn(100, 64, generator=torch.Generator().manual_seed(seed))
    (model(inputs) - inputs).square().mean().backward()
    optimiser.step()
    optimiser.zero_grad()


def test_a_matrix_steps_by_the_rate_along_every_direction_alike():
    (before, _), (model, optimiser) = untrained(), untrained()
    learn(model, optimiser, 0)
    for old, new in zip(before, model, strict=True):
        sizes = torch.linalg.svdvals(new.weight - old.weight).detach() / 64**0.5
        assert sizes.tolist() == pytest.approx([RATE] * 8, rel=0.35)
        assert (new.bias - old.bias).abs().median().item() == pytest.approx(RATE, rel=0.01)


def test_it_resumes_from_a_checkpoint_exactly(tmp_path):
    straight, resumed, folder = untrained(), untrained(), WorkFolder(tmp_path, writer=True)
    learn(*straight, 0)
    folder.save(*straight, [{"step": 1}])
    folder.restore(*resumed)
    for model, optimiser in (straight, resumed):
        learn(model, optimiser, 1)
    torch.testing.assert_close(resumed[0].state_dict(), straight[0].state_dict())
