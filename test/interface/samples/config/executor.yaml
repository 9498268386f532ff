format: 1
mode: enforce
joint_states: arm/joint_states
joint_trajectory: scaled_joint_trajectory_controller/joint_trajectory
permit_timeout_s: 0.2
joint_timeout_s: 0.25
speed_m_s: 0.15
joint_speed_rad_s: 1.0
safe_stop_speed_rad_s: 1.5
collision_error_rad: 0.05
workspace: {min_m: [0.25, -0.4, 0.03], max_m: [0.7, 0.4, 0.6]}
corrections: {attempts: 1, distance_m: 0.05, angle_rad: 0.3, speed_m_s: 0.05}
arm:
  model: ur5e.urdf
  tip: tool0
  tip_offset_m: [0, 0, 0.15]
  tip_rpy_rad: [0, 0, 1.5708]
  joint_names: {elbow_joint: left_elbow_joint}
gripper:
  joint: robotiq_85_left_knuckle_joint
  opening_at_zero_m: 0.085
  opening_per_unit_m: -0.106
  widest_m: 0.085
  stroke_s: 1.0
  action: robotiq_gripper_controller/gripper_cmd
  action_type: GripperCommand
  max_effort: 30.0
devices:
  arm:
    stop: [{service: dashboard_client/stop, type: std_srvs/srv/Trigger, repeat_s: 0}]
