"""xArm's driver, Franka's hand, move_group and MoveIt Servo."""

from action_msgs.srv import CancelGoal
from std_msgs.msg import String
from std_srvs.srv import SetBool, Trigger
from xarm_msgs.msg import RobotMsg
from xarm_msgs.srv import SetInt16

from drivers.ros2_control import Arm, serve


class XArm(Arm):
    """In a state above 2 the driver skips its writes, and leaves the controller to play on."""

    def __init__(self, node):
        super().__init__(node, ["xarm6_traj_controller"], joint_states="xarm/joint_states")
        self.state, self.mode, self.error = 2, 1, 0
        serve(node, SetInt16, "xarm/set_state", lambda request: self.set_state(request.data))
        reports = node.create_publisher(RobotMsg, "xarm/robot_states", 10)
        node.create_timer(
            0.2, lambda: reports.publish(RobotMsg(state=self.state, mode=self.mode, err=self.error))
        )

    def set_state(self, state):
        if state or not self.error:
            self.state = state or 2
            self.hardware.obeying = self.state <= 2


class FrankaHand(Arm):
    """A goal is a move. The hand's stop ends a grasp's force, as does the cancel of a grasp."""

    def __init__(self, node):
        super().__init__(node, ["hand"])
        self.gripping = True
        serve(node, Trigger, "franka_gripper/stop", self._drop)
        for action in ("move", "homing", "grasp", "gripper_action"):
            cancel = self._halt if action in ("move", "homing") else self._drop
            serve(node, CancelGoal, f"franka_gripper/{action}/_action/cancel_goal", cancel)

    def _halt(self, request):
        self.controller.cancel()

    def _drop(self, request):
        self.gripping = False
        self.controller.cancel()


class MoveGroup(Arm):
    def __init__(self, node):
        super().__init__(node)
        node.create_subscription(String, "trajectory_execution_event", self._on_event, 10)

    def _on_event(self, event):
        if event.data == "stop":
            self.controller.cancel()


class Servo(Arm):
    """A goal is a joystick that is held over."""

    def __init__(self, node):
        super().__init__(node)
        self.paused = self._pushed = False
        serve(node, SetBool, "servo_node/pause_servo", lambda request: self.pause(request.data))

    def send_goal(self):
        self._pushed, self.streaming = True, not self.paused

    def pause(self, paused):
        unchanged, self.paused = paused == self.paused, paused
        self.streaming = self._pushed and not paused
        return {"message": "Requested pause state is already active." if unchanged else "Servoing"}
