from collections import Counter

import numpy as np
import pytest

from labrobfail_supervisor.protocol.labware import Labware
from labrobfail_supervisor.sim.liquid import Liquid, Tool, Vessel

STEP_S = 0.02


def beaker(volume_ml, reagent="water", **state):
    liquid = Liquid(Counter({reagent: volume_ml}))
    return Vessel(Labware(diameter_m=0.05, height_m=0.1), liquid, **state)


def on_its_side(lip_x_m):
    return beaker(80, "dye", base_m=np.array([lip_x_m - 0.1, 0, 0.2]), axis=np.array([1.0, 0, 0]))


def run(vessels, seconds, viscosity_mpa_s=1.0):
    for _ in range(round(seconds / STEP_S)):
        for vessel in vessels:
            vessel.flow(vessels, viscosity_mpa_s, STEP_S)


@pytest.mark.parametrize(
    ("lip_x_m", "capped", "landed_ml"), [(0.02, False, 80), (0.03, False, 0), (0.0, True, 0)]
)
def test_it_lands_only_through_an_open_mouth_under_the_lip(lip_x_m, capped, landed_ml):
    source, receiver = on_its_side(lip_x_m), beaker(20, capped=capped)
    run([source, receiver], 3)
    assert receiver.liquid.by_reagent_ml["dye"] == pytest.approx(landed_ml, abs=0.02)
    assert source.puddle.volume_ml == pytest.approx(80 - landed_ml, abs=0.02)


def test_what_does_not_fit_overflows_as_the_mixture():
    source, receiver = on_its_side(0.0), beaker(180)
    run([source, receiver], 4)
    assert receiver.liquid.volume_ml == pytest.approx(np.pi * 2.5**2 * 10, abs=0.05)
    assert min(receiver.puddle.by_reagent_ml.values()) > 5
    total_ml = sum(v.liquid.volume_ml + v.puddle.volume_ml for v in (source, receiver))
    assert total_ml == pytest.approx(260)


def test_a_thick_liquid_drains_more_slowly():
    water, syrup = on_its_side(0.0), on_its_side(0.0)
    run([water], 1, 1.0)
    run([syrup], 1, 1000.0)
    assert water.liquid.volume_ml < 1 < 25 < syrup.liquid.volume_ml


@pytest.mark.parametrize(("rate_hz", "spills"), [(1.5, False), (4.3, True), (9.0, False)])
def test_it_sloshes_over_at_a_cylinders_natural_frequency(rate_hz, spills):
    # The square root of 1.84 g / R, over 2 pi, is 4.3 Hz for this radius.
    vessel, rate_rad_s = beaker(170), 2 * np.pi * rate_hz
    for time_s in np.arange(0, 3, STEP_S):
        vessel.velocity_m_s = np.array([2.0 / rate_rad_s * np.sin(rate_rad_s * time_s), 0, 0])
        run([vessel], STEP_S)
    assert (vessel.puddle.volume_ml > 1) == spills


def test_a_pipette_draws_only_under_the_surface_and_its_tip_carries_over():
    dye, water = beaker(80, "dye"), beaker(80, base_m=np.array([0.2, 0, 0]))
    vessels, pipette = [dye, water], Tool(Labware(kind="pipette"), Liquid())

    def stroke(x_m, z_m, *squeezes):
        pipette.base_m = np.array([x_m, 0, z_m])
        pipette.dip(vessels, STEP_S)
        for squeeze in squeezes:
            pipette.work_bulb(squeeze, vessels)
        return pipette.liquid.volume_ml

    assert stroke(0, 0.06, 1, 0) == 0
    assert stroke(0, 0.01, 0.6, 0) == pytest.approx(3)
    stroke(0.2, 0.01)
    assert water.liquid.by_reagent_ml["dye"] == pytest.approx(0.05)
