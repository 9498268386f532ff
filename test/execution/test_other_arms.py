import numpy as np
import pytest
from builders import at
from ur5e import ARM, KNUCKLE, START, URDF, Ur5e, config_file, tip_m

from labrobfail_supervisor.core.errors import InputError
from labrobfail_supervisor.core.signals import Joints, StepEvent
from labrobfail_supervisor.execution.arm_commander import GripperGoal, GripperTrajectory
from labrobfail_supervisor.execution.config import ArmConfig, read_executor_config
from labrobfail_supervisor.execution.executor import TICK_S, Executor
from labrobfail_supervisor.execution.kinematics import Kinematics
from labrobfail_supervisor.execution.panda import HOME
from labrobfail_supervisor.execution.stream import Trajectory
from labrobfail_supervisor.sim.scenario import load_scenario


def drive(path, unpublished=""):
    executor, arm, sent = Executor("e", read_executor_config(path)), Ur5e(), []
    for tick in range(3000):
        now = at(tick * TICK_S)
        positions = {n: q for n, q in arm.read(now.monotonic_s).items() if n != unpublished}
        executor.receive(Joints(now.stamp_ns, positions), now)
        if tick == 20:
            executor.start(load_scenario("pick_place"), now)
        for output in executor.tick(now):
            sent.append(output)
            if isinstance(output, Trajectory):
                arm.follow(output.names, output.times_s, output.positions, now.monotonic_s)
            elif isinstance(output, GripperGoal):
                arm.grip(output.position, now.monotonic_s)
        if tick > 20 and executor.run is None:
            break
    return arm, sent


@pytest.mark.parametrize(
    ("gripper", "shapes"),
    [
        ({}, {(Trajectory, *ARM), (GripperGoal,)}),
        ({"action": ""}, {(Trajectory, *ARM, KNUCKLE)}),
        (
            {"action": "", "joint_trajectory": "hand"},
            {(Trajectory, *ARM), (GripperTrajectory, KNUCKLE)},
        ),
    ],
    ids=["action", "shared trajectory", "own trajectory"],
)
def test_a_ur5e_takes_the_beaker_to_its_mat(gripper, shapes, tmp_path):
    arm, sent = drive(config_file(tmp_path, gripper))
    assert [event.phase for event in sent if isinstance(event, StepEvent)][-1] == "finished"
    assert np.array(arm.grips)[:, :2] == pytest.approx(
        np.array([[0.5, -0.13], [0.5, 0.13]]), abs=2e-3
    )
    commands = [each for each in sent if isinstance(each, Trajectory | GripperGoal)]
    assert {(type(each), *getattr(each, "names", ())) for each in commands} == shapes


def test_what_the_arm_cannot_do_is_refused_before_it_moves(tmp_path):
    with pytest.raises(InputError, match=f"joint_states has not had {KNUCKLE}"):
        drive(config_file(tmp_path), unpublished=KNUCKLE)
    with pytest.raises(InputError, match=r"'acid_beaker' is 0\.044 m wide"):
        drive(config_file(tmp_path, {"widest_m": 0.05}))


def test_the_tip_is_where_the_makers_table_puts_it():
    kinematics = Kinematics(ArmConfig(model=URDF, tip="tool0", tip_offset_m=(0, 0, 0.15)))
    assert kinematics.joint_names == tuple(ARM)
    for angles in START + np.random.default_rng(0).uniform(-1, 1, (5, 6)):
        assert kinematics.pose(np.append(angles, 0)).position_m == pytest.approx(
            tip_m(angles), abs=1e-6
        )


def test_an_mjcf_takes_a_body_for_its_tip_and_the_drivers_names():
    renamed = {"panda_joint1": "fr3_joint1"}
    other = Kinematics(ArmConfig(tip="hand", tip_offset_m=(0, 0, 0.1034), joint_names=renamed))
    assert other.joint_names[:2] == ("fr3_joint1", "panda_joint2")
    assert other.pose(HOME).position_m == pytest.approx(Kinematics().pose(HOME).position_m)


@pytest.mark.parametrize(
    ("change", "arm", "message"),
    [
        (("", ""), {"tip": "tool"}, "did you mean 'tool0'"),
        (("", ""), {"tip": "base_link"}, "no joint lies between"),
        (("", ""), {"tip": "tool0", "joint_names": {"knee": "x"}}, "unknown joint 'knee'"),
        (("</robot>", ""), {}, "cannot be read as a URDF or an MJCF"),
        (('"forearm"/>\n', '"other"/>\n'), {}, "cannot be read as a URDF or an MJCF"),
        (("</robot>", '<x:include xmlns:x="http://ros.org/wiki/xacro"/></robot>'), {}, "expand it"),
    ],
)
def test_a_bad_model_is_named(change, arm, message, tmp_path):
    (tmp_path / "arm.urdf").write_text(URDF.read_text().replace(*change))
    with pytest.raises(InputError, match=message):
        Kinematics(ArmConfig(model=tmp_path / "arm.urdf", **arm))
