"""What the Python gate makes of a correction when it has only a function that moves the tool."""

import math

import pytest

from labrobfail_supervisor.core.errors import InputError
from labrobfail_supervisor.core.signals import Correction
from labrobfail_supervisor.core.verdict import Action, Remedy
from labrobfail_supervisor.gating.offset import Offset, combine
from labrobfail_supervisor.gating.tool_corrections import Tool, plan_tool_correction
from labrobfail_supervisor.protocol.steps import Step

QUARTER_RAD, HALF_ROOT = math.pi / 2, math.sqrt(0.5)
REGRASP, NONE = Remedy(Action.REGRASP, (0.01, 0, 0)), Offset()


def plan(remedy, detector="vlm", skill="pick", holding="", offset=NONE, **functions):
    correction = Correction(0, "c", "run", "step", remedy, 0, detector=detector)
    step = Step(id="step", skill=skill)
    return plan_tool_correction(correction, Tool(print, **functions), step, holding, offset)


def test_offsets_add_up_in_the_base_frame_and_turn_about_the_tip():
    about_x, about_z = (
        Offset((1, 0, 0), (QUARTER_RAD, 0, 0)),
        Offset((0, 2, 0), (0, 0, QUARTER_RAD)),
    )
    position_m, orientation = combine(about_x, about_z).apply((5, 0, 0), (0, 0, 0, 1))
    assert position_m == (6, 2, 0)
    # Those two turns take x to y, y to z and z to x: a third of a turn about (1, 1, 1).
    assert orientation == pytest.approx((0.5, 0.5, 0.5, 0.5))
    _, orientation = about_z.apply((0, 0, 0), (HALF_ROOT, 0, 0, HALF_ROOT))
    assert orientation == pytest.approx((0.5, 0.5, 0.5, 0.5))


def test_a_correction_in_the_tools_frame_needs_its_orientation():
    remedy = Remedy(Action.ROTATE, (0.01, 0, 0), (0, 0, 0.1), "tool")
    change = plan(remedy, orientation=lambda: (0.5, 0.5, 0.5, 0.5))
    assert (*change.translation_m, *change.rotation_rad) == pytest.approx((0, 0.01, 0, 0.1, 0, 0))
    with pytest.raises(InputError, match="needs tool_orientation"):
        plan(remedy)
    assert plan(Remedy(Action.REGRASP, frame="tool")) == Offset()


@pytest.mark.parametrize("in_hand", [{"holding": "tube"}, {"loaded": lambda: True}])
def test_a_held_vessel_is_turned_but_not_tilted(in_hand):
    lean = Remedy(Action.ROTATE, rotation_rad=(0.1, 0, 0))
    assert plan(Remedy(Action.ROTATE, rotation_rad=(0, 0, 0.4)), **in_hand).rotation_rad[2] == 0.4
    once = plan(lean, **in_hand)
    assert plan(lean, offset=once) == once
    with pytest.raises(InputError, match="tilt"):
        plan(lean, offset=once, **in_hand)


@pytest.mark.parametrize(
    "known",
    [
        {"skill": ""},
        {"holding": "tube", "detector": "rules"},
        {"holding": "tube", "loaded": lambda: False},
    ],
)
def test_an_empty_hand_may_grasp_again(known):
    assert plan(REGRASP, **known) == Offset((0.01, 0, 0))


@pytest.mark.parametrize(
    ("known", "reason"),
    [
        ({"skill": "place"}, "not a pick"),
        ({"holding": "tube"}, "may hold tube"),
        ({"loaded": lambda: True, "detector": "rules"}, "loaded gripper"),
    ],
)
def test_a_regrasp_that_could_drop_something_is_refused(known, reason):
    with pytest.raises(InputError, match=reason):
        plan(REGRASP, **known)
