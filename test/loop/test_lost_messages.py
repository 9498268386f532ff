"""What a frozen process makes DDS lose."""

import pytest
from rig import Rig

from labrobfail_supervisor.core.clock import Now
from labrobfail_supervisor.core.signals import Stop
from labrobfail_supervisor.execution.stream import Trajectory


@pytest.mark.parametrize("mode", ["enforce", "shadow"])
def test_a_stop_and_a_release_that_the_gate_missed_are_sent_again(mode):
    rig = Rig(mode=mode).start()
    for act, latched in (
        (lambda: rig.responder.request_stop("me", "smoke", False, rig.now), True),
        (rig.release, False),
    ):
        rig.lost = (Stop,)
        act()
        rig.run(0.1)
        assert bool(rig.executor.gate.stop) is not latched
        rig.lost = ()
        rig.run(0.14)
        assert bool(rig.executor.gate.stop) is latched
        rig.run(0.6)
        count = len(rig.sent(Stop))
        rig.run(0.5)
        assert len(rig.sent(Stop)) == count


@pytest.mark.parametrize("late", [False, True])
def test_an_executor_that_wakes_to_a_hold_sends_only_to_override_a_late_piece(late):
    rig = Rig().start().at("pick_acid", "approach", then_s=0.4)
    later = Now(rig.now.monotonic_s + 1, rig.now.stamp_ns + 10**9)
    rig.executor.note_sent(rig.now, (later if late else rig.now).monotonic_s)
    assert any(isinstance(each, Trajectory) for each in rig.executor.tick(later)) is late
    assert not rig.executor.moving


def test_an_arm_that_plays_on_while_the_executor_is_held_up_has_hit_nothing():
    rig = Rig(executor={"collision_error_rad": 0.03}).start().at("pick_acid", "approach", 0.3)
    tick = rig.executor.tick
    for _ in range(4):
        rig.executor.tick = lambda now: []
        rig.run(0.16)
        rig.executor.tick = tick
        rig.run(0.04)
    assert rig.executor.gate.stop is None
