from dataclasses import replace

import pytest
from builders import at

from labrobfail_supervisor.core.signals import (
    Mode,
    Motion,
    Permit,
    Resumption,
    Source,
    Stop,
    StopStage,
)
from labrobfail_supervisor.core.taxonomy import Severity
from labrobfail_supervisor.gating.gate import MotionGate
from labrobfail_supervisor.gating.latch import Latch

YES = Permit(0, True, sender="one")
STOP = Stop(0, "s1", Source.SUPERVISOR, "rule", "reason", covers=("s1",))


@pytest.fixture
def gate():
    return MotionGate("gate", Mode.ENFORCE, permit_timeout_s=0.25)


def motion(gate, seconds, permit=YES):
    if permit:
        gate.on_permit(permit, at(seconds))
    return gate.update(at(seconds), joints_fresh=True, max_hold_s=5.0).motion


def test_start_up_is_a_hold_that_never_latches_while_idle(gate):
    for seconds in (0, 1000):
        assert gate.update(at(seconds), True, None).motion is Motion.HOLDING
    assert motion(gate, 1000.1) is Motion.RUNNING


def test_a_permit_that_was_read_across_a_stall_does_not_count(gate):
    states = [motion(gate, seconds) for seconds in (0, 1, 1.02)]
    assert states == [Motion.RUNNING, Motion.HOLDING, Motion.RUNNING]


def test_a_permit_runs_out(gate):
    states = [motion(gate, 0), motion(gate, 0.24, None), motion(gate, 0.26, None)]
    assert states == [Motion.RUNNING, Motion.RUNNING, Motion.HOLDING]


def test_a_hold_past_its_deadline_latches(gate):
    assert [motion(gate, s, None) for s in (0, 4.9, 5.1)] == [Motion.HOLDING] * 2 + [Motion.STOPPED]
    assert motion(gate, 6) is Motion.STOPPED
    assert gate.stop.rule == "hold_timeout"


def test_two_supervisors_are_a_hold(gate):
    gate.on_permit(replace(YES, sender="two"), at(0))
    assert motion(gate, 0) is Motion.HOLDING


@pytest.mark.parametrize("stage", [StopStage.LATCHED, StopStage.ACKNOWLEDGED, StopStage.RESET])
def test_only_a_release_lifts_a_stop(gate, stage):
    gate.on_stop(replace(STOP, stage=stage))
    assert motion(gate, 0) is Motion.STOPPED
    assert gate.on_stop(replace(STOP, stage=StopStage.RELEASED))
    assert motion(gate, 0) is Motion.RUNNING


def test_a_release_must_name_the_gates_own_stop(gate):
    gate.trip(Source.ARM, "collision", "", at(0), freeze=True)
    gate.on_stop(STOP)
    assert not gate.on_stop(replace(STOP, stage=StopStage.RELEASED))
    assert (gate.stop.rule, gate.stop.freeze) == ("collision", True)


def test_a_late_copy_of_a_released_stop_does_not_latch_again(gate):
    for stop in (STOP, replace(STOP, stage=StopStage.RELEASED), STOP):
        gate.on_stop(stop)
    assert motion(gate, 0) is Motion.RUNNING


def test_shadow_mode_passes_motion_until_an_operator_stops_it():
    gate = MotionGate("gate", Mode.SHADOW, 0.25)
    gate.on_stop(STOP)
    assert motion(gate, 0, Permit(0, False)) is Motion.RUNNING
    gate.on_stop(replace(STOP, source=Source.OPERATOR))
    assert motion(gate, 0) is Motion.STOPPED


def test_a_permit_cannot_select_shadow_mode(gate):
    assert motion(gate, 0, Permit(0, False, mode=Mode.SHADOW)) is Motion.HOLDING


def lift(latch):
    latch.acknowledge("ann")
    latch.reset("ann", [])
    latch.release("ann", Resumption.CONTINUE)
    return latch.latest


@pytest.mark.parametrize("released_before", [False, True])
def test_a_crash_with_a_stored_stop_takes_one_new_release(gate, released_before):
    latch = Latch(STOP)
    gate.restore(replace(STOP, freeze=True), "it crashed", at(0))
    if released_before:
        gate.on_stop(lift(latch))
    assert (gate.stop.rule, gate.stop.freeze) == ("unclean_start", True)
    assert motion(gate, 0) is Motion.STOPPED
    latch.trip(gate.stop)
    assert gate.on_stop(lift(latch))
    assert motion(gate, 0.1) is Motion.RUNNING


def test_crash_after_crash_keeps_the_first_reason_and_does_not_grow():
    stored = STOP
    for number in range(3):
        gate = MotionGate(f"gate{number}", Mode.ENFORCE, 0.25)
        gate.restore(stored, "it crashed", at(0))
        stored = gate.stop
    assert stored.reason == "it crashed; before that, reason"
    assert STOP.stop_id in stored.covers


@pytest.mark.parametrize("source", [Source.ARM, Source.OPERATOR])
def test_a_crash_neither_softens_a_stored_stop_nor_takes_it_out_of_shadow_mode(gate, source):
    gate.restore(replace(STOP, source=source, severity=Severity.CATASTROPHIC), "it crashed", at(0))
    assert (gate.stop.rule, gate.stop.severity) == (STOP.rule, Severity.CATASTROPHIC)
    shadowing = MotionGate("next", Mode.SHADOW, 0.25)
    shadowing.restore(gate.stop, "", at(0))
    assert motion(shadowing, 0) is Motion.STOPPED


def test_a_clean_start_shows_the_stored_stop(gate):
    gate.restore(STOP, "", at(0))
    assert gate.stop == STOP
