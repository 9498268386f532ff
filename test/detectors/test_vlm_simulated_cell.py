"""The shipped VLM is asked only about the cell that it knows."""

from contextlib import closing

import pytest
from builders import bench_photo

from labrobfail_supervisor.cameras.frames import Frame, FrameSet
from labrobfail_supervisor.detectors.vlm.simulated_cell import shows_simulated_cell
from labrobfail_supervisor.sim.bench import Bench
from labrobfail_supervisor.sim.cameras import Cameras
from labrobfail_supervisor.sim.scenario import load_scenario
from labrobfail_supervisor.sim.splits import Split

SEEN, NOVEL = Split.SEEN, Split.NOVEL_BOTH


def frames(views):
    return FrameSet(0, {view: Frame(pixels, 0, 0.0) for view, pixels in views.items()})


def views_of(scenario, seed, split):
    with closing(Cameras(Bench(load_scenario(scenario), seed, "none", split))) as cameras:
        return cameras.shoot()


@pytest.mark.parametrize(
    ("scenario", "seed", "split"),
    [("store_bottle", 3, None)] + [("pick_bottle", n, s) for n in range(4) for s in (SEEN, NOVEL)],
)
def test_it_knows_the_cell_wherever_a_split_puts_the_cameras(scenario, seed, split):
    assert shows_simulated_cell(frames(views_of(scenario, seed, split)))


def test_the_cameras_names_are_needed_but_are_not_enough():
    views = views_of("pour", 3, SEEN)
    assert not shows_simulated_cell(frames(views | {"front": bench_photo(0)}))
    assert not shows_simulated_cell(frames(views | {"top": views["side"]}))
