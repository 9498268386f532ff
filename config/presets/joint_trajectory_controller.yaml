# A hold ends the goal that is under way. A cancel does not latch, so the controller is also
# deactivated, unless it commands effort. That part is in gating/drivers/ros2_control.py.
names:
  controller: joint_trajectory_controller
  controller_manager: controller_manager
hold:
  - service: $controller/follow_joint_trajectory/_action/cancel_goal
    type: action_msgs/srv/CancelGoal
    repeat_s: 0.05
