"""Joint states that are absurd, or that show the arm somewhere else."""

import math
from dataclasses import replace

import numpy as np
import pytest
from rig import Rig

from labrobfail_supervisor.core.signals import Joints, Permit
from labrobfail_supervisor.execution.stream import Trajectory
from labrobfail_supervisor.sim.bench import Bench


def misreport(rig, position):
    honest = rig.episode.wire

    def wire(message):
        if isinstance(message, Joints):
            message = replace(message, positions={**message.positions, "panda_joint2": position})
        return honest(message)

    rig.episode.wire = wire
    return honest


@pytest.mark.parametrize(
    ("position", "rule"), [(math.nan, None), (1e308, None), (1.2, "arm_displaced")]
)
def test_the_arm_is_never_sent_to_an_untrue_reading(position, rule):
    rig = Rig().start().at("pick_acid", "approach", then_s=0.3)
    before, honest = rig.joints, misreport(rig, position)
    rig.run(1.0)
    assert rig.stands_still()
    assert abs(rig.joints[1] - before[1]) < 0.3 < abs(1.2 - before[1])
    assert (rig.stop and rig.stop.rule) == rule
    rig.episode.wire = honest
    rig.run(0.3)
    if rule:
        rig.release()
    assert rig.finish().truth.problems == []


@pytest.mark.parametrize("held", [True, False])
def test_a_small_error_in_a_reading_moves_nothing_either(held):
    rig = Rig().start().at("pick_acid", "approach", then_s=0.6)
    rig.lost = (Permit,) * held
    rig.run(1.0 * held)
    sent = len(rig.sent(Trajectory))
    misreport(rig, rig.joints[1] + 0.14)
    rig.run(1.0)
    assert (rig.stop.rule, len(rig.sent(Trajectory))) == ("arm_displaced", sent)


def test_an_arm_that_was_moved_during_a_hold_does_not_leap_back():
    rig = Rig().start().at("pick_acid", "inspect")
    rig.lost = (Permit,)
    rig.run(0.6)
    rig.bench = rig.episode.bench = Bench(rig.bench.protocol, 0)
    rig.lost, sent = (), len(rig.sent(Trajectory))
    at_home = rig.joints
    rig.run(1.0)
    assert (rig.stop.rule, len(rig.sent(Trajectory))) == ("arm_displaced", sent)
    assert np.abs(rig.joints - at_home).max() < 0.01


def test_a_pose_that_was_passed_long_ago_is_no_excuse():
    rig = Rig().start().at("pick_acid", "approach", then_s=0.36)
    rig.lost = (Permit,)
    rig.run(1.0)
    rig.bench = rig.episode.bench = Bench(rig.bench.protocol, 0)
    rig.run(0.1)
    assert rig.stop.freeze
