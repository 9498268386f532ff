"""The guard and the presets, against stand-ins for the drivers."""

import signal
import time
from itertools import groupby

import pytest
import rclpy
from builders import json_lines
from cell import camera, supervisor
from drivers import STAND_INS, Arm
from drivers.ros2_control import serve, serve_parameters
from drivers.ur import BOTH
from sensor_msgs.msg import JointState
from std_srvs.srv import SetBool

from labrobfail_supervisor import srv
from labrobfail_supervisor.core.signals import GateState, Source, Stop
from labrobfail_supervisor.gating.calls import Device
from labrobfail_supervisor.gating.interlock import Demand
from labrobfail_supervisor.gating.presets import preset_files, with_presets
from labrobfail_supervisor.ros.bringup import Process
from labrobfail_supervisor.ros.devices import Devices
from labrobfail_supervisor.ros.stop_calls import DeviceStops
from labrobfail_supervisor.sim.scenario import scenario_path

CONFIG = """
mode: enforce
devices:
  arm: {preset: joint_trajectory_controller}
  heater:
    hold: [{service: heater/enable, type: std_srvs/srv/SetBool, payload: {data: false}}]
    release: [{service: heater/enable, type: std_srvs/srv/SetBool, payload: {data: true}}]
"""


@pytest.mark.parametrize("preset", preset_files())
def test_each_preset_holds_and_stops_its_driver(cell, preset):
    wanted = with_presets({"arm": Device(preset=preset)})
    arm, devices = STAND_INS[preset](cell.node), Devices(cell.node, wanted, {})

    def under(demand, condition):
        cell.wait(lambda: devices.update(demand, time.monotonic()) or condition())

    def ready():
        return devices.free and not (devices.errors() or devices.warnings())

    def after(seconds):
        due_s = time.monotonic() + seconds
        return lambda: time.monotonic() > due_s

    under(Demand.FREE, after(0.6))
    for demand in (Demand.HELD, Demand.STOPPED)[preset == "franka_gripper" :]:
        under(Demand.FREE, ready)
        arm.send_goal()
        under(Demand.FREE, lambda: arm.moving)
        under(demand, lambda: not arm.moving)
        if demand is Demand.STOPPED:
            # A program that tries again.
            arm.send_goal()
            under(demand, after(0.2))
            under(demand, lambda: not arm.moving)
        under(Demand.FREE, lambda: devices.free)
    assert not devices.errors()


def test_anothers_stop_call_that_is_heard_of_after_the_release_is_undone(cell):
    wanted = with_presets({"arm": Device(preset="joint_trajectory_controller")})
    arm, devices, others = Arm(cell.node), Devices(cell.node, wanted, {}), DeviceStops(cell.node)
    others.add_device("arm", wanted["arm"])
    others.stop(Stop(0, "s1", Source.SUPERVISOR, "gate_silent", ""), time.monotonic())
    cell.wait(lambda: others.poll(time.monotonic()) or not arm.active)
    devices.others_changes.note_stop(["s1"], time.monotonic())
    devices.update(Demand.FREE, time.monotonic())
    assert devices.free

    def freed():
        others.poll(time.monotonic())
        devices.update(Demand.FREE, time.monotonic())
        return arm.active and devices.free

    cell.wait(freed)


def test_the_doctor_sees_what_would_keep_a_hold_from_working(cell):
    Arm(cell.node, BOTH)
    serve_parameters(cell.node, "move_group", {})
    relay = rclpy.create_node("joint_state_publisher")
    relay.create_publisher(JointState, "joint_states", 1)
    (cell.folder / "guard.yaml").write_text("devices: {arm: {preset: joint_trajectory_pause}}")
    (cell.folder / "cell.yaml").write_text(
        "cameras: {front: {topic: image}}\ndetectors: {rules: {}}\ngate_config: guard.yaml\n"
        f"protocol: {scenario_path('pour')}"
    )
    camera(cell, "image")
    [report] = json_lines(cell.command("doctor", "--config=cell.yaml", "--listen-s=1", "--json"))
    relay.destroy_node()
    checks = {check["name"]: check for check in report["checks"]}
    for name, status, words in (
        ("devices.arm driver", "error", f"{BOTH[0]} commands the arm"),
        ("joint states on /joint_states", "error", "repeats old values"),
        ("MoveIt", "error", "will end a goal"),
        ("safe_stop", "warning", "tilted"),
    ):
        assert (checks[name]["status"], words in checks[name]["message"]) == (status, True)


def test_a_guarded_arm_from_start_up_to_the_guards_death(cell):
    arm, heater = Arm(cell.node), []
    serve(cell.node, SetBool, "heater/enable", lambda request: heater.append(request.data))
    (config := cell.folder / "devices.yaml").write_text(CONFIG)

    def goal_is_carried_out():
        angle = arm.angle
        arm.send_goal()
        cell.spin(0.8)
        return arm.moving and arm.angle > angle + 0.05

    def set_going():
        cell.wait_for(GateState, motion="running")
        cell.wait(goal_is_carried_out)

    cell.start(Process("guard", {"config": str(config), "state_dir": str(cell.folder)}))
    cell.wait(lambda: heater and cell.health.get("devices"))
    assert (goal_is_carried_out(), any(heater)) == (False, False)

    camera(cell, "image")
    cell.start(supervisor(cell, cameras="image", gate_config=str(config)))
    set_going()
    # On a busy machine a late permit may have brought a second hold, whose release does.
    motions = [motion for motion, _ in groupby(state.motion for state in cell.heard[GateState])]
    assert not any(heater) or motions.count("running") > 1, "start-up switches no heater on"
    # On a busy machine a permit can come late, and that hold would end the motion for good.
    urging = cell.node.create_timer(
        0.05, lambda: arm.controller.has_goal or not arm.active or arm.send_goal()
    )
    report = cell.command(
        "doctor", "--gate-config", config, "--listen-s=1", "--stop-drill", "--json"
    )
    urging.cancel()
    checks = {check["name"]: check for check in json_lines(report)[0]["checks"]}
    for name in ("gate", "devices.heater", "hold drill", "stop drill"):
        assert checks[name]["status"] == "ok", checks[name]
    assert cell.last(Stop).confirmed
    assert (goal_is_carried_out(), heater[-1]) == (False, False)

    cell.release()
    set_going()
    assert heater[-1]
    cell.send("guard", signal.SIGKILL)
    cell.wait_for(Stop, rule="gate_silent")
    cell.wait(lambda: not (arm.moving or heater[-1]))

    cell.restart("guard")
    cell.wait(lambda: any(len(stop.covers) > 1 for stop in cell.heard[Stop]))
    cell.release()
    set_going()
    arm.hardware.deaf = True
    assert cell.call(srv.RequestStop, "supervisor/request_stop").accepted
    cell.wait_for(Stop, rule="arm_still_moving")
    assert cell.send("guard", signal.SIGHUP) and cell.children["guard"].popen.wait(60) == 0
