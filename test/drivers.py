"""Stand-ins with the names, types and habits of real drivers, around one turning joint."""

import time
from contextlib import suppress

from action_msgs.srv import CancelGoal
from rclpy.action import ActionClient, ActionServer, CancelResponse, GoalResponse
from rclpy.callback_groups import ReentrantCallbackGroup
from rclpy.qos import DurabilityPolicy, QoSProfile
from rclpy.task import Future
from sensor_msgs.msg import JointState
from std_msgs.msg import String
from std_srvs.srv import SetBool, Trigger

from labrobfail_supervisor.ros.messages import MissingTypeError, interface

SPEED_RAD_S = 0.5


def installed(name):
    with suppress(MissingTypeError):
        return interface(name)


class Arm:
    """A goal turns it until something ends the goal. A `deaf` one answers and carries on."""

    def __init__(self, node):
        self.node, self.angle = node, 0.0
        self.goal = self.paused = self.deaf = False
        self._ticked_s, self._moving_s = time.monotonic(), 0.0
        self._states = node.create_publisher(JointState, "joint_states", 10)
        node.create_timer(0.02, self._tick)

    @property
    def moving(self):
        return self.deaf or (self.goal and not self.paused)

    def send_goal(self):
        self.goal = True

    def serve(self, kind, name, act):
        def answer(request, response):
            act(request)
            for flag in {"success", "ok"} & response.get_fields_and_field_types().keys():
                setattr(response, flag, True)
            return response

        if kind:
            self.node.create_service(kind, name, answer)

    def set(self, **state):
        return lambda request=None: vars(self).update(state)

    def _tick(self):
        last_s, self._ticked_s = self._ticked_s, time.monotonic()
        tick_s = min(self._ticked_s - last_s, 0.04)
        # A trajectory starts from rest.
        self._moving_s = self.moving * (self._moving_s + tick_s)
        self.angle += min(self._moving_s**2, SPEED_RAD_S) * tick_s
        self._states.publish(JointState(name=["joint"], position=[self.angle]))


class TrajectoryController(Arm):
    """Without control_msgs only the action's cancel service is there, and goals are local."""

    def __init__(self, node, name="joint_trajectory_controller"):
        super().__init__(node)
        self.name, self.active, self._handles = name, True, []
        action = f"{name}/follow_joint_trajectory"
        self._follow = installed("control_msgs/action/FollowJointTrajectory")
        if self._follow:
            self._client = ActionClient(node, self._follow, action)
            ActionServer(
                node,
                self._follow,
                action,
                self._execute,
                callback_group=ReentrantCallbackGroup(),
                goal_callback=lambda _: GoalResponse.ACCEPT if self.active else GoalResponse.REJECT,
                cancel_callback=lambda _: self.set(goal=False)() or CancelResponse.ACCEPT,
            )
        else:
            self.serve(CancelGoal, f"{action}/_action/cancel_goal", self.set(goal=False))
        switch = installed("controller_manager_msgs/srv/SwitchController")
        self.serve(switch, "controller_manager/switch_controller", self._switch)
        if scaling := installed("control_msgs/msg/SpeedScalingFactor"):
            kept = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
            node.create_subscription(scaling, f"{name}/speed_scaling_input", self._scale, kept)

    def send_goal(self):
        if self._follow:
            self._client.wait_for_server(5)
            self._client.send_goal_async(self._follow.Goal())
        else:
            self.goal = self.active

    async def _execute(self, handle):
        self.goal = True
        await Future()

    def _switch(self, request):
        if self.name in request.deactivate_controllers:
            self.active = self.goal = False
        self.active |= self.name in request.activate_controllers

    def _scale(self, message):
        self.paused = message.factor == 0


def ur(node):
    arm = TrajectoryController(node, "scaled_joint_trajectory_controller")
    arm.serve(Trigger, "dashboard_client/pause", arm.set(paused=True))
    arm.serve(Trigger, "dashboard_client/play", arm.set(paused=False))
    arm.serve(Trigger, "dashboard_client/stop", arm.set(goal=False, paused=True))
    return arm


def xarm(node):
    arm, kind = Arm(node), installed("xarm_msgs/srv/SetInt16")
    states = {0: {"paused": False}, 3: {"paused": True}, 4: {"paused": True, "goal": False}}
    arm.serve(kind, "xarm/set_state", lambda request: arm.set(**states[request.data])())
    return arm


def moveit(node):
    arm = Arm(node)

    def on_event(event):
        arm.goal &= event.data != "stop"

    node.create_subscription(String, "trajectory_execution_event", on_event, 10)
    return arm


def moveit_servo(node):
    arm = Arm(node)
    arm.serve(SetBool, "servo_node/pause_servo", lambda request: arm.set(paused=request.data)())
    return arm


def franka_gripper(node):
    hand = Arm(node)
    hand.serve(Trigger, "panda_gripper/stop", hand.set(goal=False))
    return hand


STAND_INS = {
    "franka": lambda node: TrajectoryController(node, "panda_arm_controller"),
    "franka_gripper": franka_gripper,
    "joint_trajectory_controller": TrajectoryController,
    "joint_trajectory_pause": TrajectoryController,
    "moveit": moveit,
    "moveit_servo": moveit_servo,
    "ur": ur,
    "xarm": xarm,
}
