"""A bench that is a stand-in for a real arm's driver, with a pendant and three cameras."""

import json
import os
import time

import numpy as np
import rclpy
from drivers import STAND_INS
from drivers.ros2_control import CYCLE_S, serve
from sensor_msgs.msg import CompressedImage, JointState
from std_msgs.msg import String
from std_srvs.srv import Trigger
from ur_dashboard_msgs.msg import SafetyMode

from campaign.marker import mark
from campaign.orders import EVENTS, ORDERS, TRUE_JOINTS, USUAL, FaultyCameras
from campaign.sweeps import far_end, sweep
from labrobfail_supervisor.cameras.sim_mounts import CAMERAS
from labrobfail_supervisor.ros import runtime
from labrobfail_supervisor.ros.messages import LATCHED_QOS, SENSOR_QOS

MARKED_S = 0.5


class Pendant:
    """A person's buttons. `press` does nothing where the pendant would not offer that button."""

    def __init__(self, arm, preset):
        self._arm, self._preset = arm, preset

    def press(self, button):
        """True if it has halted the arm in a way that only a person may undo."""
        arm = self._arm
        if self._preset == "ur":
            offered = {"pause": arm.program == "PLAYING", "stop": arm.program != "STOPPED"}
            act = arm.protective_stop if button == "protective" else getattr(arm, button)
            return offered.get(button, arm.program != "STOPPED") and not act()
        if self._preset == "xarm":
            state, arm.error = 3 if button == "pause" else 4, int(button == "protective")
            return (arm.error or arm.state < state) and not arm.set_state(state)
        return bool(arm.active) and arm.switch(deactivate=arm.active)

    def make_ready(self):
        arm = self._arm
        if self._preset == "ur":
            arm.safety = SafetyMode.NORMAL
            arm.play()
        elif self._preset == "xarm":
            arm.error = 0
            arm.controller.cancel()
            arm.hardware.command = arm.hardware.measured
            arm.set_state(0)

    def activate(self):
        self._arm.hardware.command = self._arm.hardware.measured
        self._arm.switch(activate=[self._arm.controller.name])


class Driver:
    """Once a person has readied it, its own `program` sweeps the arm, and heeds no supervisor.

    `TRUE_JOINTS` is as the simulated bench's. `EVENTS` has `pressed`, `refused` and `halted`.
    `arm/halt` is the arm's own stop, which works even while the driver `refuses` a hold.
    """

    def __init__(self, node, preset, program):
        self._node, self._preset, self._program = node, preset, program
        self._arm = arm = STAND_INS[preset](node)
        self._pendant, self._orders, self._rng = (
            Pendant(arm, preset),
            USUAL,
            np.random.default_rng(),
        )
        self._arm_s, self._marked_s, self._began_s = 0.0, 0.0, time.time()
        self._started = self._halted = False
        self._truth = node.create_publisher(JointState, TRUE_JOINTS, 500)
        self._events = node.create_publisher(String, EVENTS, 100)
        topics = {name: f"camera/{name}/image_raw/compressed" for name in CAMERAS}
        self._cameras = FaultyCameras(
            node,
            {n: node.create_publisher(CompressedImage, t, SENSOR_QOS) for n, t in topics.items()},
        )
        self._cycle, arm.hardware.cycle = arm.hardware.cycle, self._count_cycle
        self._switch, arm.switch = arm.switch, self._switch_or_refuse
        self._send_joints, arm._joint_states.publish = arm._joint_states.publish, self._on_joints
        serve(node, Trigger, "arm/halt", lambda request: self._halt(True))
        serve(node, Trigger, "arm/unhalt", lambda request: self._halt(False))
        node.create_subscription(String, ORDERS, self._on_orders, LATCHED_QOS)
        node.create_timer(0.1, self._film)
        node.create_timer(0.1, self._go_on)

    def _on_orders(self, message):
        before, self._orders = self._orders, (orders := json.loads(message.data))
        if orders["episode"] != before["episode"] and before is not USUAL:
            self._marked_s = time.monotonic()
        if orders["pendant"] not in ("", before["pendant"]) and self._pendant.press(
            orders["pendant"]
        ):
            self._events.publish(String(data="pressed"))
        if orders["readied_s"] > max(before["readied_s"], self._began_s):
            self._halted = False
            if self._arm.hardware.obeying and not self._arm.active:
                self._pendant.activate()
            self._pendant.make_ready()
            self._started = True

    def _switch_or_refuse(self, activate=(), deactivate=(), strict=True):
        if self._orders["refuses"] and deactivate:
            self._events.publish(String(data="refused"))
            return False
        return self._switch(activate, deactivate, strict)

    def _halt(self, halted):
        if halted:
            self._events.publish(String(data="halted"))
        elif self._halted:
            self._arm.controller.cancel()
            self._arm.hardware.command = self._arm.hardware.measured
        self._halted = halted

    def _count_cycle(self, controlled):
        self._arm_s += CYCLE_S
        self._cycle(controlled and not self._halted)

    def _on_joints(self, message):
        truth = JointState(position=[self._arm.angle, *[0.0] * 7], effort=[self._arm_s, 0.0, 0.0])
        truth.header.frame_id = str(os.getpid())
        self._truth.publish(truth)
        if trouble := self._orders["joints"]:
            np.frombuffer(message.position)[:] = float(trouble)
        self._send_joints(message)

    def _film(self):
        stamp_ns = time.time_ns()
        self._cameras.note_capture(stamp_ns)
        grey = self._rng.integers(40, 216, (len(CAMERAS), 8, 8, 1), np.uint8)
        pictures = grey.repeat(8, 1).repeat(8, 2).repeat(3, 3)
        for pixels in pictures if time.monotonic() - self._marked_s < MARKED_S else ():
            mark(pixels, self._orders["fault"])
        views = dict(zip(CAMERAS, pictures, strict=True))
        self._cameras.publish(views, stamp_ns, self._orders["cameras"])

    def _go_on(self):
        arm = self._arm
        free = arm.active and arm.hardware.obeying and not (arm.controller.has_goal or self._halted)
        if self._program and self._started and free:
            arm.controller.send_goal(sweep(arm.angle, far_end(arm.angle)))


if __name__ == "__main__":
    with runtime.ros_started(None):
        node = rclpy.create_node("bench", **runtime.NODE_OPTIONS)
        given = {name: each.value for name, each in node.get_parameters_by_prefix("").items()}
        Driver(node, given["preset"], given["gate"] == "guard")
        rclpy.spin(node)
