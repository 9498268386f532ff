import numpy as np
import pytest

from labrobfail_supervisor.core.protocol import Labware
from labrobfail_supervisor.loop.simulate import simulate
from labrobfail_supervisor.sim.bench import Bench
from labrobfail_supervisor.sim.liquid import capacity_ml
from labrobfail_supervisor.sim.scenario import load_scenario


def test_a_tilted_cylinder_holds_what_geometry_says():
    vessel = Labware(diameter_m=0.04, height_m=0.1)
    full_ml = np.pi * 2**2 * 10
    # When the surface runs from the lip to the base's far edge, it halves the cylinder.
    tilts = [0, np.arctan(0.1 / 0.04), np.pi / 2]
    assert [capacity_ml(vessel, tilt) for tilt in tilts] == pytest.approx([full_ml, full_ml / 2, 0])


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


def test_a_fault_changes_nothing_else_about_its_twin():
    good, bad = (Bench(load_scenario("pour"), 3, f) for f in ("none", "operation_position_error"))
    assert np.array_equal(good.model.geom_rgba, bad.model.geom_rgba)
    assert np.array_equal(good.position_m("mat"), bad.position_m("mat"))
    assert np.linalg.norm(good.position_m("mixing_beaker") - bad.position_m("mixing_beaker")) > 0.04
