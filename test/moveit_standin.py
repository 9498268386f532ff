"""The part of `moveit.planning` that the example uses, as the source of MoveIt 2.12 has it.

The signatures are those of the bindings in `moveit_py/src/moveit`. As in
`trajectory_execution_manager.cpp`, `execute` blocks, refuses a trajectory that does not begin where
the arm is, and ignores a stop that comes before it has begun.
"""

import time
from contextlib import nullcontext
from dataclasses import dataclass
from threading import Event
from types import SimpleNamespace

import numpy as np
from geometry_msgs.msg import Point, Pose, Quaternion
from scipy.spatial.transform import Rotation

STRIDES, STRIDE_S = 20, 0.01


@dataclass
class ExecutionStatus:
    status: str

    def __bool__(self):
        return self.status == "SUCCEEDED"


class PlanRequestParameters:
    __slots__ = (
        *("planner_id", "planning_pipeline", "planning_attempts", "planning_time"),
        *("max_velocity_scaling_factor", "max_acceleration_scaling_factor"),
    )

    def __init__(self, moveit, namespace, /):
        self.planner_id = self.planning_pipeline = ""


class PlanningComponent:
    def __init__(self, hand):
        self._hand, self._goal = hand, None

    def set_start_state_to_current_state(self):
        pass

    def set_goal_state(self, configuration_name=None, pose_stamped_msg=None, pose_link=None):
        if bool(pose_stamped_msg) != bool(pose_link):
            raise ValueError("Must specify both message and corresponding link")
        self._goal = configuration_name or pose_stamped_msg

    def plan(self, single_plan_parameters):
        asked = single_plan_parameters.planning_pipeline, single_plan_parameters.planner_id
        assert isinstance(self._goal, str) or asked == ("pilz_industrial_motion_planner", "LIN")
        return SimpleNamespace(trajectory=(self._hand.tip_m.copy(), self._goal))


class MoveIt:
    """Moves `hand`. `on_stride` is called during each move, and `statuses` say how they ended."""

    def __init__(self, hand):
        self.statuses, self.on_stride = [], lambda: None
        self._hand, self._stopped = hand, Event()
        self.module = SimpleNamespace(
            MoveItPy=lambda node_name: self, PlanRequestParameters=PlanRequestParameters
        )

    def get_planning_component(self, planning_component_name):
        return PlanningComponent(self._hand)

    def get_planning_scene_monitor(self):
        return SimpleNamespace(read_only=lambda: nullcontext(self._scene()))

    def get_trajectory_execution_manager(self):
        return SimpleNamespace(stop_execution=self._stopped.set)

    def execute(self, robot_trajectory, controllers):
        self.statuses.append(self._follow(*robot_trajectory))
        return ExecutionStatus(self.statuses[-1])

    def shutdown(self):
        pass

    def jam(self):
        """Keep the move that is under way from ending before it is stopped."""
        self._stopped.wait(10)

    def _follow(self, start_m, goal):
        hand = self._hand
        if isinstance(goal, str):
            {"open": hand.open, "close": hand.close}[goal]()
            time.sleep(STRIDES * STRIDE_S)
            return "SUCCEEDED"
        if not np.allclose(start_m, hand.tip_m):
            return "ABORTED"
        assert goal.header.frame_id == "world"
        self._stopped.clear()
        at, turn = goal.pose.position, goal.pose.orientation
        for left in range(STRIDES, 0, -1):
            self.on_stride()
            time.sleep(STRIDE_S)
            if self._stopped.is_set():
                return "PREEMPTED"
            hand.stride(
                (at.x, at.y, at.z), Rotation.from_quat([turn.x, turn.y, turn.z, turn.w]), left
            )
        return "SUCCEEDED"

    def _scene(self):
        pose = Pose(
            position=Point(**dict(zip("xyz", self._hand.tip_m.tolist(), strict=True))),
            orientation=Quaternion(
                **dict(zip("xyzw", self._hand.turn.as_quat().tolist(), strict=True))
            ),
        )
        joints = {"panda_finger_joint1": self._hand.finger_m}
        state = SimpleNamespace(get_pose=lambda link_name: pose, joint_positions=joints)
        return SimpleNamespace(planning_frame="world", current_state=state)
