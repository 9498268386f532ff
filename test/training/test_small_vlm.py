"""The small VLM's parts that need no base model."""

import numpy as np
import pytest
import torch
from safetensors.numpy import save
from transformers.models.smolvlm import SmolVLMConfig
from transformers.models.smolvlm.modeling_smolvlm import SmolVLMConnector, SmolVLMVisionTransformer

from labrobfail_supervisor.core.correction_text import move_by
from labrobfail_supervisor.core.errors import InputError
from labrobfail_supervisor.detectors.vlm.correction_parser import parse_correction
from labrobfail_supervisor.serving.small import design, stored, transformer
from labrobfail_supervisor.training.small_vlm.episodes import film, for_tower
from labrobfail_supervisor.training.small_vlm.head import Head
from labrobfail_supervisor.training.small_vlm.tower import Tower
from labrobfail_supervisor.training.small_vlm.tower_fitting import stored_tower
from labrobfail_supervisor.training.small_vlm.wording import in_steps
from labrobfail_supervisor.training.vlm.calibration import threshold_of


@torch.no_grad()
def test_the_transformer_computes_what_the_convolutional_tower_does():
    torch.manual_seed(0)
    trained = torch.nn.ModuleDict({"tower": Tower(), "projector": torch.nn.Linear(design.WIDTH, 8)})
    for name, weights in trained.named_parameters():
        if "places" in name or "norm" in name or "scores" in name:
            weights += 0.5 * torch.randn_like(weights)
    coarse = torch.randint(256, (3, 24, 24, 3), dtype=torch.uint8)
    pictures = coarse.repeat_interleave(8, 1).repeat_interleave(8, 2) // 2
    pictures += torch.randint_like(pictures, 128)
    for _ in range(20):
        trained.tower(pictures)
    wanted = trained.projector(trained.tower.eval()(pictures))

    text = {"hidden_size": 8, "num_attention_heads": 1, "model_type": "llama"}
    config = SmolVLMConfig(
        vision_config=dict(transformer.CONFIG), text_config=text, scale_factor=design.GRID
    )
    served = torch.nn.ModuleDict(
        {
            "vision_model": SmolVLMVisionTransformer(config.vision_config),
            "connector": SmolVLMConnector(config),
        }
    )
    own = {name: values.numpy() for name, values in trained.state_dict().items()}
    served.load_state_dict({n: torch.tensor(m) for n, m in transformer.as_transformer(own).items()})
    patches = served.vision_model(pictures.permute(0, 3, 1, 2) / 127.5 - 1).last_hidden_state
    between_pictures = wanted.std(0).mean()
    assert (served.connector(patches)[:, 0] - wanted).abs().max() < 0.02 * between_pictures


@pytest.mark.parametrize(
    ("shift_mm", "turn_deg", "said_mm", "said_deg"),
    [
        ((22.6, -0.8, 0), (0, 0, 0), (22, 0, 0), (0, 0, 0)),
        ((-90, 37.4, 0), (0, 0, 0), (-70, 38, 0), (0, 0, 0)),
        ((0.5, 0, -40.5), (0, 0, 0), (0, 0, -40), (0, 0, 0)),
        ((2, 0, 0), (-13.5, 0.5, 10.2), (0, 0, 0), (-14, 0, 10)),
        ((0, 0, 0), (0, 0, 27), (0, 0, 0), (0, 0, 22)),
    ],
)
def test_a_move_in_its_words_is_read_back_to_the_nearest_step(
    shift_mm, turn_deg, said_mm, said_deg
):
    sentence = in_steps(move_by(np.divide(shift_mm, 1000), np.radians(turn_deg)))
    remedy = parse_correction(sentence, None, "")
    assert np.multiply(remedy.translation_m, 1000) == pytest.approx(said_mm)
    assert np.degrees(remedy.rotation_rad) == pytest.approx(said_deg, abs=1e-3)


def test_a_threshold_takes_enough_good_runs_and_is_never_certainty():
    scores = np.linspace(0.6, 0.98, 39).tolist()
    assert threshold_of(scores, 0.05) == 0.97
    assert threshold_of([0.1] * 19, 0.05) == 0.5
    assert threshold_of(scores[:18], 0.05) is None
    assert threshold_of([1.0] * 19, 0.05) is None


def test_a_trial_moves_the_hand_by_what_its_label_takes_back():
    trials = next(shot.trials for shot in film(for_tower(3_000_000), 0).shots if shot.trials)
    hands, shifts = (
        np.array([[trial.facts[f"{name}_{axis}"] for axis in "xy"] for trial in trials])
        for name in ("hand", "shift")
    )
    assert np.ptp(hands, axis=0).max() > 0.02
    assert np.ptp(hands + shifts, axis=0).max() < 1e-6
    assert len({trial.jpeg for trial in trials}) == len(trials)


def test_the_served_head_picks_the_amounts_that_the_trained_one_does_and_is_read_back():
    counts = [len(amounts) for _, amounts in design.AMOUNTS.values()]
    head, again, hidden = Head(8, 5 + sum(counts)), Head(8, 5 + sum(counts)), torch.eye(8)
    head.rows.start.normal_(generator=torch.Generator().manual_seed(0)).mul_(3)
    trained, served = (
        logits.detach().split([5, *counts], 1) for logits in (head(hidden), hidden @ head.weight.T)
    )
    for own, flat in zip(trained[1:], served[1:], strict=True):
        assert own.argmax(1).tolist() == flat.argmax(1).tolist()
        assert (flat.amax(1) - own.logsumexp(1)).abs().max() < 2
    again.start_from(head.weight.detach())
    torch.testing.assert_close(again.rows.weight, head.rows.weight, atol=1e-2, rtol=0)


@pytest.mark.parametrize(
    ("content", "cause"),
    [(None, "not the folder"), (b"cut", "damaged"), (save({"a": np.ones(1)}), "has no tower")],
)
def test_a_tower_is_taken_only_from_a_whole_small_vlm(tmp_path, content, cause):
    if content:
        (tmp_path / stored.WEIGHTS).write_bytes(content)
    with pytest.raises(InputError, match=cause):
        stored_tower(tmp_path)
