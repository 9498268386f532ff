import pytest

from labrobfail_supervisor.protocol.expected_state import HAND, ExpectedState, hazards_at_stake
from labrobfail_supervisor.sim.scenario import load_scenario


def test_a_serial_dilution_works_out_as_by_hand():
    expected = ExpectedState(load_scenario("serial_dilution"))
    # 5 ml of dye into 15 of water is a quarter dye, and 5 ml of that goes on.
    assert expected.volumes_ml["first_tube"] == pytest.approx({"dye": 3.75, "water": 11.25})
    assert expected.volumes_ml["second_tube"] == pytest.approx({"dye": 1.25, "water": 18.75})
    assert expected.traces["beaker"] == {"dye"}


def test_seats_and_switches_follow_the_steps():
    protocol = load_scenario("heating")
    states = [ExpectedState(protocol, steps) for steps in (1, 3, 7)]
    assert [state.seats["flask"][0] for state in states] == [HAND, "hotplate", "mat"]
    assert [state.turned for state in states] == [set(), {"hotplate"}, set()]


def test_a_pipette_takes_on_the_hazards_of_what_it_draws():
    protocol = load_scenario("titration")
    assert hazards_at_stake(protocol, "draw_from_base", "pipette") == []
    assert hazards_at_stake(protocol, "insert_pipette", "pipette") == ["corrosive"]
