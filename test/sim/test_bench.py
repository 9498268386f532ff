import numpy as np
import pytest

from labrobfail_supervisor.sim.bench import Bench, UnstableError
from labrobfail_supervisor.sim.scenario import load_scenario
from labrobfail_supervisor.sim.splits import Split
from labrobfail_supervisor.stepped.simulate import simulate


@pytest.mark.parametrize(
    ("scenario", "fault", "problem"),
    [
        ("pick_place", "none", None),
        ("pour", "none", None),
        ("pick_place", "grasp_target_misalignment", "does not stand on mat"),
        ("pick_place", "target_positioning_deviation", "does not stand on mat"),
        ("pick_place", "object_slippage", "fell and cracked"),
        ("pour", "operation_position_error", "80 ml was spilt"),
    ],
)
def test_unsupervised_each_fault_fails_in_the_physics(scenario, fault, problem):
    bench = Bench(load_scenario(scenario), 0, fault)
    before_ml = sum(vessel.liquid.volume_ml for vessel in bench.vessels.values())
    summary = simulate(bench, None)
    assert summary["success"] == (problem is None)
    assert problem is None or problem in " ".join(summary["problems"])
    after_ml = sum(v.liquid.volume_ml + v.puddle.volume_ml for v in bench.vessels.values())
    assert after_ml == pytest.approx(before_ml)


@pytest.mark.parametrize("split", [None, Split.NOVEL_BOTH])
def test_a_fault_changes_nothing_else_about_its_twin(split):
    good, bad = (Bench(load_scenario("pour"), 3, f, split) for f in ("none", "misplaced_workplace"))
    assert (good.protocol, good.setup.physics) == (bad.protocol, bad.setup.physics)
    assert np.array_equal(good.model.geom_rgba, bad.model.geom_rgba)
    assert np.array_equal(good.position_m("mat"), bad.position_m("mat"))
    assert np.linalg.norm(good.position_m("mixing_beaker") - bad.position_m("mixing_beaker")) > 0.04


def test_diverged_physics_is_an_error_and_leaves_no_log(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    bench = Bench(load_scenario("pick_place"), 0)
    bench.data.qvel[0] = 1e12
    with pytest.raises(UnstableError, match=r"unstable at 0\.02 s"):
        bench.run_until(1.0)
    assert not list(tmp_path.iterdir())


def test_a_hotplate_heats_only_while_its_button_has_it_on():
    bench = Bench(load_scenario("start_hotplate"), 0)
    bench.run_until(1.0)
    assert bench.vessels["flask"].heated_s == 0
    for time_s, force_n in ((1.2, 3.0), (3.0, 0.0)):
        bench.data.joint("hotplate/joint").qfrc_applied[0] = force_n
        bench.run_until(time_s)
    assert bench.vessels["flask"].heated_s == pytest.approx(2.0, abs=0.1)
