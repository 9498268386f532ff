import pytest
from builders import failure
from rig import Rig

from labrobfail_supervisor.core.signals import CorrectionResult, InspectionRequest, Permit
from labrobfail_supervisor.core.verdict import Action
from labrobfail_supervisor.documents.schema import parse
from labrobfail_supervisor.protocol.steps import Protocol
from labrobfail_supervisor.sim.scenario import BUILT_IN


@pytest.mark.parametrize(
    ("scenario", "step", "after_s"),
    [
        ("stir_beaker", "stir_beaker", 1.8),
        ("shake_bottle", "shake_bottle", 1.0),
        ("pipette_to_tube", "draw_from_beaker", 1.2),
        ("pipette_to_tube", "dispense_into_sample_tube", 0.8),
        ("start_balance", "press_balance", 0.3),
        ("start_balance", "press_balance", 0.75),
        ("open_cabinet", "open_cabinet", 2.5),
        ("close_drawer", "close_drawer", 2.0),
        ("rack_tube", "insert_sample_tube", 0.3),
    ],
)
def test_a_skill_halts_without_a_permit_and_then_finishes_its_work(scenario, step, after_s):
    rig = Rig(scenario).start().at(step, "act", then_s=after_s)
    rig.lost = (Permit,)
    rig.run(0.6)
    assert rig.stands_still()
    rig.lost = ()
    assert (rig.finish().truth.problems, rig.stop) == ([], None)


def test_a_dispense_needs_an_inspection_even_if_the_protocol_does_not_say_so():
    text = BUILT_IN["pipette_to_tube"].read_text().replace(", irreversible: true", "")
    rig = Rig(parse(Protocol, text, "")).start().finish()
    blind = {request.step_id: request.allow_blind for request in rig.sent(InspectionRequest)}
    assert (blind["draw_from_beaker"], blind["dispense_into_sample_tube"]) == (True, False)


def correct_at(scenario, step, phase, after_s, action, **numbers):
    rig = Rig(scenario).start().at(step, phase, then_s=after_s)
    rig.say_once(failure("recoverable", action, **numbers))
    rig.until(lambda: rig.sent(CorrectionResult))
    return rig, rig.sent(CorrectionResult)[0]


SIDEWAYS = {"translation_m": (0.0, 0.06, 0.0)}


@pytest.mark.parametrize(
    ("scenario", "step", "after_s", "action", "numbers", "why"),
    [
        ("open_cabinet", "open_cabinet", 2.6, Action.REDO_STEP, {}, "would repeat"),
        ("close_drawer", "close_drawer", 2.0, Action.REDO_STEP, {}, "would repeat"),
        ("stop_hotplate", "press_hotplate", 0.7, Action.REDO_STEP, {}, "would repeat"),
        ("stir_beaker", "stir_beaker", 1.8, Action.SHIFT, SIDEWAYS, "would drag"),
        ("load_hotplate", "place_flask", 0.1, Action.SHIFT, SIDEWAYS, "would drag"),
        ("draw_sample", "draw_from_beaker", 1.2, Action.CLOSE_GRIPPER, {}, "the pipette's bulb"),
    ],
)
def test_a_correction_that_would_do_harm_in_mid_work_is_refused(
    scenario, step, after_s, action, numbers, why
):
    _, result = correct_at(scenario, step, "act", after_s, action, **numbers)
    assert result.outcome == "rejected" and why in result.reason


@pytest.mark.parametrize(
    ("scenario", "step", "phase", "after_s", "action"),
    [
        ("fetch_bottle", "pick_bottle", "leave", 0.2, Action.PUT_BACK),
        ("fetch_bottle", "pick_bottle", "act", 0.9, Action.REGRASP),
        ("store_bottle", "place_bottle", "inspect", 0.0, Action.PUT_BACK),
    ],
)
def test_a_correction_backs_out_of_a_cabinet_before_it_rises(
    scenario, step, phase, after_s, action
):
    rig, result = correct_at(scenario, step, phase, after_s, action)
    assert (result.outcome, rig.finish().truth.problems) == ("applied", [])


def test_after_a_shift_over_a_raised_seat_no_blind_inspection_will_do():
    numbers = {"translation_m": (0.005, 0.0, 0.0)}
    rig, _ = correct_at("load_hotplate", "place_flask", "inspect", 0.0, Action.SHIFT, **numbers)
    assert not rig.finish().sent(InspectionRequest)[-1].allow_blind
