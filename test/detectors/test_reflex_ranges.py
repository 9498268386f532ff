"""Sizes and speeds other than those of the built-in scenarios: supervised, or refused at once."""

import pytest
from supervised_run import Supervised

from labrobfail_supervisor.cameras.frames import Frame, FrameSet
from labrobfail_supervisor.cameras.sim_mounts import CAMERAS
from labrobfail_supervisor.core.errors import InputError
from labrobfail_supervisor.detectors.interface import Observation
from labrobfail_supervisor.detectors.reflex.detector import ReflexConfig
from labrobfail_supervisor.detectors.reflex.limits import supervisable_plan
from labrobfail_supervisor.protocol.steps import Protocol
from labrobfail_supervisor.sim.bench import Bench
from labrobfail_supervisor.sim.ground_truth import assess
from labrobfail_supervisor.sim.scenario import BUILT_IN, load_scenario
from labrobfail_supervisor.supervision.config import read_config, sim_config_path
from labrobfail_supervisor.supervision.pipeline import Pipeline

FAST = {"speed_m_s": 0.6, "joint_speed_rad_s": 2.6}


def moving_a_beaker(pad=(), beaker=(), park=(), more=()):
    return Protocol.model_validate(
        {
            "name": "own",
            "reagents": {"water": {}},
            "labware": {
                "beaker": {"position_m": (0.5, -0.16), "contents_ml": {"water": 9}, **dict(beaker)},
                "pad": {"kind": "pad", "position_m": (0.46, 0.15), **dict(pad)},
            },
            "steps": [
                {"id": "take", "skill": "pick", "object": "beaker"},
                {"id": "park", "skill": "place", "object": "beaker", "target": "pad", **dict(park)},
                *more,
            ],
        }
    )


@pytest.mark.parametrize("pad", [{}, {"diameter_m": 0.18}], ids=["default", "wide"])
def test_a_good_run_at_one_and_a_half_times_the_speed_raises_no_alarm_with_any_pad(pad):
    with Supervised(Bench(moving_a_beaker(pad), seed=2), **FAST) as cell:
        cell.run()
    assert (cell.alarms, cell.stop) == ([], None)
    assert assess(cell.bench).problems == []


def test_a_small_pad_that_is_misplaced_is_corrected_for():
    bench = Bench(moving_a_beaker({"diameter_m": 0.03}), 3, "misplaced_seat")
    with Supervised(bench, rate_hz=5) as cell:
        cell.run()
    [correction] = cell.corrections
    error_m = cell.bench.setup.errors_m["pad"]
    assert correction.remedy.translation_m[:2] == pytest.approx(error_m, abs=0.005)
    assert assess(cell.bench).problems == []


def test_a_jerk_is_still_told_from_a_brisk_carry():
    with Supervised(Bench(load_scenario("pour"), 4, "jerky_carry"), rate_hz=5) as cell:
        cell.until("pour_stock", "act")
    assert {alarm.reason for alarm in cell.alarms} == {
        "stock_beaker is carried so fast that it sloshes"
    }


OWN_STEP = {"id": "seal", "skill": "crimp", "irreversible": True}


@pytest.mark.parametrize(
    ("protocol", "reason"),
    [
        (moving_a_beaker({"diameter_m": 0.01}), "step 'park': 'pad' is 10 mm wide, and it can"),
        (moving_a_beaker(beaker={"height_m": 0.3}), "step 'take': 'beaker' is 300 mm high"),
        (moving_a_beaker({"position_m": (0.95, 0.2)}), "'pad' is outside the fixed cameras' views"),
        (moving_a_beaker(park={"irreversible": True}), "'pad' must be 74 mm wide to show beneath"),
        (moving_a_beaker(more=[OWN_STEP]), "step 'seal': it does not know the skill 'crimp'"),
    ],
    ids=["narrow", "high", "out of view", "hidden", "irreversible and unknown"],
)
def test_what_it_cannot_supervise_is_refused_before_the_first_step(protocol, reason):
    reflex = ReflexConfig().build()
    with pytest.raises(InputError, match=reason):
        Pipeline("s", read_config(sim_config_path()), protocol=protocol)
    frames = FrameSet(0, dict.fromkeys(CAMERAS, Frame(None, 1, 0.0)))
    verdict = reflex.judge(Observation(frames, protocol=protocol))
    assert verdict.state == "unknown"
    assert reason in verdict.reason


def test_a_step_that_is_left_to_another_detector_is_not_refused():
    ReflexConfig(steps=("take", "park")).build().preview(moving_a_beaker(more=[OWN_STEP]))


def test_no_built_in_scenario_is_refused():
    for name in BUILT_IN:
        supervisable_plan(load_scenario(name))


def test_a_pour_into_a_flat_dish_is_refused():
    data = load_scenario("pour").model_dump(exclude_unset=True)
    data["labware"]["mixing_beaker"] |= {"diameter_m": 0.08, "height_m": 0.025}
    with pytest.raises(InputError, match="'mixing_beaker' must be half as high as it is wide"):
        ReflexConfig().build().preview(Protocol.model_validate(data))
