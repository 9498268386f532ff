import pytest
from builders import at

from labrobfail_supervisor.execution.controller_clock import ControllerClock

MS = 10**6


def stamp_after(offsets_ms):
    """Joint states every 20 ms, the last at 10 s, with stamps that far ahead of our own clock."""
    clock = ControllerClock()
    for number, offset_ms in enumerate(offsets_ms, 1 - len(offsets_ms)):
        now = at(10 + 0.02 * number)
        clock.add(now.stamp_ns + offset_ms * MS, now.monotonic_s)
    return clock.stamp_ns(at(10.01))


@pytest.mark.parametrize(
    ("offsets_ms", "ahead_ms"),
    [([-3, -1, -90], -1), ([30, 28], 30), ([3_600_000] + [-1] * 11, -1)],
    ids=["delayed", "skewed", "after a jump"],
)
def test_the_stamp_is_the_controllers_time(offsets_ms, ahead_ms):
    assert stamp_after(offsets_ms) == at(10.01).stamp_ns + ahead_ms * MS


@pytest.mark.parametrize("offsets_ms", [[], [60], [-60], [-1, 3_600_000], [-(17 * 10**11)]])
def test_a_clock_that_disagrees_with_ours_gives_no_stamp(offsets_ms):
    assert stamp_after(offsets_ms) == 0


def starved(late_s):
    """Joint states every 20 ms until 10 s, with a piece after each. The next is that late."""
    clock = ControllerClock()
    for number in range(-20, round(late_s / 0.02) + 1):
        now = at(10 + 0.02 * number)
        if number <= 0:
            clock.add(now.stamp_ns, now.monotonic_s)
        clock.stamp_ns(now)
    clock.add(at(10.02).stamp_ns, 10.02 + late_s)
    return clock


def test_one_late_message_does_not_set_the_controllers_time_back():
    now = at(10.4)
    assert starved(0.3).stamp_ns(now) == now.stamp_ns


def test_one_long_gap_is_not_taken_for_the_controllers_period():
    assert starved(0.3).overdue_s(10.32 + 0.12) == pytest.approx(0.1)
