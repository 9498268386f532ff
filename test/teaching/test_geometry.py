"""What `taught` learns of a new cell's geometry from good runs, and measures with it."""

from contextlib import closing
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

from labrobfail_supervisor.cameras.decoding import Decoder, encode_jpeg
from labrobfail_supervisor.cameras.frames import Frame, FrameSet
from labrobfail_supervisor.core.signals import Joints, Phase, StepEvent
from labrobfail_supervisor.detectors.interface import Observation
from labrobfail_supervisor.detectors.taught.geometry.cell import CellGeometry
from labrobfail_supervisor.detectors.taught.geometry.judge import GeometryJudge
from labrobfail_supervisor.detectors.taught.model import _flatten, _restore
from labrobfail_supervisor.detectors.taught.pixels.references import View
from labrobfail_supervisor.detectors.taught.sample import Signals
from labrobfail_supervisor.execution import panda
from labrobfail_supervisor.execution.arm_model import screw_chain
from labrobfail_supervisor.execution.chain import Chain
from labrobfail_supervisor.execution.config import ArmConfig
from labrobfail_supervisor.execution.kinematics import Kinematics
from labrobfail_supervisor.recordings.bag import Picture
from labrobfail_supervisor.sim.bench import Bench
from labrobfail_supervisor.sim.cameras import Cameras
from labrobfail_supervisor.sim.scenario import load_scenario
from labrobfail_supervisor.sim.splits import Split
from labrobfail_supervisor.stepped.labelling import run_labelled
from labrobfail_supervisor.teaching.geometry.cell import NoGeometry, learn_geometry
from labrobfail_supervisor.teaching.geometry.steps import inspections_of
from labrobfail_supervisor.teaching.task_fit import _is_on_the_arm
from labrobfail_supervisor.teaching.threads import untracked

VIEWS = {name: View(size=(256, 256), grid=(11, 11)) for name in ("front", "side")}


def filmed(seed, fault="none", scenario="pick_beaker"):
    """Return a run's observations in one novel cell, which have no protocol, and its label."""
    bench = Bench(load_scenario(scenario), seed, fault, Split.NOVEL_CELLS, look=1)
    seen, latest = [], {}

    def note(message):
        latest[message.camera if isinstance(message, Picture) else type(message)] = message
        if isinstance(message, Picture) and message.camera == "wrist":
            event = latest.get(StepEvent)
            frames = {
                name: Frame(Decoder().compressed(latest[name].jpeg), 1, bench.time_s)
                for name in VIEWS
            }
            events = (event,) if event and not event.ends_run else ()
            tag = "1" if event and event.phase is Phase.INSPECT else ""
            seen.append(
                Observation(
                    FrameSet(len(seen), frames),
                    events=events,
                    joints=latest[Joints],
                    inspection_id=tag,
                )
            )

    with closing(Cameras(bench)) as cameras:
        return seen, run_labelled(bench, cameras, 5, note)


def good_runs_of(scenario):
    return [
        SimpleNamespace(
            signals=[Signals.of(each) for each in seen],
            jpegs={n: [encode_jpeg(each.frames.frames[n].pixels) for each in seen] for n in VIEWS},
        )
        for seen, _ in (filmed(seed, scenario=scenario) for seed in range(5))
    ]


@pytest.fixture(scope="module")
def good_runs():
    return good_runs_of("pick_beaker")


@pytest.fixture(scope="module")
def cell(good_runs):
    """As it is after it has been stored."""
    learnt = learn_geometry(good_runs, VIEWS, None, untracked)
    return _restore(CellGeometry, "geometry", _flatten(learnt, "geometry"), [])


def first_verdict(cell, seen):
    judge = GeometryJudge(cell, list(VIEWS))
    pictures = ({name: each.frames.frames[name].pixels for name in VIEWS} for each in seen)
    return next(filter(None, map(judge.judge, pictures, seen)), None)


@pytest.mark.parametrize(
    ("seed", "fault"), [(25, "misplaced_object"), (21, "grasp_noise"), (21, "rotation_noise")]
)
def test_a_miss_is_corrected_in_metres_and_radians(cell, seed, fault):
    seen, label = filmed(seed, fault)
    verdict, right = first_verdict(cell, seen), label.correction
    assert (verdict.failure_type, verdict.remedy.action) == (label.failure_type, right.action)
    assert verdict.remedy.translation_m == pytest.approx(right.translation_m, abs=0.006)
    assert verdict.remedy.rotation_rad == pytest.approx(right.rotation_rad, abs=0.02)


@pytest.mark.parametrize("fault", ["removed", "hand", "puddle"])
def test_a_disturbed_bench_holds_the_arm_and_is_not_corrected_for(cell, fault):
    verdict = first_verdict(cell, filmed(22, fault)[0])
    assert (verdict.state, verdict.failure_type, verdict.remedy) == ("failure", None, None)


def test_a_shift_on_which_the_views_disagree_is_held_and_not_corrected(cell):
    # The beaker is 43 mm off, and the two views place it 15 mm apart.
    verdict = first_verdict(cell, filmed(21, "misplaced_object")[0])
    assert (verdict.state, verdict.remedy) == ("failure", None)


@pytest.mark.parametrize("fault", ["none", "shadow", "light_change"])
def test_a_good_run_is_left_alone(cell, fault):
    judge, wrist = GeometryJudge(cell, list(VIEWS)), View(size=(9, 9), grid=(3, 3), rides=True)
    muted = []
    for seen in filmed(23, fault)[0]:
        assert judge.judge({name: seen.frames.frames[name].pixels for name in VIEWS}, seen) is None
        muted.append(not judge.relevant("wrist", wrist).any())
    assert any(muted) == (fault == "shadow")


@pytest.mark.parametrize("share", [0.3, 0.7])
def test_the_edge_of_a_shadow_is_left_out_however_much_of_the_bench_it_covers(cell, share):
    judge, seen = GeometryJudge(cell, list(VIEWS)), next(s for s in filmed(23)[0] if s.event)
    views = {name: seen.frames.frames[name].pixels.copy() for name in VIEWS}
    judge.judge(views, seen)
    lit = judge.relevant("front", VIEWS["front"])
    edge = np.quantile(np.nonzero(lit)[1] + 0.5, share) / lit.shape[1]
    views["front"][:, : round(256 * edge)] //= 2
    judge.judge(views, replace(seen, inspection_id="1"))
    column = int(edge * lit.shape[1])
    assert judge.relevant("front", VIEWS["front"])[:, column].sum() < lit[:, column].sum() / 3


@pytest.mark.parametrize(
    ("phases", "holding", "sample"),
    [
        ("approach inspect inspect act inspect", "tube", 2),
        ("approach inspect correct inspect act", "tube", 3),
        ("approach inspect inspect act inspect", "", None),
    ],
)
def test_the_first_inspection_of_a_step_is_the_one_that_is_learnt(phases, holding, sample):
    signals = [Signals(0.0, step_id="pick", phase=Phase(each)) for each in phases.split()]
    run = SimpleNamespace(signals=[*signals[:-1], replace(signals[-1], holding=holding)])
    assert inspections_of([run] * 5) == ({"pick": [(run, sample)] * 5} if sample else {})


@pytest.mark.long
def test_a_pour_that_was_held_may_come_in_again_to_a_receiver_that_is_part_full():
    cell = learn_geometry(good_runs_of("pour"), VIEWS, None, untracked)
    seen = [each for each in filmed(23, scenario="pour")[0] if each.event]
    last = max(
        n
        for n, s in enumerate(seen)
        if s.event.step_id == "pour_stock" and s.event.phase is Phase.ACT
    )
    again = [
        replace(each, events=(replace(seen[last].event, phase=Phase.APPROACH),))
        for each in seen[last + 1 : last + 6]
    ]
    assert first_verdict(cell, seen[: last + 1] + again) is None


def test_an_inspection_after_the_lift_is_not_measured_as_the_one_before_the_grasp(cell):
    *before, lifted = (each for each in filmed(23)[0] if each.event)
    lifted = replace(lifted, events=(replace(lifted.event, holding="beaker"),), inspection_id="2")
    assert first_verdict(cell, [*before, lifted]) is None


def test_a_camera_that_the_arm_passes_in_front_of_is_not_taken_to_ride_on_it():
    bench, arm = np.eye(2, dtype=np.float32)
    swept = np.tile(bench, (12, 4, 3, 1))
    for column in range(3):
        swept[3 * column + 3 : 3 * column + 6, :, column] = arm
    carried = swept.copy()
    carried[6:] = arm
    run = SimpleNamespace(features={"front": swept, "wrist": carried})
    assert [_is_on_the_arm([run], view) for view in run.features] == [False, True]


def test_it_says_what_the_runs_lack(good_runs):
    with pytest.raises(NoGeometry, match="5 runs that announce"):
        learn_geometry(good_runs[:4], VIEWS, None, untracked)
    still = [
        SimpleNamespace(
            signals=run.signals, jpegs={n: j[:1] * len(j) for n, j in run.jpegs.items()}
        )
        for run in good_runs
    ]
    with pytest.raises(NoGeometry, match="no fixed camera shows enough"):
        learn_geometry(still, VIEWS, None, untracked)


def test_a_chain_puts_the_tip_where_mujoco_does():
    ur5e = ArmConfig(model=Path(__file__).parents[1] / "execution/ur5e.urdf", tip="tool0")
    for arm, chain in (
        (ur5e, screw_chain(ur5e)),
        (ArmConfig(), Chain.of_franka(panda.JOINT_NAMES)),
    ):
        angles = np.random.default_rng(0).uniform(-1, 1, len(chain.names))
        expected, pose = Kinematics(arm).pose(np.append(angles, 0)), chain.pose(angles)
        assert pose.tip_m == pytest.approx(expected.position_m, abs=1e-5)
        assert pose.axes == pytest.approx(expected.rotation.as_matrix(), abs=1e-5)
