"""A policy is corrected for a miss of its goal, and for nothing else."""

import numpy as np
import pytest

from labrobfail_supervisor.execution.aim import Aim, finding_of
from labrobfail_supervisor.execution.world_model import WorldModel
from labrobfail_supervisor.sim.scenario import load_scenario

PICK, POUR, PLACE = range(3)
AHEAD = (0.0, 1.0)


def judged(index, stage, point_m, forward=None, displaced_m=(0, 0)):
    protocol = load_scenario("pour")
    seen_m = {name: np.array(displaced_m) for name in protocol.labware}
    aim = Aim(stage=stage, point_m=point_m, forward=forward)
    return finding_of(aim, protocol.steps[index], WorldModel(protocol), seen_m)


@pytest.mark.parametrize(
    "case",
    [
        (PICK, "acting", (0.508, -0.14), AHEAD),
        (PICK, "near", (0.54, -0.22), AHEAD),
        (PICK, "near", (0.535, -0.22), AHEAD, (0.04, 0)),
        (PICK, "touching", (0.54, -0.19), AHEAD, (0.04, 0)),
        (POUR, "acting", (0.57, 0.01)),
        (PLACE, "acting", (0.48, 0.17), None, (0.04, 0)),
    ],
    ids=["deep", "swerving", "has seen it move", "nothing there", "off centre", "moved mat"],
)
def test_what_would_succeed_is_no_miss(case):
    assert judged(*case) is None


@pytest.mark.parametrize(
    ("case", "shift_m"),
    [
        ((PICK, "acting", (0.5, -0.18), AHEAD), (0, 0.02)),
        ((PICK, "touching", (0.53, -0.19), AHEAD), (-0.03, 0)),
        ((PICK, "near", (0.5, -0.22), AHEAD, (0.04, 0.01)), (0.04, 0.01)),
        ((POUR, "acting", (0.55, 0.0), None, (0, 0.04)), (0, 0.04)),
        ((PLACE, "acting", (0.46, 0.18)), (-0.02, -0.01)),
    ],
)
def test_a_miss_is_shifted_to_the_goal(case, shift_m):
    assert judged(*case).remedy.translation_m == pytest.approx((*shift_m, 0))


def test_a_policy_at_other_labware_is_not_steered():
    finding = judged(PICK, "acting", (0.55, 0.0), AHEAD)
    assert (finding.reason, finding.remedy) == (
        "the hand goes to mixing_beaker, not stock_beaker",
        None,
    )
