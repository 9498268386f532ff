from contextlib import closing

import pytest
from builders import bench_photo

from labrobfail_supervisor.core.frames import Frame, FrameSet
from labrobfail_supervisor.core.labware import Labware
from labrobfail_supervisor.detectors.interface import Observation
from labrobfail_supervisor.detectors.reflex.detector import ReflexConfig
from labrobfail_supervisor.recordings.footage import read_footage
from labrobfail_supervisor.sim.bench import Bench
from labrobfail_supervisor.sim.cameras import Cameras
from labrobfail_supervisor.sim.scenario import load_scenario

POUR = load_scenario("pour")


@pytest.fixture(scope="module")
def views():
    with closing(Cameras(Bench(POUR, seed=5))) as cameras:
        cameras.capture()
        return cameras.render()


@pytest.fixture(scope="module")
def judge():
    reflex = ReflexConfig().build()

    def judge(views, protocol=POUR):
        frames = FrameSet(0, {name: Frame(pixels, 1, 0.0) for name, pixels in views.items()})
        return reflex.judge(Observation(frames, protocol=protocol))

    return judge


def test_a_tidy_bench_is_ok(judge, views):
    assert judge(views).state == "ok"


def test_what_it_was_not_trained_on_is_unknown(judge, views):
    crowded = POUR.model_copy(update={"labware": {**POUR.labware, "another": Labware()}})
    verdicts = [
        judge({"front": views["front"]}),
        judge({**views, "front": views["side"], "side": views["front"]}),
        judge({**views, "side": bench_photo(0)}),
        judge(views, crowded),
    ]
    assert [verdict.state for verdict in verdicts] == ["unknown"] * 4


def test_real_photographs_are_unknown(judge, views, lira):
    photos = [next(read_footage(path)).pixels for path in sorted(lira.glob("*/*/*.jpg"))[::4]]
    assert {judge(dict.fromkeys(views, photo)).state for photo in photos} == {"unknown"}
