"""Which patches of a fixed view are taken to be hidden by the arm."""

import numpy as np
import pytest

from labrobfail_supervisor.detectors.taught.task import ARM_LIKENESS, Template


@pytest.mark.parametrize(("fringe", "unhidden"), [(0.05, 1.0), (0.3, 1.0), (3.0, 0.0)])
def test_a_small_thing_is_not_taken_for_the_arm_because_of_its_faint_fringe(fringe, unhidden):
    moving = np.zeros((1, 8, 8), np.float32)
    template = Template(None, None, moving, None, None, arm=np.ones(1, np.float32))
    likeness = np.full((8, 8, 1), -1, np.float32)
    likeness[4:6, 3], likeness[4:6, 4] = 4.0, fringe
    changed = (likeness + 1) * ARM_LIKENESS
    assert template.unhidden(changed, np.zeros_like(changed))[4, 3] == unhidden
