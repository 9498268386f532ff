"""The guard and the presets, against stand-ins for the drivers."""

import signal
import time

import pytest
from builders import json_lines
from cell import camera, supervisor
from drivers import STAND_INS, TrajectoryController, installed
from std_srvs.srv import SetBool

from labrobfail_supervisor import srv
from labrobfail_supervisor.core.calls import Device
from labrobfail_supervisor.core.interlock import Demand
from labrobfail_supervisor.core.signals import GateState, Stop
from labrobfail_supervisor.execution.presets import preset_files, with_presets
from labrobfail_supervisor.ros.bringup import Process
from labrobfail_supervisor.ros.calls import Devices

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
    for call in (*wanted["arm"].hold, *wanted["arm"].stop):
        if not (call.optional or installed(call.type)):
            pytest.skip(f"{call.type} is not installed")
    arm, devices = STAND_INS[preset](cell.node), Devices(cell.node, wanted)

    def under(demand, condition):
        cell.wait(lambda: devices.update(demand, time.monotonic()) or condition())

    for demand in (Demand.HELD, Demand.STOPPED)[not wanted["arm"].hold :]:
        arm.send_goal()
        under(Demand.FREE, lambda: arm.moving)
        under(demand, lambda: not arm.moving)
        if demand is Demand.STOPPED:
            # A program that puts its arm right by itself, and tries again.
            arm.paused, later_s = False, time.monotonic() + 0.2
            arm.send_goal()
            under(demand, lambda due_s=later_s: time.monotonic() > due_s and not arm.moving)
        under(Demand.FREE, lambda: devices.free)
    assert not devices.board.troubles()


def test_a_guarded_arm_from_start_up_to_the_guards_death(cell):
    arm, heater = TrajectoryController(cell.node), []
    arm.serve(SetBool, "heater/enable", lambda request: heater.append(request.data))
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
    assert not any(heater), "start-up switches no heater on"
    # On a busy machine a permit can come late, and that hold would end the motion for good.
    urging = cell.node.create_timer(
        0.05, lambda: arm.moving or cell.last(GateState).motion != "running" or arm.send_goal()
    )
    report = cell.command(
        "doctor", "--gate-config", config, "--listen-s=1", "--stop-drill", "--json"
    )
    urging.cancel()
    checks = {check["name"]: check for check in json_lines(report)[0]["checks"]}
    assert [checks[name]["status"] for name in ("gate", "devices.heater", "stop drill")] == [
        "ok"
    ] * 3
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
    arm.deaf = True
    assert cell.call(srv.RequestStop, "supervisor/request_stop").accepted
    cell.wait_for(Stop, rule="arm_still_moving")
    assert cell.send("guard", signal.SIGHUP) and cell.children["guard"].popen.wait(60) == 0
