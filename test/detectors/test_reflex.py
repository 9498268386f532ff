from contextlib import closing
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
from builders import bench_photo

from labrobfail_supervisor.cameras.frames import Frame, FrameSet
from labrobfail_supervisor.cameras.geometry import Placement
from labrobfail_supervisor.core.signals import Joints, Phase, StepEvent
from labrobfail_supervisor.detectors.interface import Observation
from labrobfail_supervisor.detectors.reflex.detector import ReflexConfig
from labrobfail_supervisor.detectors.reflex.keypoints import Keypoints
from labrobfail_supervisor.detectors.reflex.landmarks import LandmarkKind
from labrobfail_supervisor.detectors.reflex.model import NETWORK, SHIPPED
from labrobfail_supervisor.detectors.reflex.state_estimator import StateEstimator
from labrobfail_supervisor.detectors.reflex.topple_check import ToppleCheck
from labrobfail_supervisor.detectors.reflex.views import views_of
from labrobfail_supervisor.execution.world_model import WorldModel
from labrobfail_supervisor.protocol.labware import Labware
from labrobfail_supervisor.recordings.footage import read_footage
from labrobfail_supervisor.sim.bench import Bench
from labrobfail_supervisor.sim.cameras import Cameras
from labrobfail_supervisor.sim.scenario import load_scenario
from labrobfail_supervisor.stepped.episode import Episode

POUR = load_scenario("pour")


def rendered(bench):
    with closing(Cameras(bench)) as cameras:
        return cameras.shoot()


@pytest.fixture(scope="module")
def views():
    return rendered(Bench(POUR, seed=5))


def judge(views, protocol=POUR, frames=1, **more):
    reflex = ReflexConfig().build()
    for index in range(frames):
        frame_set = FrameSet(
            index, {n: Frame(pixels, 1, index / 10) for n, pixels in views.items()}
        )
        verdict = reflex.judge(Observation(frame_set, protocol=protocol, **more))
    return verdict


def test_the_shipped_network_is_small():
    assert (SHIPPED / NETWORK).stat().st_size < 10e6


def test_a_tidy_bench_is_ok(views):
    assert judge(views).state == "ok"


def test_what_is_not_the_protocols_bench_is_unknown(views):
    crowded = POUR.model_copy(update={"labware": {**POUR.labware, "another": Labware()}})
    verdicts = [
        judge({"front": bench_photo(0)}),
        judge({**views, "front": views["side"], "side": views["front"]}),
        judge({**views, "side": bench_photo(0)}),
        judge(views, crowded),
    ]
    assert [verdict.state for verdict in verdicts] == ["unknown"] * 4


def test_real_photographs_are_unknown(views, lira):
    photos = (next(read_footage(path)).pixels for path in lira.glob("*/*/*.jpg"))
    assert {judge(dict.fromkeys(views, photo)).state for photo in photos} == {"unknown"}


def at_first_inspection(bench):
    episode = Episode(bench)
    for _ in episode.ticks(rehearse=False):
        if episode.executor.run.move.phase is Phase.INSPECT:
            bench.run_until(bench.time_s + 0.3)
            event = StepEvent(0, "run", bench.protocol.steps[0].id, Phase.INSPECT, sequence=1)
            return {
                "events": (event,),
                "joints": Joints(1, bench.joint_positions),
                "inspection_id": "1",
            }
    raise AssertionError


def test_a_misplaced_vessel_is_measured_before_the_fingers_close():
    bench = Bench(POUR, 3, "misplaced_object")
    inspection = at_first_inspection(bench)
    verdict = judge(rendered(bench), frames=3, **inspection)
    assert (verdict.failure_type, verdict.remedy.action) == ("grasp_target_misalignment", "shift")
    error_m = bench.setup.errors_m["stock_beaker"]
    assert verdict.remedy.translation_m[:2] == pytest.approx(error_m, abs=0.005)
    assert float(verdict.extra["offset_m"]) == pytest.approx(np.hypot(*error_m), abs=0.005)


def test_the_score_grows_with_the_miss_and_passes_a_half_where_it_counts():
    bench, verdicts = Bench(POUR, 3), []
    inspection = at_first_inspection(bench)
    for _ in range(4):
        verdicts.append(judge(rendered(bench), frames=3, **inspection))
        bench.data.qpos[9] += 0.008
    scores = [verdict.score for verdict in verdicts]
    assert 0 < scores[0] < scores[1] < 0.5 < scores[2] < scores[3] < 1
    assert [verdict.state for verdict in verdicts] == ["ok", "ok", "failure", "failure"]


def test_an_inspection_is_judged_whatever_phase_is_announced_and_is_unknown_with_no_step():
    bench = Bench(POUR, 3, "misplaced_object")
    inspection, views = at_first_inspection(bench), rendered(bench)
    acting = replace(inspection["events"][0], phase=Phase.ACT)
    assert judge(views, frames=3, **inspection | {"events": (acting,)}).state == "failure"
    assert judge(views, frames=3, **inspection | {"events": ()}).state == "unknown"


def test_it_does_not_vouch_for_labware_that_it_cannot_see():
    bench = Bench(POUR, 3)
    inspection = at_first_inspection(bench)
    bench.data.qpos[9:12] = 0.9, 0.5, -0.8
    verdict = judge(rendered(bench), frames=3, **inspection)
    assert (verdict.state, verdict.reason) == (
        "failure",
        "stock_beaker is not standing in its place",
    )


def usual_bench():
    cameras = views_of(POUR, dict.fromkeys(("front", "side", "wrist"), Placement()))
    return StateEstimator(WorldModel(POUR), cameras, as_built=True).bench


def test_the_filters_slopes_are_those_of_its_projection():
    bench = usual_bench()
    geometry, points = bench.geometry, bench.points
    before, slopes = geometry.project(points)
    step = np.random.default_rng(0).normal(0, 1e-6, slopes.shape[2])
    geometry.covariance = np.eye(len(step))
    geometry.measure(0, step, 0.0)
    shown = np.abs(before - 0.5).max(axis=1) < 0.5
    assert shown.sum() > 15
    assert (geometry.project(points)[0] - before)[shown] == pytest.approx(
        (slopes @ step)[shown], abs=1e-9
    )


@pytest.mark.parametrize(("hop", "fallen"), [(0.0, "stock_beaker"), (0.1, "")])
def test_labware_has_fallen_only_if_the_signs_of_it_stay_in_one_place(hop, fallen):
    bench = usual_bench()
    topple_check, points = ToppleCheck(bench), bench.points
    base = points[(points.owner == 0) & (points.mark == LandmarkKind.BASE) & (points.view < 2)]
    moment = SimpleNamespace(
        sigma_m=0.0, gripping=False, places_m={"stock_beaker": None}, unseen_s={"stock_beaker": 0}
    )
    for frame in range(10):
        lying = replace(base, own_m=base.own_m + np.array([hop * (frame % 2), 0, 0.02]))
        places = bench.geometry.project(lying)[0]
        marks = np.full(2, LandmarkKind.FALLEN)
        topple_check.update(
            Keypoints(base.view, marks, places, np.zeros(2), np.full(2, 0.7)), moment
        )
    assert topple_check.fallen_now == fallen
