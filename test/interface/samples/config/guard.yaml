format: 1
mode: enforce
joint_states: arm/joint_states
joints: [shoulder_pan_joint, elbow_joint]
permit_timeout_s: 0.2
joint_timeout_s: 0.25
braking_s: 0.8
max_hold_s: null
devices:
  arm: {preset: joint_trajectory_controller, names: {controller: left_arm}}
  hotplate:
    hold:
      - service: hotplate/enable
        type: std_srvs/srv/SetBool
        payload: {data: false}
        expect: {message: "off"}
        repeat_s: 1.0
        optional: true
    stop:
      - {topic: hotplate/setpoint, type: std_msgs/msg/Float64, payload: {data: 0}, latched: true}
    release:
      - {service: hotplate/enable, type: std_srvs/srv/SetBool, payload: {data: true}, after: hold, afresh: true}
corrections: {attempts: 1, distance_m: 0.05, angle_rad: 0.3}
