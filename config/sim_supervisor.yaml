# The supervisor in the simulated cell. supervisor.yaml explains every key.
format: 1

cameras:
  front: {topic: camera/front/image_raw/compressed}
  side: {topic: camera/side/image_raw/compressed}
  wrist: {topic: camera/wrist/image_raw/compressed}

detectors:
  rules:
  reflex:

stop_calls:
  - {service: arm_controller/halt, type: std_srvs/srv/Trigger}
