# UFACTORY's states: 3 pauses, 4 stops and drops what is queued, 0 is ready. The driver switches the
# controller off and on by itself. A Lite 6 has the driver `ufactory`.
names:
  driver: xarm
  controller: xarm6_traj_controller
hold:
  - service: $driver/set_state
    type: xarm_msgs/srv/SetInt16
    payload: {data: 3}
    expect: {ret: 0}
    repeat_s: 0.1
  - service: $controller/follow_joint_trajectory/_action/cancel_goal
    type: action_msgs/srv/CancelGoal
    repeat_s: 0.05
    optional: true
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
release:
  - service: $driver/set_state
    type: xarm_msgs/srv/SetInt16
    afresh: true
    payload: {data: 0}
    expect: {ret: 0}
