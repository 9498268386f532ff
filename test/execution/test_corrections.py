"""Each entry of the action dictionary, carried out in the physics, and each of its bounds."""

from dataclasses import replace

import numpy as np
import pytest
from builders import failure
from rig import OK, Rig

from labrobfail_supervisor.core.errors import InputError
from labrobfail_supervisor.core.signals import Correction, CorrectionResult, Permit, StepEvent
from labrobfail_supervisor.core.verdict import Action, Remedy
from labrobfail_supervisor.protocol.labware import Labware
from labrobfail_supervisor.sim.scenario import load_scenario


def correct(rig, action, **numbers):
    count = len(rig.sent(CorrectionResult))
    rig.say_once(failure("recoverable", action, **numbers))
    rig.until(lambda: len(rig.sent(CorrectionResult)) > count)
    return rig.sent(CorrectionResult)[-1]


def steps_visited(rig):
    steps = [event.step_id for event in rig.sent(StepEvent)]
    return [step for step, after in zip(steps, [*steps[1:], None], strict=True) if step != after]


def test_a_shift_moves_the_hand_slowly_and_rescues_the_step():
    rig = Rig(fault="target_positioning_deviation").start().at("place_acid", "inspect")
    before_m, began_s = rig.tip_m, rig.now.monotonic_s
    shift_m = (*rig.bench.fault.offset_m, 0.0)
    assert correct(rig, Action.SHIFT, translation_m=shift_m).outcome == "applied"
    assert rig.tip_m - before_m == pytest.approx(shift_m, abs=0.002)
    assert rig.now.monotonic_s - began_s > np.linalg.norm(shift_m) / 0.1
    assert rig.finish().truth.problems == []


def test_a_shift_in_the_tool_frame_goes_along_the_fingers():
    rig = Rig().start().at("pick_acid", "inspect")
    before_m, along = rig.tip_m, rig.bench.data.site("tip").xmat[2::3].copy()
    correct(rig, Action.SHIFT, translation_m=(0, 0, -0.02), frame="tool")
    assert rig.tip_m - before_m == pytest.approx(-0.02 * along, abs=0.002)


def test_a_rotation_turns_the_hand_about_its_tip():
    rig = Rig().start().at("pick_acid", "inspect")
    rig.run(0.06)
    before_m, before = rig.tip_m, rig.bench.data.site("tip").xmat[1::3].copy()
    correct(rig, Action.ROTATE, rotation_rad=(0, 0, 0.2))
    assert np.arccos(before @ rig.bench.data.site("tip").xmat[1::3]) == pytest.approx(0.2, abs=0.02)
    assert rig.tip_m == pytest.approx(before_m, abs=0.002)


@pytest.mark.parametrize(
    ("step", "phase", "action", "numbers", "visited"),
    [
        ("pick_acid", "act", Action.REGRASP, {"translation_m": (0.004, 0, 0)}, 2),
        ("pick_acid", "inspect", Action.OPEN_GRIPPER, {}, 2),
        ("pick_acid", "leave", Action.CLOSE_GRIPPER, {}, 2),
        ("place_acid", "approach", Action.FINISH_MOTION, {}, 2),
        ("place_acid", "inspect", Action.REDO_STEP, {}, 2),
        ("place_acid", "leave", Action.GO_TO_STEP, {"target": "pick_acid"}, 4),
        ("place_acid", "inspect", Action.PUT_BACK, {}, 4),
    ],
)
def test_the_run_goes_on_to_its_goal(step, phase, action, numbers, visited):
    rig = Rig().start().at(step, phase)
    assert correct(rig, action, **numbers).outcome == "applied"
    assert (rig.finish().truth.problems, rig.stop) == ([], None)
    assert len(steps_visited(rig)) == visited


def test_pick_object_takes_the_other_vessel():
    protocol = load_scenario("pick_place")
    labware = {**protocol.labware, "other": Labware(position_m=(0.62, -0.1))}
    rig = Rig(protocol.model_copy(update={"labware": labware})).start().at("pick_acid", "inspect")
    correct(rig, Action.PICK_OBJECT, target="other")
    rig.at("place_acid", "approach")
    assert [name for name, vessel in rig.bench.vessels.items() if vessel.base_m[2] > 0.05] == [
        "other"
    ]


@pytest.mark.parametrize(
    ("action", "numbers", "reason"),
    [
        (Action.SHIFT, {"translation_m": (0.11, 0, 0)}, "corrected distance"),
        (Action.SHIFT, {"translation_m": (1e300, 1e300, 0)}, "corrected distance"),
        (Action.SHIFT, {"translation_m": (float("nan"), 0, 0)}, "not finite"),
        (Action.SHIFT, {"translation_m": (0, 0, -0.09)}, "outside the workspace"),
        (Action.SHIFT, {"frame": "camera"}, "valid choices: base, tool"),
        (Action.ROTATE, {"rotation_rad": (0, 0, 0.6)}, "corrected angle"),
        (Action.ROTATE, {"rotation_rad": (0.4, 0, 0)}, "tilt the vessel"),
        (Action.OPEN_GRIPPER, {}, "loaded gripper in the air"),
        (Action.GO_TO_STEP, {"target": "pick_acid"}, "loaded gripper in the air"),
        (Action.GO_TO_STEP, {"target": "import os"}, "unknown step"),
        (Action.REGRASP, {}, "not a pick"),
    ],
)
def test_a_correction_out_of_bounds_is_refused_and_stops_the_run(action, numbers, reason):
    rig = Rig().start().at("place_acid", "inspect")
    before_m = rig.tip_m
    result = correct(rig, action, **numbers)
    assert result.outcome == "rejected"
    assert reason in result.reason
    assert rig.stands_still()
    assert rig.stop
    assert rig.tip_m == pytest.approx(before_m, abs=0.002)


@pytest.mark.parametrize(
    ("step", "phase", "action", "target"),
    [
        ("pour_stock", "act", Action.REDO_STEP, ""),
        ("place_stock", "approach", Action.GO_TO_STEP, "pour_stock"),
        ("place_stock", "approach", Action.PUT_BACK, ""),
    ],
)
def test_nothing_repeats_a_started_irreversible_step(step, phase, action, target):
    result = correct(Rig("pour").start().at(step, phase, then_s=0.5), action, target=target)
    assert result.outcome == "rejected"
    assert "irreversible" in result.reason


def test_a_drawer_that_open_fingers_have_pushed_is_not_rammed_by_a_redo():
    rig = Rig("close_drawer", "weak_grip").start().at("close_drawer", "act", then_s=1.3)
    result = correct(rig, Action.REDO_STEP)
    assert (result.outcome, rig.bench.knocked) == ("rejected", False)
    assert "has been pushed" in result.reason


def test_a_shift_upwards_does_not_end_in_a_drop():
    rig = Rig().start().at("place_acid", "inspect")
    correct(rig, Action.SHIFT, translation_m=(0, 0, 0.09))
    rig.finish()
    assert "loaded gripper in the air" in rig.stop.reason
    assert rig.bench.vessels["acid_beaker"].base_m[2] > 0.08


@pytest.mark.long
@pytest.mark.parametrize(
    ("step", "phase", "action"),
    [
        ("pick_acid", "leave", Action.REGRASP),
        ("pick_acid", "leave", Action.REDO_STEP),
        ("place_acid", "inspect", Action.PUT_BACK),
        ("place_acid", "leave", Action.GO_TO_STEP),
    ],
)
def test_a_pick_done_again_does_not_apply_its_shift_twice(step, phase, action):
    rig = Rig(fault="grasp_target_misalignment").start().at("pick_acid", "inspect")
    correct(rig, Action.SHIFT, translation_m=(*rig.bench.fault.offset_m, 0))
    assert correct(rig.at(step, phase), action, target="pick_acid").outcome == "applied"
    rig.at("pick_acid", "inspect")
    standing_m = rig.bench.position_m("acid_beaker")
    assert rig.at("pick_acid", "leave").tip_m[:2] == pytest.approx(standing_m[:2], abs=0.008)
    assert (rig.finish().truth.problems, rig.stop) == ([], None)


def test_the_distance_is_capped_for_the_step_in_total():
    rig = Rig().start().at("pick_acid", "inspect")
    assert correct(rig, Action.SHIFT, translation_m=(0, 0, 0.06)).outcome == "applied"
    assert correct(rig, Action.SHIFT, translation_m=(0, 0, -0.06)).outcome == "rejected"


def test_after_two_attempts_a_person_is_called():
    rig = Rig()
    nudge = failure("recoverable", Action.SHIFT, translation_m=(0.001, 0, 0))
    rig.eye.verdict = lambda seen: nudge if seen.inspection_id else OK
    rig.start().finish()
    assert [correction.attempt for correction in rig.sent(Correction)] == [1, 2]
    assert (rig.stop.rule, rig.stop.severity) == ("attempts_exhausted", "critical")


def test_the_executor_has_its_own_cap_on_attempts():
    rig = Rig(corrections={"attempts": 5}).start().at("pick_acid", "inspect")
    outcomes = []
    for _ in range(3):
        outcomes.append(correct(rig, Action.SHIFT).outcome)
        rig.run(0.02)  # A frame from the very tick of a correction's end would be old news.
    assert outcomes == ["applied", "applied", "rejected"]


def test_a_duplicate_is_not_applied_again():
    rig = Rig().start().at("pick_acid", "inspect")
    correct(rig, Action.SHIFT, translation_m=(0.005, 0, 0))
    (correction,) = rig.sent(Correction)
    rig.lost = (Permit,)
    rig.run(0.1)
    rig.episode.send(correction)
    for _ in range(20):
        rig.executor.receive(Permit(0, False, "", correction.correction_id, "s"), rig.now)
        rig.run(0.1)
    assert len(rig.sent(CorrectionResult)) == 1
    assert rig.executor.run.adjustment.offset_m == pytest.approx([0.005, 0, 0])


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        ({"run_id": "earlier"}, "not under way"),
        ({"step_id": "place_acid"}, "not under way"),
        ({"expires_ns": 1}, "expired"),
        ({}, "expired"),
    ],
    ids=["other run", "other step", "expired", "never named by the permit"],
)
def test_a_stray_correction_moves_nothing(change, reason):
    rig = Rig().start()
    run, stamp_ns = rig.executor.run, rig.now.stamp_ns
    remedy = Remedy(Action.SHIFT, (0.05, 0, 0))
    stray = Correction(stamp_ns, "stray", run.run_id, "pick_acid", remedy, stamp_ns + 10**9)
    rig.episode.send(replace(stray, **change))
    assert rig.finish().truth.problems == []
    assert reason in rig.sent(CorrectionResult)[0].reason


@pytest.mark.parametrize(
    ("index", "change", "message"),
    [
        (0, {"skill": "juggle"}, "step 'pick_acid': unknown skill 'juggle'.*pick, place, pour"),
        (1, {"skill": "grind"}, "step 'place_acid': unknown skill 'grind'"),
        (0, {"skill": "inspect"}, "step 'place_acid'.*nothing in the hand"),
        (1, {"object": ""}, "step 'place_acid': the place needs its 'object'"),
        (0, {"object": "mat"}, "must be a vessel"),
    ],
)
def test_a_protocol_that_cannot_be_run_is_refused_before_any_motion(index, change, message):
    rig = Rig()
    rig.run(0.5)
    steps = list(rig.bench.protocol.steps)
    steps[index] = steps[index].model_copy(update=change)
    with pytest.raises(InputError, match=message):
        rig.executor.start(rig.bench.protocol.model_copy(update={"steps": steps}), rig.now)
    assert rig.stands_still()
