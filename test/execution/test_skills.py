import pytest
from rig import Rig

from labrobfail_supervisor.core.protocol import Protocol
from labrobfail_supervisor.core.schema import parse
from labrobfail_supervisor.core.signals import InspectionRequest, Permit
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


def test_a_dispense_needs_a_look_even_if_the_protocol_does_not_say_so():
    text = BUILT_IN["pipette_to_tube"].read_text().replace(", irreversible: true", "")
    rig = Rig(parse(Protocol, text, "")).start().finish()
    blind = {request.step_id: request.allow_blind for request in rig.sent(InspectionRequest)}
    assert (blind["draw_from_beaker"], blind["dispense_into_sample_tube"]) == (True, False)
