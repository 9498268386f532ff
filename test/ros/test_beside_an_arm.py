"""doctor, record and the executor, beside drivers that are not the simulator's."""

import itertools
import time

import numpy as np
import pytest
from builders import json_lines, picture
from cell import camera
from drivers import Arm
from rclpy.action import ActionServer
from sensor_msgs.msg import CompressedImage, Image, JointState
from trajectory_msgs.msg import JointTrajectory
from ur5e import KNUCKLE, Ur5e, config_file
from vllm_standin import recorded, serve

from labrobfail_supervisor.cameras.frames import FrameSet
from labrobfail_supervisor.core.signals import Joints, StepEvent
from labrobfail_supervisor.recordings.fields import time_fields, time_ns
from labrobfail_supervisor.recordings.opening import open_run
from labrobfail_supervisor.ros.bringup import Process
from labrobfail_supervisor.ros.messages import fill, interface
from labrobfail_supervisor.sim.scenario import scenario_path


def test_the_doctor_names_each_fault_and_its_fix(cell):
    with serve(recorded("fine")) as ended:
        url = ended.url
    lossy, beats = camera(cell, "lossy/image"), itertools.count()

    def stamp():
        beat = next(beats)
        lossy["header"] = {"stamp": time_fields(10**9 + (beat + beat // 3) * 75 * 10**6)}

    cell.node.create_timer(0.1, stamp)
    cell.node.create_subscription(Image, "lossy/image", print, 1)
    camera(cell, "frozen/image")["data"] = picture(0).tobytes()
    camera(cell, "jpeg/image", CompressedImage)
    cameras = ", ".join(
        f"{n}: {{topic: {n}/image, transport: raw}}" for n in ("lossy", "frozen", "jpeg", "absent")
    )
    (cell.folder / "cell.yaml").write_text(
        f"""
        cameras: {{{cameras}}}
        detectors: {{taught: {{model: absent}}, vlm: {{url: "{url}"}}}}
        stop_calls: [{{service: brake, type: std_srvs/srv/Trigger}}]
        """
    )
    [report] = json_lines(cell.command("doctor", "--config=cell.yaml", "--listen-s=2", "--json"))
    checks = {check["name"]: check for check in report["checks"]}
    expected = {
        "camera lossy": "of frames dropped",
        "camera lossy clock": "off this node's",
        "camera lossy QoS": "reliable subscriber in test gets nothing",
        "camera frozen": "repeats one picture",
        "camera jpeg": "is sensor_msgs/msg/CompressedImage",
        "camera absent": "nothing publishes on /absent/image",
        "joint states": "none on /joint_states",
        "detector taught": "is not a model",
        "detector vlm": "127.0.0.1",
        "stop_calls[0]": "nothing takes brake",
        "supervisor": "not running",
    }
    for name, words in expected.items():
        assert (words in checks[name]["message"], bool(checks[name]["fix"])) == (True, True), (
            checks[name]
        )
    assert checks["camera lossy"]["values"]["dropped"] == pytest.approx(0.25, abs=0.12)
    assert not report["ok"]


def test_a_recording_opens_as_a_run(cell):
    camera(cell, "left/image_raw")
    camera(cell, "right/image_raw/compressed", CompressedImage)
    Arm(cell.node)
    assert cell.command("record", "--out=bag", "--camera=left-cam/image").returncode == 2
    [made] = json_lines(cell.command("record", "--out=bag", "--duration-s=1.5", "--json"))
    run = open_run(cell.folder / "bag")
    assert list(run.cameras) == ["left", "right"]
    assert sum(isinstance(each, Joints) for each in run) == made["messages"]["/joint_states"] > 0
    assert sum(len(each.frames) == 2 for each in run if isinstance(each, FrameSet)) >= 5


@pytest.mark.parametrize("action_type", ["", "GripperCommand", "ParallelGripperCommand"])
def test_the_executor_drives_a_ur5e_and_its_gripper(cell, action_type):
    arm, node, gripper = Ur5e(), cell.node, {"action": "", "joint_trajectory": "hand"}

    def follow(message):
        times_s = [time_ns(point.time_from_start) * 1e-9 for point in message.points]
        rows = [point.positions for point in message.points]
        arm.follow(message.joint_names, times_s, rows, time.monotonic())

    def grip(handle):
        arm.grip(np.ravel(handle.request.command.position)[0], time.monotonic())
        handle.succeed()
        return action.Result()

    def publish():
        readings = arm.read(time.monotonic())
        for names in (readings.keys() - {KNUCKLE}, [KNUCKLE]):
            states.publish(
                fill(JointState(), {"name": names, "position": map(readings.get, names)})
            )

    if action_type:
        action = interface(f"control_msgs/action/{action_type}")
        gripper = {"action": "hand", "action_type": action_type}
        ActionServer(node, action, "hand", grip)
    for topic in ("hand", "scaled_joint_trajectory_controller/joint_trajectory"):
        node.create_subscription(JointTrajectory, topic, follow, 1)
    states = node.create_publisher(JointState, "joint_states", 10)
    node.create_timer(0.02, publish)
    config = config_file(cell.folder, gripper, speed_m_s=0.6, joint_speed_rad_s=2.5)
    parameters = {
        "config": config,
        "protocol": scenario_path("pick_place"),
        "state_dir": cell.folder,
    }
    cell.start(
        Process("executor", {"autostart": "true", **{k: str(v) for k, v in parameters.items()}})
    )
    cell.wait_for(StepEvent, step_id="place_acid")
    assert arm.grips[0][:2] == pytest.approx([0.5, -0.13], abs=2e-3)
