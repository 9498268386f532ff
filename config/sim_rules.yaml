# The simulated cell watched by `rules` alone. With no visual detector, an irreversible step
# such as a pour never passes its inspection.
format: 1

cameras:
  front: {topic: camera/front/image_raw/compressed}

detectors:
  rules:

stop_calls:
  - {service: arm_controller/halt, type: std_srvs/srv/Trigger}
