import os
import shutil
from pathlib import Path

import pytest

from labrobfail_supervisor.core.errors import InputError
from labrobfail_supervisor.detectors.reflex import model
from labrobfail_supervisor.detectors.reflex.detector import ReflexConfig
from labrobfail_supervisor.detectors.reflex.model import (
    CARD,
    NETWORK,
    ReflexCard,
    load_model,
    save_model,
)
from labrobfail_supervisor.files import read_document

SAMPLE = Path(__file__).parents[1] / "interface/samples/reflex"


@pytest.mark.parametrize("renames", range(4))
def test_a_kill_while_saving_leaves_one_whole_model(renames, tmp_path, monkeypatch):
    shutil.copytree(SAMPLE, folder := tmp_path / "model")
    killed, rename, done = tmp_path / "killed", os.replace, []
    earlier = read_document(ReflexCard, folder / CARD), (folder / NETWORK).read_bytes()
    later = ReflexCard(format=2, views=("front",), training={"epochs": 7}), b"the later network"

    def rename_and_count(source, target):
        if len(done) == renames:
            shutil.copytree(folder, killed)
        done.append(rename(source, target))

    def stored(folder):
        return read_document(ReflexCard, folder / CARD), load_model(folder)

    monkeypatch.setattr(model, "KeypointNetwork", Path.read_bytes)
    with monkeypatch.context() as patch:
        patch.setattr(os, "replace", rename_and_count)
        save_model(folder, *later)
    left = killed if renames < len(done) else folder
    assert stored(left) == (earlier if renames < 2 else later)

    save_model(left, *earlier)
    assert stored(left) == earlier
    assert not list(left.glob("*.staged"))
    assert (left / NETWORK).read_bytes() == earlier[1]


def test_a_model_of_format_1_is_refused_with_what_to_do(tmp_path):
    (tmp_path / CARD).write_text('{"format": 1, "views": [], "vessel_diameter_m": [0.04, 0.05]}')
    with pytest.raises(InputError, match=r"format 1 cannot be read; .* run `labrobfail train`"):
        ReflexConfig(model=tmp_path).build()
