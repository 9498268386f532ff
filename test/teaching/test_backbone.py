import os
import subprocess

import numpy as np
import pytest
import torch
from builders import LABROBFAIL, bench_photo, save
from transformers import Dinov2Model

from labrobfail_supervisor.detectors.taught.backbone import USUAL_BACKBONE, Backbone
from labrobfail_supervisor.detectors.taught.pixels.pictures import resized
from labrobfail_supervisor.detectors.taught.pixels.references import View
from labrobfail_supervisor.teaching.dinov2 import build_graph


def test_the_graph_gives_the_features_of_the_published_model():
    pixels = resized(bench_photo(0), (182, 140))
    ours = Backbone(build_graph(USUAL_BACKBONE)).features(
        pixels, View(size=(182, 140), grid=(13, 10))
    )
    model = Dinov2Model.from_pretrained(USUAL_BACKBONE)
    levels = (pixels / 255 - [0.485, 0.456, 0.406]) / [0.229, 0.224, 0.225]
    with torch.no_grad():
        layers = model(
            torch.tensor(levels).float().permute(2, 0, 1)[None], output_hidden_states=True
        )
        theirs = model.layernorm(layers.hidden_states[9])[0, 1:]
    likeness = torch.cosine_similarity(theirs, torch.tensor(ours.reshape(130, -1)))
    assert np.median(likeness) > 0.98
    assert likeness.min() > 0.9


@pytest.mark.long
def test_a_missing_backbone_is_answered_with_how_to_supply_it(tmp_path):
    photo = save(tmp_path / "good.jpg", bench_photo(0))
    offline = {**os.environ, "HF_HUB_OFFLINE": "1", "HF_HUB_CACHE": str(tmp_path / "empty")}
    for options in ([], ["--backbone", tmp_path]):
        command = [*LABROBFAIL, "teach", photo, "--out", tmp_path / "model", *options]
        result = subprocess.run(command, capture_output=True, text=True, env=offline)
        assert (result.returncode, "Traceback" in result.stderr) == (2, False)
        assert "config.json and model.safetensors" in result.stderr
