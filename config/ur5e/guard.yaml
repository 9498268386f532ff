# Holds a UR5e under ur_robot_driver, whatever sends it goals.
format: 1
mode: shadow
joints:
  [shoulder_pan_joint, shoulder_lift_joint, elbow_joint, wrist_1_joint, wrist_2_joint, wrist_3_joint]
devices:
  arm: {preset: ur}
