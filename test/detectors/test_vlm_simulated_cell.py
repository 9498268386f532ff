"""The shipped VLM is asked only about the cell that it knows."""

from contextlib import closing

import numpy as np
import pytest
from builders import bench_photo

from labrobfail_supervisor.cameras.frames import Frame, FrameSet
from labrobfail_supervisor.detectors.vlm.simulated_cell import shows_simulated_cell
from labrobfail_supervisor.sim.bench import Bench
from labrobfail_supervisor.sim.cameras import Cameras
from labrobfail_supervisor.sim.scenario import load_scenario
from labrobfail_supervisor.sim.splits import Split


def frames(views):
    return FrameSet(0, {view: Frame(pixels, 0, 0.0) for view, pixels in views.items()})


@pytest.mark.parametrize("split", [Split.SEEN, Split.NOVEL_BOTH])
@pytest.mark.parametrize("scenario", ["pour", "store_bottle"])
def test_it_knows_the_cell_by_its_pictures_and_not_by_its_cameras_names(scenario, split):
    bench = Bench(load_scenario(scenario), 3, "none", split)
    with closing(Cameras(bench)) as cameras:
        views = cameras.shoot()
    assert shows_simulated_cell(frames(views), bench.protocol)
    assert shows_simulated_cell(frames(views), None)
    for front in (bench_photo(0), views["side"], np.roll(views["front"], 40, axis=1)):
        assert not shows_simulated_cell(frames(views | {"front": front}), bench.protocol)
    assert not shows_simulated_cell(frames(views | {"top": views["side"]}), bench.protocol)
