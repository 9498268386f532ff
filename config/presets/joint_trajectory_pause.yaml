# A hold pauses the goal, and the release lets it go on. That needs a controller of Jazzy or later
# whose only command interface is position. UR's scaled controller overwrites the factor.
names:
  controller: joint_trajectory_controller
  controller_manager: controller_manager
hold:
  - topic: $controller/speed_scaling_input
    type: control_msgs/msg/SpeedScalingFactor
    payload: {factor: 0.0}
    latched: true
stop:
  - service: $controller/follow_joint_trajectory/_action/cancel_goal
    type: action_msgs/srv/CancelGoal
    repeat_s: 0.05
  - service: $controller_manager/switch_controller
    type: controller_manager_msgs/srv/SwitchController
    payload: {deactivate_controllers: [$controller], strictness: 1, timeout: {sec: 1}}
    optional: true
release:
  - topic: $controller/speed_scaling_input
    type: control_msgs/msg/SpeedScalingFactor
    afresh: true
    payload: {factor: 1.0}
    latched: true
  - service: $controller_manager/switch_controller
    type: controller_manager_msgs/srv/SwitchController
    afresh: true
    payload: {activate_controllers: [$controller], strictness: 1, timeout: {sec: 1}}
    optional: true
    after: stop
