import subprocess
import sys
import zlib

import numpy as np
import pytest
from builders import json_lines
from drawn_task import film_run

from labrobfail_supervisor.detectors.taught.backbone import Backbone

NO_TORCH = """
import atexit, os, sys
atexit.register(lambda: "torch" in sys.modules and os._exit(3))
from labrobfail_supervisor.cli.main import main
main()
"""


@pytest.fixture(scope="module")
def remembered_features():
    """The tests show the same drawn pictures many times, and the backbone is slow."""
    compute, known = Backbone.features, {}

    def features(backbone, pixels, view):
        key = zlib.crc32(np.ascontiguousarray(pixels).data), pixels.shape, view.grid
        if key not in known:
            known[key] = compute(backbone, pixels, view)
        return known[key]

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Backbone, "features", features)
        yield


@pytest.fixture(scope="session")
def model(tmp_path_factory):
    """Of the drawn task, taught by a command that fails if it imports PyTorch."""
    folder = tmp_path_factory.mktemp("task")
    for seed in range(5):
        film_run(folder / f"runs/run_{seed}", seed)
    command = [sys.executable, "-c", NO_TORCH, "teach", "runs", "--out=model", "--json"]
    json_lines(subprocess.run(command, capture_output=True, text=True, cwd=folder))
    return folder / "model"
