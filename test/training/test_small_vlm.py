"""The small VLM's parts that need no base model."""

import numpy as np
import pytest
import torch
from transformers.models.smolvlm import SmolVLMConfig
from transformers.models.smolvlm.modeling_smolvlm import SmolVLMConnector, SmolVLMVisionTransformer

from labrobfail_supervisor.core.correction_text import move_by
from labrobfail_supervisor.detectors.vlm.correction_parser import parse_correction
from labrobfail_supervisor.serving.small import design, transformer
from labrobfail_supervisor.training.small_vlm.episodes import film, for_tower
from labrobfail_supervisor.training.small_vlm.tower import Tower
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
