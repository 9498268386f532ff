"""What a frozen process makes DDS lose."""

import numpy as np
import pytest
from rig import Rig

from labrobfail_supervisor.core.signals import Stop
from labrobfail_supervisor.execution.controller_clock import ControllerClock
from labrobfail_supervisor.execution.stream import Trajectory


@pytest.mark.parametrize("mode", ["enforce", "shadow"])
def test_a_stop_and_a_release_that_the_gate_missed_are_sent_again(mode):
    rig = Rig(mode=mode).start()
    for act, latched in (
        (lambda: rig.responder.stops.request("me", "smoke", False, rig.now), True),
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


@pytest.mark.parametrize("arrives_late", [False, True])
@pytest.mark.parametrize("stopped", [False, True])
@pytest.mark.parametrize("stamped", [False, True])
@pytest.mark.parametrize("missed_s", [0, 0.08])
def test_an_executor_that_froze_in_the_act_of_sending_does_not_twitch_the_arm(
    arrives_late, stopped, stamped, missed_s, monkeypatch
):
    """For `missed_s` before that, a controller that was held up took none of its pieces."""
    if not stamped:
        monkeypatch.setattr(ControllerClock, "_offset_ns", lambda *_: None)
    rig = Rig(gate_timeout_s=5).mid_carry()
    tick, decided, pieces = rig.executor.tick, [], []

    def freeze(now):
        outputs = [] if decided else tick(now)
        decided.append(now)
        pieces.extend(each for each in outputs if isinstance(each, Trajectory))
        return [] if arrives_late else outputs

    rig.executor.tick = lambda now: [each for each in tick(now) if not isinstance(each, Trajectory)]
    rig.run(missed_s)
    rig.executor.tick = freeze
    rig.run(1.5)
    if stopped:
        rig.responder.stops.request("me", "smoke", False, rig.now)
    else:
        rig.camera = None
    rig.run(1)
    overrides = rig.executor.note_sent(decided[0], rig.now.monotonic_s)
    assert bool(overrides) != stamped, "a crawl would outlast an executor that died now"
    for piece in pieces * arrives_late + overrides:
        # The bench's node refuses, as a controller does, what has ended by its stamp.
        if not 0 < piece.stamp_ns < rig.now.stamp_ns - piece.times_s[-1] * 1e9:
            rig.bench.command(piece)
    rig.executor.tick = tick
    assert rig.travel_rad(3) < 0.0005
    assert not rig.executor.moving
    if not missed_s:
        assert np.abs(rig.executor.commander.commanded[:7] - rig.joints).max() < 0.001


def test_an_arm_that_plays_on_while_the_executor_is_held_up_has_hit_nothing():
    rig = Rig(executor={"collision_error_rad": 0.03}).start().at("pick_acid", "approach", 0.3)
    tick = rig.executor.tick
    for _ in range(4):
        rig.executor.tick = lambda now: []
        rig.run(0.16)
        rig.executor.tick = tick
        rig.run(0.04)
    assert rig.executor.gate.stop is None
