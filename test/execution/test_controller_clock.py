from itertools import pairwise

import numpy as np
import pytest
from builders import at

from labrobfail_supervisor.core.clock import Now
from labrobfail_supervisor.core.signals import Joints
from labrobfail_supervisor.execution.arm_commander import ArmCommander
from labrobfail_supervisor.execution.config import ExecutorConfig
from labrobfail_supervisor.execution.controller_clock import ControllerClock
from labrobfail_supervisor.execution.panda import HOME, JOINT_NAMES
from labrobfail_supervisor.execution.stream import JointPath, Stream

MS = 10**6


def stamp_after(offsets_ms):
    """Joint states every 20 ms, the last at 10 s, with stamps that far ahead of our own clock."""
    clock = ControllerClock()
    for number, offset_ms in enumerate(offsets_ms, 1 - len(offsets_ms)):
        now = at(10 + 0.02 * number)
        clock.add(now.stamp_ns + offset_ms * MS, now.monotonic_s)
    return clock.next_piece(at(10.01)).stamp_ns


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
        clock.next_piece(now)
    clock.add(at(10.02).stamp_ns, 10.02 + late_s)
    return clock


def test_one_late_message_does_not_set_the_controllers_time_back():
    now = at(10.4)
    assert starved(0.3).next_piece(now).stamp_ns == now.stamp_ns


def test_one_long_gap_is_not_taken_for_the_controllers_period():
    assert starved(0.3).overdue_s(10.32 + 0.12) == pytest.approx(0.1)


@pytest.mark.parametrize(("waited_ms", "ahead_ms"), [(40, -1), (-3_600_000, -41), (3_600_000, -41)])
def test_time_in_the_queue_is_made_up_for_unless_our_own_clock_has_jumped(waited_ms, ahead_ms):
    clock, now = ControllerClock(), at(10)
    clock.add(now.stamp_ns - 41 * MS, now.monotonic_s, waited_ms * MS)
    assert clock.next_piece(now).stamp_ns == now.stamp_ns + ahead_ms * MS


@pytest.mark.parametrize(("ahead_ms", "trusted_s"), [(-100, 5.2), (3_600_000, 0)])
def test_clocks_that_have_parted_are_trusted_only_while_delay_can_explain_it(ahead_ms, trusted_s):
    clock, stamped = ControllerClock(), []
    for number in range(400):
        now = at(10 + 0.02 * number)
        clock.add(now.stamp_ns + ahead_ms * MS * bool(number), now.monotonic_s)
        stamped.append(bool(clock.next_piece(now).stamp_ns))
    assert 0.02 * sum(stamped) == pytest.approx(trusted_s, abs=0.05)


def pieces_with(joints_late_s, ros_late_s, speed_factor=None):
    """A piece every 20 ms at 1 rad/s. Joint states and the ROS clock are as late as listed."""
    commander = ArmCommander(ExecutorConfig(), JOINT_NAMES[:-1])
    stream, pieces = Stream(JointPath(np.array([HOME, HOME + 9])), [(9, 1)], eased=False), []
    for number, (joints_s, ros_s) in enumerate(zip(joints_late_s, ros_late_s, strict=True)):
        now_s = 10 + 0.02 * number
        now = Now(monotonic_s=now_s, stamp_ns=at(now_s - ros_s).stamp_ns)
        stamp_ns = at(now_s - joints_s).stamp_ns
        commander.on_joints(Joints(stamp_ns, dict(zip(JOINT_NAMES, HOME, strict=True))), now_s)
        if speed_factor is not None:
            commander.clock.on_state(stamp_ns, speed_factor, now)
        pieces += commander.advance(stream, now)
    return pieces


BUSY_S = [0.0] * 20 + [0.09] * 30 + [0.0] * 5 + [0.04] * 15 + [0.0] * 5


@pytest.mark.parametrize("ros_late_s", [BUSY_S, [0.0] * len(BUSY_S), BUSY_S[::-1]])
def test_each_piece_joins_the_last_however_late_the_joint_states_are_read(ros_late_s):
    for last, piece in pairwise(pieces_with(BUSY_S, ros_late_s)):
        assert piece.stamp_ns >= last.stamp_ns > 0
        after_s = (piece.stamp_ns - last.stamp_ns) / 1e9
        reached_rad = np.interp(after_s, last.times_s, last.positions[:, 0])
        assert piece.positions[0, 0] == pytest.approx(reached_rad, abs=1e-3)


def test_uneven_delays_do_not_add_up_to_motion_while_the_controller_is_paused():
    pieces = pieces_with(BUSY_S * 3, [0.0] * 3 * len(BUSY_S), speed_factor=0.0)
    assert pieces[-1].positions[0, 0] == pytest.approx(HOME[0], abs=1e-3)
