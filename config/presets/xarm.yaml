# UFACTORY's arms. A hold sets state 3, which pauses, and a stop state 4, which drops what is queued.
# Both deactivate the controller, in gating/drivers/xarm.py. After a stop, a person sets state 0.
# A Lite 6 has the driver `ufactory`.
names:
  driver: xarm
  controller: xarm6_traj_controller
  controller_manager: controller_manager
stop:
  - service: $driver/set_state
    type: xarm_msgs/srv/SetInt16
    payload: {data: 4}
    expect: {ret: 0}
    repeat_s: 0.1
  - service: $controller/follow_joint_trajectory/_action/cancel_goal
    type: action_msgs/srv/CancelGoal
    repeat_s: 0.05
    optional: true
