# Franka's arm, whose controller commands effort and so cannot be paused. The hand is left alone,
# and keeps its grip. On an FR3, name that arm's controller.
names:
  controller: panda_arm_controller
  controller_manager: controller_manager
hold:
  - service: $controller/follow_joint_trajectory/_action/cancel_goal
    type: action_msgs/srv/CancelGoal
    repeat_s: 0.05
  - service: $controller_manager/switch_controller
    type: controller_manager_msgs/srv/SwitchController
    payload: {deactivate_controllers: [$controller], strictness: 1, timeout: {sec: 1}}
    optional: true
release:
  - service: $controller_manager/switch_controller
    type: controller_manager_msgs/srv/SwitchController
    afresh: true
    payload: {activate_controllers: [$controller], strictness: 1, timeout: {sec: 1}}
    optional: true
