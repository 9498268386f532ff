"""Either side may die."""

import signal
import time

import pytest

from labrobfail_supervisor import srv
from labrobfail_supervisor.core.signals import GateState, Permit, StepEvent, Stop
from labrobfail_supervisor.journal import history
from labrobfail_supervisor.journal.store import Journal
from labrobfail_supervisor.ros.bringup import Process

# The promise is 0.5 s. The stepped tests hold the logic to it and benchmarks/halt.py measures it;
# here a busy machine gets some room.
HALT_DEADLINE_S = 0.8


def test_a_frozen_or_killed_supervisor_halts_the_arm(cell):
    cell.start_sim()
    cell.wait_for(StepEvent, step_id="pick_acid", phase="leave")
    assert 0 < cell.strike_in_motion("supervisor", signal.SIGSTOP) < HALT_DEADLINE_S
    cell.wait_for(GateState, motion="holding")
    cell.send("supervisor", signal.SIGCONT)

    cell.wait_for(StepEvent, step_id="place_acid")
    assert 0 < cell.strike_in_motion("supervisor", signal.SIGKILL) < HALT_DEADLINE_S

    cell.restart("supervisor")
    assert cell.wait_for(GateState, motion="stopped").stop.rule == "unclean_start"
    cell.release()
    cell.wait_for(StepEvent, phase="finished")
    assert cell.truth()["problems"] == []


@pytest.mark.parametrize(
    "number",
    [pytest.param(signal.SIGSTOP, marks=pytest.mark.long), signal.SIGKILL],
    ids=["frozen", "killed"],
)
def test_a_dead_executor_halts_the_arm_and_latches(cell, number):
    cell.start_sim()
    cell.wait_for(StepEvent, step_id="pick_acid", phase="leave")
    assert 0 < cell.strike_in_motion("executor", number) < HALT_DEADLINE_S
    assert cell.wait_for(Stop, confirmed=True).rule == "gate_silent"
    rested = cell.joints[-1].position[:7]
    if number == signal.SIGSTOP:
        cell.forget()
        cell.send("executor", signal.SIGCONT)
    else:
        cell.restart("executor")
    back_ns = time.time_ns()
    cell.wait_for(GateState, motion="stopped")
    cell.spin(1)
    # Frozen inside DDS's own write, it delivers one old piece on waking, and overrides it at once.
    assert cell.time_to_rest_s(back_ns) < 0.3
    assert cell.joints[-1].position[:7] == pytest.approx(rested, abs=0.03)


def test_losing_the_supervisor_in_mid_pour_leaves_the_vessel_upright(cell):
    cell.start_sim(scenario="pour")
    cell.wait_for(StepEvent, step_id="pour_stock", phase="act")
    cell.wait(lambda: cell.spin(0.03) or cell.truth()["tilts_deg"]["stock_beaker"] > 35)
    cell.send("supervisor", signal.SIGKILL)
    cell.wait_for(GateState, motion="holding", at_rest=True)
    truth = cell.truth()
    assert truth["tilts_deg"]["stock_beaker"] < 3
    assert truth["spilled_ml"] == 0
    assert any("ml short" in problem for problem in truth["problems"]), "it must not have finished"


def test_a_correction_outlives_the_death_of_all_that_heard_it(cell):
    cell.start_sim(fault="grasp_target_misalignment")
    sent = cell.wait(lambda: cell.last(Permit) and cell.last(Permit).correction_id)
    cell.send("executor", signal.SIGKILL)
    cell.restart("supervisor", signal.SIGKILL)
    journal = Journal(cell.folder / "journal", create=True)
    cell.start(Process("journal", {"state_dir": str(cell.folder)}))
    cell.wait(lambda: journal.one("SELECT count(*) FROM notes WHERE key = ?", sent))
    [corrected] = history.select(journal, "response = 'correct'")
    assert corrected.incident.type == "grasp_target_misalignment"


def test_no_restart_clears_a_stop(cell):
    cell.start_sim(autostart="false")
    cell.wait_for(GateState, motion="running")
    cell.call(srv.RequestStop, "supervisor/request_stop", reason="smoke")
    stop_id = cell.wait_for(GateState, motion="stopped").stop.stop_id

    # Each must remember by itself, so each comes back while the other is down.
    cell.send("supervisor", signal.SIGTERM)
    cell.restart("executor")
    assert cell.wait_for(GateState).stop.stop_id == stop_id
    cell.send("executor", signal.SIGKILL)
    cell.restart("supervisor")
    assert (cell.wait_for(Stop).stop_id, cell.last(Stop).stage) == (stop_id, "latched")

    cell.restart("executor")
    cell.wait(lambda: len(cell.heard[GateState]) > 15)
    assert {state.motion for state in cell.heard[GateState]} == {"stopped"}
    assert "smoke" in cell.call(srv.StartProtocol, "executor/start").reason
    cell.release()
    cell.wait_for(GateState, motion="running")
