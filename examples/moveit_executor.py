# mypy: disable-error-code="import-not-found, import-untyped"
"""A pick and a place with MoveIt's `moveit_py`, behind the gate. It has not run on real MoveIt.

Start a supervisor. Then start this program from a launch file that gives it your MoveIt config,
with the argument `enforce`. docs/gates.md says what that config needs.
"""

import sys
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait
from pathlib import Path
from typing import Any

from geometry_msgs.msg import Point, PoseStamped, Quaternion
from moveit.planning import MoveItPy, PlanRequestParameters

from labrobfail_supervisor.gate import Aborted, Gate, Offset, Redo

Vector = tuple[float, float, float]
Pose = tuple[Vector, tuple[float, float, float, float]]

# Put your robot's names here. Corrections turn about TIP_LINK, which lies between the fingertips.
ARM_GROUP, HAND_GROUP = "panda_arm", "hand"
TIP_LINK, FINGER_JOINT = "panda_hand_tcp", "panda_finger_joint1"
EMPTY_BELOW_M = 0.002

TUBE_M, ABOVE_TUBE_M = (0.4, -0.1, 0.1), (0.4, -0.1, 0.2)
RACK_M, ABOVE_RACK_M = (0.4, 0.1, 0.1), (0.4, 0.1, 0.2)
DOWN = (1.0, 0.0, 0.0, 0.0)
SPEED, CORRECTION_SPEED = 0.2, 0.05  # As shares of the limits in MoveIt's config.
PLANNING_S, POLL_S = 0.2, 0.01


class Robot:
    """MoveIt's arm and hand, which move only while `gate` allows it."""

    def __init__(self, mode: str) -> None:
        self._moveit = MoveItPy(node_name="moveit_py")
        self._arm = self._moveit.get_planning_component(ARM_GROUP)
        self._hand = self._moveit.get_planning_component(HAND_GROUP)
        self._scene = self._moveit.get_planning_scene_monitor()
        self.closed = False
        self.gate = Gate(
            mode=mode,
            protocol=Path(__file__).with_name("moveit_protocol.yaml"),
            move_tool=self.move_tool,
            tool_orientation=lambda: self.pose()[1],  # Optional.
            gripper_loaded=self.loaded,  # Optional.
        )

    def move_tool(self, translation_m: Vector, rotation_rad: Vector) -> None:
        """Make a correction. The goal is fixed first, so a hold on the way does not add to it."""
        goal = Offset(translation_m, rotation_rad).apply(*self.pose())
        self._reach(lambda: goal, CORRECTION_SPEED)

    def move_to(self, position_m: Vector) -> None:
        """Move to one of the step's targets, wherever the corrections have put it."""
        self._reach(lambda: self.gate.offset.apply(position_m, DOWN), SPEED)

    def grip(self, state: str) -> None:
        """Go to the hand's state `open` or `close`. A stroke is never cancelled."""
        self._hand.set_goal_state(configuration_name=state)
        trajectory = self._plan(self._hand, "ompl", "", 1.0)
        self.gate.wait()
        self.closed = state == "close"
        if not (result := self._moveit.execute(trajectory, controllers=[])):
            raise RuntimeError(f"the gripper did not {state}: {result.status}")

    def pose(self) -> Pose:
        with self._scene.read_only() as scene:
            pose = scene.current_state.get_pose(TIP_LINK)
        at, turn = pose.position, pose.orientation
        return (at.x, at.y, at.z), (turn.x, turn.y, turn.z, turn.w)

    def loaded(self) -> bool:
        with self._scene.read_only() as scene:
            finger_m: float = scene.current_state.joint_positions[FINGER_JOINT]
        return self.closed and finger_m > EMPTY_BELOW_M

    def close(self) -> None:
        self._moveit.shutdown()

    def _reach(self, goal: Callable[[], Pose], speed: float) -> None:
        while True:
            self.gate.wait()  # It may make a correction, so the goal is read afterwards.
            aim = goal()
            self._arm.set_goal_state(pose_stamped_msg=self._stamped(aim), pose_link=TIP_LINK)
            trajectory = self._plan(self._arm, "pilz_industrial_motion_planner", "LIN", speed)
            self.gate.wait()  # The gate has heard nothing while MoveIt planned.
            if goal() == aim and self._execute(trajectory):
                return

    def _stamped(self, pose: Pose) -> Any:
        message = PoseStamped()
        with self._scene.read_only() as scene:
            message.header.frame_id = scene.planning_frame
        message.pose.position = Point(**dict(zip("xyz", pose[0], strict=True)))
        message.pose.orientation = Quaternion(**dict(zip("xyzw", pose[1], strict=True)))
        return message

    def _plan(self, group: Any, pipeline: str, planner: str, speed: float) -> Any:
        request = PlanRequestParameters(self._moveit, "")
        request.planning_pipeline, request.planner_id = pipeline, planner
        # `plan` keeps the interpreter lock, so a long search would silence the gate.
        request.planning_time, request.planning_attempts = PLANNING_S, 1
        request.max_velocity_scaling_factor = request.max_acceleration_scaling_factor = speed
        group.set_start_state_to_current_state()
        if not (plan := group.plan(single_plan_parameters=request)):
            raise RuntimeError(f"MoveIt found no path: error {plan.error_code.val}")
        return plan.trajectory

    def _execute(self, trajectory: Any) -> bool:
        """Run a trajectory to its end and return True, or stop it when the gate closes."""
        manager, held = self._moveit.get_trajectory_execution_manager(), False
        with ThreadPoolExecutor(1) as pool:
            running = pool.submit(self._moveit.execute, trajectory, controllers=[])
            try:
                while not held and not running.done():
                    wait([running], POLL_S)
                    held = not self.gate.allowed
            finally:
                # Also on Ctrl-C. It is repeated, as MoveIt ignores a stop before it has begun.
                while not running.done():
                    manager.stop_execution()
                    wait([running], POLL_S)
        if not (result := running.result()) and not held:
            raise RuntimeError(f"MoveIt did not finish the move: {result.status}")
        return bool(result)


def pick(robot: Robot) -> None:
    gate = robot.gate
    if robot.loaded():  # After an operator's redo, the tube is set down before the fingers open.
        gate.step("pick_tube", holding="tube")
        robot.move_to(TUBE_M)
    gate.step("pick_tube")
    robot.grip("open")
    robot.move_to(ABOVE_TUBE_M)
    gate.inspect(allow_blind=True)
    robot.move_to(TUBE_M)
    robot.grip("close")
    gate.step("pick_tube", holding="tube")
    robot.move_to(ABOVE_TUBE_M)
    gate.inspect(allow_blind=True)  # A missed grasp can be redone only while this is the step.


def place(robot: Robot) -> None:
    gate = robot.gate
    if robot.closed:  # After an operator's redo, the tube may be in the rack already.
        gate.step("place_tube", holding="tube")
        robot.move_to(ABOVE_RACK_M)
        gate.inspect(allow_blind=True)
        robot.move_to(RACK_M)
        gate.step("place_tube")
        robot.grip("open")
    robot.move_to(ABOVE_RACK_M)


STEPS = {"pick_tube": pick, "place_tube": place}


def main(mode: str) -> None:
    robot, names, index = Robot(mode), list(STEPS), 0
    try:
        with robot.gate:
            while index < len(names):
                try:
                    STEPS[names[index]](robot)
                    index += 1
                    if index == len(names):
                        robot.gate.finish()
                except Redo as redo:  # A regrasp or an operator's choice, maybe of the step before.
                    index = names.index(redo.step_id)
    except Aborted as abort:
        sys.exit(str(abort))
    finally:
        robot.close()


if __name__ == "__main__":
    main("enforce" if "enforce" in sys.argv else "shadow")
