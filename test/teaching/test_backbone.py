import os
import subprocess

import numpy as np
import onnxruntime
import pytest
import torch
from builders import LABROBFAIL, bench_photo, save
from onnx import load_from_string
from transformers import Dinov2Model

from labrobfail_supervisor.detectors.taught import cuda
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


def test_a_gpu_gets_the_same_weights_in_operators_that_cuda_has(monkeypatch):
    graph, view = build_graph(USUAL_BACKBONE), View(size=(182, 140), grid=(13, 10))
    floats = cuda.dequantised(graph)
    before, after = ({n.op_type for n in load_from_string(g).graph.node} for g in (graph, floats))
    assert before - after == {"DynamicQuantizeMatMul"}
    usual, theirs = (Backbone(each).features(bench_photo(0), view) for each in (graph, floats))
    assert np.median((usual * theirs).sum(axis=-1)) > 0.99
    if cuda.CUDA not in onnxruntime.get_available_providers():
        # A build that lists the provider, on a machine where it cannot start.
        monkeypatch.setattr(onnxruntime, "get_available_providers", lambda: [cuda.CUDA])
        assert np.array_equal(Backbone(graph).features(bench_photo(0), view), usual)


@pytest.mark.long
def test_a_missing_backbone_is_answered_with_how_to_supply_it(tmp_path):
    photo = save(tmp_path / "good.jpg", bench_photo(0))
    offline = {**os.environ, "HF_HUB_OFFLINE": "1", "HF_HUB_CACHE": str(tmp_path / "empty")}
    for options in ([], ["--backbone", tmp_path]):
        command = [*LABROBFAIL, "teach", photo, "--out", tmp_path / "model", *options]
        result = subprocess.run(command, capture_output=True, text=True, env=offline)
        assert (result.returncode, "Traceback" in result.stderr) == (2, False)
        assert "config.json and model.safetensors" in result.stderr
