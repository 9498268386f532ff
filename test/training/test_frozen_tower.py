"""`finetune` with a frozen tower, on a tiny random SmolVLM, and the projector's primer."""

from dataclasses import replace

import pytest
import torch
from builders import in_this_process
from sklearn.metrics import roc_auc_score
from tiny_vlms import save_tiny_smolvlm
from transformers import AutoModelForImageTextToText, SmolVLMImageProcessorPil

from labrobfail_supervisor.core.taxonomy import FailureType
from labrobfail_supervisor.datagen.generate import generate
from labrobfail_supervisor.datagen.plan import Recipe
from labrobfail_supervisor.sim.scenario import load_scenario
from labrobfail_supervisor.training.vlm.families import family_of
from labrobfail_supervisor.training.vlm.finetune import finetune
from labrobfail_supervisor.training.vlm.model import TunedModel
from labrobfail_supervisor.training.vlm.projector_init import FOLDS, ProbeSample, fit_primer
from labrobfail_supervisor.training.vlm.runs import read_groups
from labrobfail_supervisor.training.vlm.sampler import GroupSampler
from labrobfail_supervisor.training.vlm.settings import PRESETS, TuningSettings
from labrobfail_supervisor.training.vlm.work_folder import WorkFolder

SLIP = FailureType.OBJECT_SLIPPAGE
ANY_IN_THE_LOWER_HALF = 1 + len(FailureType)


def samples(signal):
    """A slip shows faintly in one channel of the lower tokens, beside a loud one of noise."""
    torch.manual_seed(0)
    inputs = torch.randn(200, 4, 4, 48) + 5 * torch.randn(4, 4, 48)
    inputs[..., 0] *= 30
    inputs[::2, 2:, :, 1] += signal
    return [ProbeSample(x, None if n % 2 else SLIP, n // 2) for n, x in enumerate(inputs)]


def lower_half_auc(samples, directions_for):
    scores = [
        (s.inputs[2:].sum(0).flatten() @ directions_for(s)[ANY_IN_THE_LOWER_HALF]).item()
        for s in samples
    ]
    return roc_auc_score([s.failure is SLIP for s in samples], scores)


def test_the_primer_finds_a_faint_sign_and_knows_nothing_of_the_fold_left_out():
    found = fit_primer(shown := samples(0.7))
    assert lower_half_auc(shown, lambda s: found[s.group % FOLDS]) > 0.8
    mean = torch.stack([s.inputs for s in shown]).mean(0).flatten(1)
    assert (mean @ found[-1].T).abs().max() < 1e-3
    weak = fit_primer(shown := samples(0.25))
    assert lower_half_auc(shown, lambda s: weak[-1]) > 0.9
    assert lower_half_auc(shown, lambda s: weak[s.group % FOLDS]) < 0.75


def test_good_runs_alone_prime_nothing():
    assert not fit_primer(sample for sample in samples(1.0) if not sample.failure).any()


@torch.no_grad()
def exported_logits(folder, pack, family):
    """Transformers' own way, from pixels."""
    mask = torch.zeros(pack.visible.shape).masked_fill(~pack.visible, -1e30)[None, None]
    return AutoModelForImageTextToText.from_pretrained(folder)(
        input_ids=pack.tokens[None],
        attention_mask=mask,
        position_ids=family.position_ids(pack.positions),
        **family.pixels(pack.jpegs),
    ).logits[0, pack.logit_indices]


@pytest.mark.long
def test_the_export_is_for_pictures_of_the_size_taught_and_gives_the_logits_of_training(tmp_path):
    recipe = Recipe(episodes=6, seed=2, scenarios=[load_scenario("pick_flask")])
    generate(recipe, tmp_path / "data", in_this_process)
    base, out, work = tmp_path / "base", tmp_path / "out", tmp_path / "work"
    save_tiny_smolvlm(base)
    preset = PRESETS["smolvlm2-256m"]
    own = {"data": [tmp_path / "data"], "base": str(base), "bf16": False, "steps": 2, "rank": 4}
    settings = TuningSettings(**preset | own | {"dialect": preset["dialect"] | {"tile_px": 64}})
    finetune(settings, out, work, False, print)

    family = family_of(out, settings.dialect)
    assert family.config["vision_config"]["image_size"] == 64
    assert SmolVLMImageProcessorPil.from_pretrained(out).size["longest_edge"] == 64
    sampler = GroupSampler(read_groups(settings.data), family, settings)
    pack = sampler.pack(0)
    tuned_model = TunedModel(base, family, settings, work / "features").eval()
    untuned = tuned_model(pack)
    assert torch.allclose(untuned, exported_logits(base, pack, family), atol=2e-3)
    tuned_model.load_state_dict(WorkFolder(work, False).read()["model"], strict=False)
    assert torch.allclose(tuned_model(pack), exported_logits(out, pack, family), atol=2e-3)
    assert not torch.allclose(tuned_model(pack), untuned, atol=0.02)

    tuned_model.init_projector(
        torch.randn(FOLDS + 1, 24, 128), tuned_model.projector_inputs(pack.jpegs)[0]
    )
    assert not torch.allclose(tuned_model.train()(pack), tuned_model.eval()(pack), atol=0.02)
    assert [sampler[place].progress for place in (0, 3)] == [0, 0.75]
    assert torch.allclose(tuned_model.train()(replace(pack, progress=0)), tuned_model.eval()(pack))
