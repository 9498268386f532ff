import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from labrobfail_supervisor.execution.kinematics import Kinematics, UnreachableError
from labrobfail_supervisor.execution.panda import HOME, tip_pose
from labrobfail_supervisor.execution.stream import HORIZON_S, JointPath, Stream

# Franka's modified Denavit-Hartenberg parameters: a, d, alpha in quarter turns.
PUBLISHED = [
    (0, 0.333, 0),
    (0, 0, -1),
    (0, 0.316, 1),
    (0.0825, 0, 1),
    (-0.0825, 0.384, -1),
    (0, 0, 1),
    (0.088, 0, 1),
    (0, 0.107 + 0.1034, 0),
]


@pytest.mark.parametrize("seed", range(3))
def test_the_arm_has_the_pandas_published_kinematics(seed):
    joints = HOME + np.random.default_rng(seed).uniform(-0.6, 0.6, 8)
    position_m, rotation = np.zeros(3), Rotation.identity()
    for (a, d, quarters), angle in zip(PUBLISHED, [*joints[:7], -np.pi / 4], strict=True):
        rotation = rotation * Rotation.from_euler("x", quarters * np.pi / 2)
        position_m = position_m + rotation.apply([a, 0, d])
        rotation = rotation * Rotation.from_euler("z", angle)
    pose = Kinematics().pose(joints)
    assert pose.position_m == pytest.approx(position_m, abs=1e-6)
    assert (pose.rotation * rotation.inv()).magnitude() < 1e-5
    assert tip_pose(joints).position_m == pytest.approx(position_m, abs=1e-6)
    assert (tip_pose(joints).rotation * rotation.inv()).magnitude() < 1e-5


def test_inverse_kinematics_reaches_what_it_can_and_names_what_it_cannot():
    kinematics = Kinematics()
    start = kinematics.pose(HOME)
    goal = start.moved([0.05, 0.3, -0.1], Rotation.from_euler("z", 0.4))
    reached = kinematics.pose(kinematics.follow(HOME, start.line_to(goal))[-1])
    assert reached.position_m == pytest.approx(goal.position_m, abs=3e-4)
    with pytest.raises(UnreachableError):
        kinematics.follow(HOME, start.line_to(start.moved([1.0, 0, 0])))


def test_a_stream_takes_up_where_the_arm_stopped_after_a_stall():
    stream = Stream(JointPath(np.array([HOME, HOME + 1])), [(2.0, 1.0)])
    for tick in range(50):
        piece = stream.advance(tick * 0.02)
    stream.advance(0.98 + 5 * HORIZON_S)
    assert stream.path.at(stream.progress) == pytest.approx(piece.positions[-1])
