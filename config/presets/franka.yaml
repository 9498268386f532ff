# Franka's arm. A hold also deactivates the controller, and the robot then keeps its pose by itself.
# That part is in gating/drivers/ros2_control.py. The hand is left alone, and keeps its grip.
names:
  controller: fr3_arm_controller
  controller_manager: controller_manager
hold:
  - service: $controller/follow_joint_trajectory/_action/cancel_goal
    type: action_msgs/srv/CancelGoal
    repeat_s: 0.05
    optional: true
