# Universal Robots, in remote control. `play` goes on with a paused motion, but would run a stopped
# program from its start, so after a stop a person starts the program.
names:
  controller: scaled_joint_trajectory_controller
  controller_manager: controller_manager
  dashboard: dashboard_client
hold:
  - {service: $dashboard/pause, type: std_srvs/srv/Trigger}
stop:
  - {service: $dashboard/stop, type: std_srvs/srv/Trigger}
  - service: $controller/follow_joint_trajectory/_action/cancel_goal
    type: action_msgs/srv/CancelGoal
    repeat_s: 0.05
  - service: $controller_manager/switch_controller
    type: controller_manager_msgs/srv/SwitchController
    payload: {deactivate_controllers: [$controller], strictness: 1, timeout: {sec: 1}}
    optional: true
release:
  - {service: $dashboard/play, type: std_srvs/srv/Trigger, after: hold, afresh: true}
  - service: $controller_manager/switch_controller
    type: controller_manager_msgs/srv/SwitchController
    afresh: true
    payload: {activate_controllers: [$controller], strictness: 1, timeout: {sec: 1}}
    optional: true
    after: stop
