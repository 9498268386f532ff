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
