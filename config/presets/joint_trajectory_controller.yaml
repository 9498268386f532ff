# A cancel ends the goal but does not latch, so the controller is deactivated too: it then rejects
# goals and ignores its topic. Even a short hold therefore ends the goal that was under way.
names:
  controller: joint_trajectory_controller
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
