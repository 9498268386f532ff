# A UR5e between two RealSense cameras. Copy this folder; docs/real-arm.md says what to do with it.
format: 1

# As from: ros2 launch realsense2_camera rs_launch.py camera_name:=front serial_no:=_SERIAL
cameras:
  front: {topic: camera/front/color/image_raw}
  side: {topic: camera/side/color/image_raw}

# The two share no trigger, so at 15 Hz their nearest frames are up to 33 ms apart.
sync: {tolerance_s: 0.05}

gate_config: guard.yaml

detectors:                     # No `reflex`: it knows only the simulated cell.
  rules:
    gripper_joint: ""          # For a Robotiq 2F-85: robotiq_85_left_knuckle_joint,
    opening_at_zero_m: 0.085   # with these two.
    opening_per_unit_m: -0.106
  # Give the folder from `labrobfail teach` as taught_model:=DIR, or name it here.
  taught:
    model: model
    hold_s: 5                  # Hold for an anomaly that it cannot name; if it stays, ask a person.
  # vlm:
  #   url: http://127.0.0.1:8000/v1
  #   needs_calibration: true  # It only advises until `calibration` names a calibrated file.
