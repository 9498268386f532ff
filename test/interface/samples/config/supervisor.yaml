format: 1
cameras:
  front: {topic: camera/front/image_raw, transport: compressed, required: true, max_age_s: 0.4}
  wrist: {topic: camera/wrist/image_raw, required: false, allow_repeats: true}
joint_states: arm/joint_states
protocol: protocol.yaml
sync: {tolerance_s: 0.05, patience_s: 0.3}
buffer: {seconds: 3.0, megabytes: 32, keyframes: 4, keyframe_period_s: 1.5}
detectors:
  rules:
    required: true
    max_age_s: 2.0
    confirmations: 3
    gripper_joint: robotiq_85_left_knuckle_joint
    opening_at_zero_m: 0.085
    opening_per_unit_m: -0.106
  taught: {model: rack_model, camera: front, severity: minor, hold_s: 5, steps: [pour_acid]}
  vlm:
    url: http://127.0.0.1:8000/v1
    model: tuned
    api_key_env: CELL_KEY
    deadline_s: 10
    layout: strips
    tile_px: 128
    keyframes: 8
    rank: 1
    max_tokens: 200
    when: alarm
    calibration: vlm.json
    needs_calibration: true
  reflex: {model: reflex_model, advisory: true}
corrections: {attempts: 1, valid_s: 2.0, deadline_s: 20.0, approval: [regrasp, put_back]}
gate_timeout_s: 0.8
stop_calls:
  - {service: dashboard_client/stop, type: std_srvs/srv/Trigger}
  - {topic: trajectory_execution_event, type: std_msgs/msg/String, payload: {data: stop}}
gate_config: guard.yaml
