# Franka's hand. Its stop also ends the force of a grasp, so what it holds may fall.
names:
  gripper: panda_gripper
stop:
  - {service: $gripper/stop, type: std_srvs/srv/Trigger}
