# Universal Robots. A hold pauses the program, and a stop also deactivates the controller. Those
# parts are in gating/drivers/ur.py. After a stop, a person starts the program.
names:
  controller: scaled_joint_trajectory_controller
  controller_manager: controller_manager
  dashboard: dashboard_client
stop:
  - {service: $dashboard/stop, type: std_srvs/srv/Trigger}
  - service: $controller/follow_joint_trajectory/_action/cancel_goal
    type: action_msgs/srv/CancelGoal
    repeat_s: 0.05
    optional: true
