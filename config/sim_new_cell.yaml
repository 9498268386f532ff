# A simulated cell with no model yet, on which to try `labrobfail run` and teaching in the console.
format: 1

cameras:
  front: {topic: camera/front/image_raw/compressed}
  side: {topic: camera/side/image_raw/compressed}
  wrist: {topic: camera/wrist/image_raw/compressed}

detectors:
  rules:

stop_calls:
  - {service: arm_controller/halt, type: std_srvs/srv/Trigger}

service:
  title: Practice cell
  scenario: pick_place
  simulated_cell: sim_room.yaml   # The room and the cameras, which stay the same from run to run.
