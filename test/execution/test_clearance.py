"""A correction's path keeps clear of the labware, in the physics."""

import numpy as np
import pytest
from builders import failure
from rig import Rig

from labrobfail_supervisor.core.signals import CorrectionResult
from labrobfail_supervisor.core.verdict import Action
from labrobfail_supervisor.protocol.labware import Labware
from labrobfail_supervisor.sim.scenario import load_scenario


def beside(**labware):
    protocol = load_scenario("pick_place")
    return Rig(protocol.model_copy(update={"labware": {**protocol.labware, **labware}}))


def shifted(rig, shift_m):
    """The result, and how far the bystander has moved."""
    before_m = rig.bench.position_m("other")
    rig.say_once(failure("recoverable", Action.SHIFT, translation_m=shift_m))
    rig.until(lambda: rig.sent(CorrectionResult)).run(0.1)
    moved_m = np.linalg.norm(rig.bench.position_m("other") - before_m)
    return rig.sent(CorrectionResult)[0], moved_m


@pytest.mark.parametrize(
    ("step", "other_m", "shift_m"),
    [
        ("pick_acid", (0.6, -0.19), (0.08, 0, -0.03)),
        ("place_acid", (0.6, 0.15), (0.08, 0.02, 0)),
    ],
    ids=["the hand", "its load"],
)
def test_a_shift_into_other_labware_is_refused(step, other_m, shift_m):
    rig = beside(other=Labware(position_m=other_m)).start().at(step, "inspect")
    result, moved_m = shifted(rig, shift_m)
    assert (result.outcome, result.reason) == ("rejected", "that would run into 'other'")
    assert moved_m < 0.001


def test_a_shift_past_other_labware_goes_over_it():
    rig = beside(other=Labware(position_m=(0.547, 0.13), diameter_m=0.02, height_m=0.04))
    before_m = rig.start().at("place_acid", "inspect").tip_m
    result, moved_m = shifted(rig, (0.095, 0, 0))
    assert (result.outcome, rig.truth.spilled_ml) == ("applied", 0)
    assert moved_m < 0.001
    assert rig.tip_m - before_m == pytest.approx([0.095, 0, 0], abs=0.003)


def test_open_fingers_do_not_sweep_the_vessel_that_is_between_them():
    rig = beside(other=Labware(position_m=(0.65, 0.0))).start().at("place_acid", "leave")
    result, _ = shifted(rig, (0.045, 0.012, 0))
    assert result.reason == "that would run into 'acid_beaker'"
    assert rig.bench.position_m("acid_beaker")[:2] == pytest.approx([0.5, 0.13], abs=0.008)


def test_what_is_in_a_drawer_does_not_keep_it_from_being_pushed_shut():
    rig = Rig("close_drawer").start().at("close_drawer", "act")
    rig.until(lambda: rig.bench.mechanisms.openness("drawer") < 0.8)
    rig.say_once(failure("recoverable", Action.FINISH_MOTION))
    assert (rig.finish().truth.problems, rig.stop) == ([], None)


def test_a_vessel_is_not_pressed_into_the_bench():
    rig = beside(other=Labware(position_m=(0.65, 0.0))).start().at("place_acid", "inspect")
    assert shifted(rig, (0, 0, -0.04))[0].reason == "that would run into the bench"
