# A hold scales the speed to 0, and the release lets the goal go on at the speed that it had. A stop
# also deactivates the controller. Those parts are in gating/drivers/ros2_control.py.
names:
  controller: joint_trajectory_controller
  controller_manager: controller_manager
stop:
  - service: $controller/follow_joint_trajectory/_action/cancel_goal
    type: action_msgs/srv/CancelGoal
    repeat_s: 0.05
