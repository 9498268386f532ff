# The executor and its gate. Every key is here with its default.
format: 1

mode: shadow                   # shadow: verdicts do not affect the arm. enforce: obey the supervisor.

joint_states: joint_states
joint_trajectory: arm_controller/joint_trajectory

permit_timeout_s: 0.25         # The arm is held after this long without a permit. Braking adds 0.1 s.
joint_timeout_s: 0.3           # The arm freezes after this long without joint states.

speed_m_s: 0.4                 # Peak speed of the gripper's tip.
joint_speed_rad_s: 2.0         # Peak speed of any joint.
safe_stop_speed_rad_s: 2.0     # The same while a pour is turned upright, which must take under 3 s.
collision_error_rad: 0.06      # A joint this far off its trajectory is taken for a collision.

workspace:                     # The tip's goals must lie in this box, in the base frame.
  min_m: [0.2, -0.5, 0.02]
  max_m: [0.8, 0.5, 0.7]

corrections:                   # Totals for one step. A correction beyond them is refused.
  attempts: 2
  distance_m: 0.1
  angle_rad: 0.5
  speed_m_s: 0.1

arm:
  model: null                  # A URDF or an MJCF, from this file's folder. Null for the Panda.
  tip: tip                     # A link or a site. The joints between it and the base are the arm.
  tip_offset_m: [0, 0, 0]      # The offset from the tip to the point between the fingers.
  tip_rpy_rad: [0, 0, 0]       # The turn that makes z run along the fingers, which close along y.
  joint_names: {}              # Where the driver's differ: {model's name: driver's name}.

gripper:                       # The gap is opening_at_zero_m + opening_per_unit_m * joint position.
  joint: panda_finger_joint1
  opening_at_zero_m: 0.0
  opening_per_unit_m: 2.0
  widest_m: 0.08
  stroke_s: 0.6                # How long it takes to open or close.
  joint_trajectory: ""         # The topic of its own controller, if it has one.
  action: ""                   # Its action, if it has one. With neither, it is in the arm's trajectory.
  action_type: ParallelGripperCommand   # Or GripperCommand, both of control_msgs.
  max_effort: 20.0             # The effort that the action asks for.

policy:                        # A learned policy in place of the skills; see docs/policies.md.
  name: ""                     # module:Class, a URL or a folder. Empty for the skills.
  cameras: {}                  # The image topic of each view. By default, the simulated cell's.
  timeout_s: 10.0              # The run is stopped if its next actions take longer.

devices: {}                    # Held and stopped once the arm is at rest; see guard.yaml.
