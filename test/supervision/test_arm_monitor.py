import pytest

from labrobfail_supervisor.core.signals import GateState, Joints, Mode, Motion
from labrobfail_supervisor.supervision.arm_monitor import ArmMonitor

GUARD = {"gate": "guard"}


def silence_until_noticed_s(extra, permitted, moving, stalled=lambda at_s: False):
    """The gate last speaks at 1 s."""
    monitor = ArmMonitor(1.0, "", Mode.ENFORCE)
    monitor.permitted = permitted
    for at_s in (tick / 50 for tick in range(200) if not stalled(tick / 50)):
        monitor.standstill.add(Joints(0, {"joint": at_s * moving}), at_s)
        if at_s <= 1:
            monitor.on_gate_state(GateState(0, Motion.RUNNING, Mode.ENFORCE, extra=extra), at_s)
        if monitor.gate_fell_silent(at_s):
            return at_s - 1
    return None


@pytest.mark.parametrize(
    ("extra", "permitted", "moving", "expected_s"),
    [
        (GUARD, False, True, 0.3),
        ({"gate": "python"}, False, True, 0.3),
        (GUARD, True, True, 1.0),
        (GUARD, False, False, 1.0),
        (GUARD | {"safe_stop": "upright"}, False, True, 1.0),
        ({}, False, True, 1.0),
    ],
)
def test_a_silent_gate_has_less_time_while_the_arm_moves_without_a_permit(
    extra, permitted, moving, expected_s
):
    assert silence_until_noticed_s(extra, permitted, moving) == pytest.approx(expected_s, abs=0.03)


def test_a_supervisor_that_was_held_up_first_has_time_to_read_what_the_gate_said():
    silence_s = silence_until_noticed_s(GUARD, False, True, lambda at_s: 1 < at_s < 1.4)
    assert silence_s == pytest.approx(0.46, abs=0.01)
