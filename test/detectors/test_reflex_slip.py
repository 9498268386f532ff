from types import SimpleNamespace

import pytest

from labrobfail_supervisor.detectors.reflex.checks.grip import slipped, weight_of_slip


def moments(story, exact):
    """`H22` holds with the fingers at 22 mm, and `e0` is an empty hand, shut."""
    return [
        SimpleNamespace(gripping=w[0] == "H", finger_m=int(w[1:]) / 1000, held="b", exact=exact)
        for w in story.split()
    ]


@pytest.mark.parametrize(
    ("story", "exact", "onset"),
    [
        ("H22 H22 e0", True, 1),
        ("H22 H22 e0", False, 1),
        ("H22 H22 H22 e22 e22 e10", True, 2),
        ("H22 H22 e22 H22 e10", True, 3),
        ("H22 H22 e22 H22 e10", False, None),
        ("H22 H22 e22 e22", True, None),
        ("H22 H22 e30 e40 e10", True, None),
        ("H22 H22 e22 e19", False, None),
        ("e40 H22 e0", True, None),
        ("H22 H22 e0 H22", True, None),
        ("e22 e0", True, None),
    ],
)
def test_a_slip_is_found_though_the_joint_states_lag_and_a_release_is_none(story, exact, onset):
    recent = moments(story, exact)
    found = slipped(recent)
    assert found is None if onset is None else found.onset is recent[onset]


@pytest.mark.parametrize(
    ("exact", "finger_m", "chances", "weight"),
    [
        (True, 0.0, (0.9, 0.0), 3),
        (True, 0.0, (0.9, 0.9), 2),
        (True, 0.0, (0.0, 0.0), 2),
        (True, 0.0, (0.9, None), 2),
        (True, 0.012, (0.9, 0.0), 1),
        (False, 0.0, (0.9, 0.0), 1),
    ],
)
def test_one_frame_is_enough_only_if_joints_and_camera_agree(exact, finger_m, chances, weight):
    held, now = (SimpleNamespace(exact=exact, finger_m=finger_m, grip_chance=c) for c in chances)
    assert weight_of_slip(held, now) == weight
