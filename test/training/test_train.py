import numpy as np
from builders import json_lines, labrobfail

from labrobfail_supervisor.detectors.reflex.model import NETWORK, ReflexModel


def test_training_exports_the_network_that_it_validated_and_resumes(tmp_path):
    command = ["train", "--episodes", 1, "--epochs", 2, "--work", tmp_path, "--json", "--out"]
    [trained] = json_lines(labrobfail(*command, tmp_path / "model"))
    model = ReflexModel(tmp_path / "model")
    examples = np.load(tmp_path / "examples/2000000.npz")
    read = [model.read(dict(zip(model.card.views, v, strict=True))) for v in examples["views"]]
    errors_m = np.linalg.norm([r.shifts_m[0] for r in read] - examples["shifts_m"][:, 0], axis=1)
    assert abs(np.nanquantile(errors_m, 0.95) * 1000 - trained["validation"]["pick_p95_mm"]) < 0.01
    assert b".py" not in (tmp_path / "model" / NETWORK).read_bytes()[:20000]

    again = labrobfail(*command, tmp_path / "again")
    assert "resuming after epoch 2" in again.stderr
    assert json_lines(again)[0]["validation"] == trained["validation"]
