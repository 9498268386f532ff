# In place of the guard: this package's executor drives the UR5e and a Robotiq 2F-85.
format: 1
mode: shadow
joint_trajectory: scaled_joint_trajectory_controller/joint_trajectory
speed_m_s: 0.15
joint_speed_rad_s: 1.0
arm:
  model: ur5e.urdf             # From your cell's description: xacro FILE > ur5e.urdf
  tip: tool0
  tip_offset_m: [0, 0, 0.15]   # Measure both on your own flange.
  tip_rpy_rad: [0, 0, 1.5708]
gripper:
  joint: robotiq_85_left_knuckle_joint
  opening_at_zero_m: 0.085
  opening_per_unit_m: -0.106
  widest_m: 0.085
  stroke_s: 1.0
  action: robotiq_gripper_controller/gripper_cmd
devices:
  arm:
    stop: [{service: dashboard_client/stop, type: std_srvs/srv/Trigger, repeat_s: 0}]
