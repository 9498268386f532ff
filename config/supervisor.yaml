# The supervisor beside a real arm. Every key is here with its default, unless it says otherwise.
# Topics are relative to the node's namespace, and paths to this file's folder.
format: 1

cameras:                       # One to six, under names of your choice.
  camera:
    topic: camera/image_raw    # No default.
    transport: auto            # raw, compressed, or auto: whichever its publisher sends.
    required: true             # Trouble with a required camera holds the arm; else it is a warning.
    max_age_s: 0.5             # A camera is in trouble after this long without a usable frame.
    allow_repeats: false       # Accept identical pictures. Only for a source with no sensor noise.
    # For reflex, which otherwise finds both from its pictures:
    camera_info: ""            # Its CameraInfo topic. By default, the one beside the image topic.
    # pose: {frame: base, position_m: [1, 0, 0.5], quaternion_xyzw: [-0.6, -0.6, 0.37, 0.37]}
                               # Its optical frame, in the arm's base frame or in its flange's.

joint_states: joint_states     # Used to confirm stops, and by the rules detector.
protocol: null                 # The intended protocol. If null, the one that the executor announces.

sync:
  tolerance_s: 0.04            # Frames this close in time form a set.
  patience_s: 0.2              # After this long without a set, the nearest frames form one anyway.

buffer:
  seconds: 2.0                 # Every frame set is kept for this long.
  megabytes: 64                # The most memory that those sets may use.
  keyframes: 6                 # How many keyframes are kept as well. Each change of step makes one.
  keyframe_period_s: 2.0       # A keyframe is also made this often.

detectors:                     # A detector runs if it is listed.
  rules:
    # Every detector has these nine keys:
    required: true             # If true, the arm is held while it says unknown or nothing.
    advisory: false            # If true, its failures only alert, and it is not required.
    max_age_s: 1.0             # How old the evidence of its last verdict may be. vlm: 30.
    confirmations: 2           # How many failures in a row it takes. reflex: 3, vlm: 1.
    when: always               # Or inspection: only when the executor asks before acting.
                               # Or alarm, for one detector: only on another's alarm (docs/vlm.md).
    steps: []                  # The steps that it watches. Empty means all.
    calibration: null          # A file from `labrobfail calibrate`: a failure must pass its threshold.
    needs_calibration: false   # If true, it only advises until that file is there and calibrated.
    hold_s: 0                  # A failure with no type only holds the arm, until it lasts this long.
                               # reflex and taught: 15.
    # The gap between the fingers is opening_at_zero_m + opening_per_unit_m * joint position.
    gripper_joint: panda_finger_joint1   # "" turns the gripper checks off.
    opening_at_zero_m: 0.0
    opening_per_unit_m: 2.0

  # taught:
  #   model: rack_model        # A folder from `labrobfail teach`. No default.
  #   camera: ""               # Only this camera's pictures raise alarms. By default, all do.
  #   severity: critical       # The severity of a failure that you have not named.

  # vlm:
  #   url: http://127.0.0.1:8000/v1      # No default.
  #   model: ""                # Empty for the first that the server lists.
  #   api_key_env: LABROBFAIL_VLM_API_KEY
  #   ca_file: null            # For https: the certificates to trust, in place of the usual ones.
  #   deadline_s: 14           # Keep max_age_s, and each step's max_hold_s, above twice this:
  #                            # an inspection waits behind the request in flight.
  #   layout: null             # grid, strips or folded. Null for what the server announces, or grid.
  #   tile_px: 256             # The side of one view, unless the layout is the server's.
  #   keyframes: null          # The most strips in a request. Null for the server's, or 32.
  #   rank: null               # This cell's rank of a data-parallel server.
  #   max_tokens: 320

  # reflex:                    # Knows only the simulated cell.
  #   model: null              # A folder from `labrobfail train`. Null for the shipped one.

  # own_detector:Spill:        # Your own, as module:Class or by its entry point (docs/detectors.md).
  #   options: {}              # The keyword arguments of its class.
  #   folder: .                # Where its module is, if that is not on Python's path.
  #   timeout_s: null          # A slower verdict is unknown. Null for the class's timeout_s, or 10.

corrections:
  attempts: 2                  # The most corrections in one step. The next failure is a stop.
  valid_s: 3.0                 # A correction that has not begun by then expires.
  deadline_s: 25.0             # One that has not ended by then latches a stop.
  approval: false              # true, or a list such as [regrasp, put_back]: hold the arm until a
                               # person approves. The step's max_hold_s is how long they have.

gate_timeout_s: 1.0            # An executor that is silent for this long is taken for dead.

# The arm's own stop calls, made on an emergency stop, when the executor dies, and if the arm
# keeps moving after a stop.
stop_calls: []
# stop_calls:                  # guard.yaml explains the keys of a call.
#   - {service: dashboard_client/stop, type: std_srvs/srv/Trigger}
#   - {topic: trajectory_execution_event, type: std_msgs/msg/String, payload: {data: stop}}

gate_config: null              # The gate's config: its devices' stop calls are then made from here
                               # too, so that they stop if the gate dies. The launch file sets it.

service:                       # Only `labrobfail run` reads these (docs/service.md).
  title: ""                    # The cell's name for people. By default its namespace, or `default`.
  namespace: ""                # Puts the whole cell under this ROS namespace.
  state_dir: null              # The latches and the journal. Null for the launch files' folder.
  gate: null                   # guard, executor, or python if your own program has the gate.
                               # Null for the kind that gate_config is for, or else the guard.
  journal_config: null         # A file like journal.yaml.
  console_config: null         # A file like console.yaml.
  vlm_serve: ""                # A model for `labrobfail serve`, such as shipped.
  scenario: ""                 # Simulate the arm and the cameras, with this scenario or protocol.
  simulated_cell: null         # For that, a file like cell.yaml.
