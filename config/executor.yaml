# The executor and its gate. Every key is here with its default.
format: 1

mode: shadow                   # shadow: judge only, and pass all motion. enforce: obey the supervisor.

joint_states: joint_states
joint_trajectory: arm_controller/joint_trajectory

permit_timeout_s: 0.25         # No permit for this long is a hold. Braking takes 0.1 s more.
joint_timeout_s: 0.3           # No joint states for this long freezes the arm.

speed_m_s: 0.4                 # Peak speed of the gripper's tip.
joint_speed_rad_s: 2.0         # Peak speed of any joint,
safe_stop_speed_rad_s: 2.0     # and when a pour is turned upright, which must take under 3 s.
collision_error_rad: 0.06      # A joint this far off its trajectory is taken for a collision.

workspace:                     # The tip's goals must lie in this box, in the base frame.
  min_m: [0.2, -0.5, 0.02]
  max_m: [0.8, 0.5, 0.7]

corrections:                   # Totals for one step. A correction beyond them is refused.
  attempts: 2
  distance_m: 0.1
  angle_rad: 0.5
  speed_m_s: 0.1
