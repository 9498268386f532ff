import pytest

from labrobfail_supervisor.core.signals import GateKind, GateState, Mode, Motion


def state(**extra):
    return GateState(0, Motion.RUNNING, Mode.ENFORCE, extra=extra)


@pytest.mark.parametrize("kind", GateKind)
def test_a_gates_kind_is_read_from_its_name(kind):
    assert state(gate=str(kind)).kind is kind


def test_a_gate_with_no_name_is_an_executor_and_another_makers_keeps_its_own():
    assert state().kind is GateKind.EXECUTOR
    assert (state(gate="plc").kind, state(gate="plc").knows_runs) == ("plc", True)


def test_a_guard_says_whether_it_has_a_safe_stop():
    assert state(gate="guard", safe_stop="upright").has_safe_stop
    assert not state(gate="guard").has_safe_stop
