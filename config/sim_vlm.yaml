# The simulated cell with the VLM as its only visual detector. supervisor.yaml explains every key.
format: 1

cameras:
  front: {topic: camera/front/image_raw/compressed}
  side: {topic: camera/side/image_raw/compressed}
  wrist: {topic: camera/wrist/image_raw/compressed}

detectors:
  rules:
  vlm:
    url: http://127.0.0.1:8000/v1

stop_calls:
  - {service: arm_controller/halt, type: std_srvs/srv/Trigger}
