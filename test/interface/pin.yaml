# What the user docs show. A line goes or changes only with an upgrade step in CHANGELOG.md.
# To add what is new: PYTHONPATH=test .venv/bin/python -m interface.pin
command bench:
  argument 1: Path, required
  --inputs: str, default "cameras"
  --detector: str, default ""
  --model: Path, default null
  --vlm-url: str, default ""
  --vlm-model: str, default ""
  --rescue: bool, default true
  --no-rescue: bool, default true
  --out: Path, default "out/bench"
  --workers: int, default null
  --json: bool, default false
command calibrate:
  argument 1: list[Path], required
  --out: Path, required
  --detector: str, default ""
  --false-alarm-rate: float, default 0.05
  --config: Path, default null
  --model: Path, default null
  --vlm-url: str, default ""
  --vlm-model: str, default ""
  --vlm-deadline-s: float, default 120
  --protocol: Path, default null
  --camera: list[str], default null
  --json: bool, default false
command check:
  argument 1: list[Path], required
  --kind: str, default ""
  --json: bool, default false
command clone:
  --out: Path, default "out/policy"
  --scenario: str, default "pick_place"
  --episodes: int, default 50
  --steps: int, default 10000
  --workers: int, default null
  --json: bool, default false
command console:
  --port: int, default null
  --host: str, default ""
  --people: Path, default null
  --namespace: list[str], default null
  --journal: Path, default null
  --config: Path, default null
  --json: bool, default false
command demo:
  --once: bool, default false
  --afternoon: bool, default false
  --vlm: bool, default false
  --scenario: str, default "pick_place"
  --fault: str, default null
  --seed: int, default 0
  --policy: str, default ""
  --no-supervisor: bool, default false
  --config: Path, default null
  --video: Path, default "out/demo.mp4"
  --domain-id: int, default null
  --keep-running: bool, default false
  --no-console: bool, default false
  --port: int, default null
  --journal: Path, default null
  --journal-config: Path, default null
  --json: bool, default false
command doctor:
  --config: Path, default null
  --gate-config: Path, default null
  --camera: list[str], default null
  --model: Path, default null
  --vlm-url: str, default ""
  --vlm-model: str, default ""
  --namespace: str, default ""
  --listen-s: float, default 3
  --stop-drill: bool, default false
  --strict: bool, default false
  --json: bool, default false
command exam:
  argument 1: choice, required
  argument 1 = expvid: choice
  argument 1 = beaker: choice
  argument 1 = sim: choice
  argument 2: Path, default null
  --vlm-url: str, default ""
  --vlm-model: str, default ""
  --vlm-deadline-s: float, default 300
  --questions: int, default null
  --seed: int, default 0
  --answerer: choice, default "vlm"
  --answerer = vlm: choice
  --answerer = reflex: choice
  --answerer = random: choice
  --answerer = truth: choice
  --blind: bool, default false
  --captions: choice, default "none"
  --captions = none: choice
  --captions = only: choice
  --captions = added: choice
  --coordinates: choice, default "0-1000"
  --coordinates = pixels: choice
  --coordinates = 0-1: choice
  --coordinates = 0-1000: choice
  --frames: int, default null
  --grids: bool, default null
  --no-grids: bool, default null
  --size-px: int, default 768
  --max-tokens: int, default 512
  --judge-url: str, default ""
  --judge-model: str, default ""
  --reflex: bool, default true
  --no-reflex: bool, default true
  --concurrency: int, default 4
  --fresh: bool, default false
  --out: Path, default "out/exam"
  --workers: int, default null
  --json: bool, default false
command experiment:
  --episodes: int, default 100
  --seed: int, default 0
  --scenario: list[str], default null
  --policy: str, default ""
  --detector: str, default ""
  --model: Path, default null
  --teach: int, default 0
  --vlm-url: str, default ""
  --vlm-model: str, default ""
  --fault-rate: float, default null
  --latency-s: list[float], default null
  --split: str, default "seen"
  --strength: float, default 1
  --faults: str, default "arm"
  --cell: Path, default null
  --out: Path, default null
  --videos: bool, default true
  --no-videos: bool, default true
  --workers: int, default null
  --ray-address: str, default null
  --json: bool, default false
command export:
  argument 1: Path, required
  --out: Path, required
  --format: str, default "lerobot"
  --only: str, default "good"
  --actions: str, default "joints"
  --state: str, default ""
  --views: str, default ""
  --size-px: int, default null
  --json: bool, default false
command finetune:
  argument 1: list[Path], required
  --out: Path, default "out/vlm"
  --preset: str, default "qwen3-vl-8b"
  --base: str, default ""
  --work: Path, default null
  --epochs: float, default null
  --steps: int, default null
  --batch: int, default null
  --learning-rate: float, default null
  --vision-learning-rate: float, default null
  --rank: int, default null
  --false-alarm-rate: float, default 0.05
  --tile-px: int, default null
  --freeze-tower: bool, default null
  --tune-tower: bool, default null
  --bf16: bool, default true
  --no-bf16: bool, default true
  --seed: int, default 0
  --processes: int, default 1
  --fsdp: bool, default false
  --json: bool, default false
command generate:
  --out: Path, required
  --episodes: int, default null
  --seed: int, default 0
  --split: str, default "seen"
  --preset: str, default null
  --scenario: list[str], default null
  --strength: float, default 1
  --faults: str, default "arm"
  --good-only: bool, default false
  --policy: str, default ""
  --cell: Path, default null
  --look: int, default null
  --fps: int, default 5
  --size-px: int, default 224
  --workers: int, default null
  --ray-address: str, default null
  --json: bool, default false
command latency:
  argument 1: Path, default null
  --onset-s: float, default null
  --detector: str, default ""
  --camera: list[str], default null
  --protocol: Path, default null
  --duration-s: float, default 60
  --cameras: int, default 3
  --width-px: int, default 640
  --height-px: int, default 480
  --fps: float, default 30
  --compressed: bool, default false
  --seed: int, default 0
  --json: bool, default false
command pretrain:
  --out: Path, default "out/small-vlm"
  --work: Path, default "out/small-vlm-work"
  --episodes: int, default 1300
  --tower-steps: int, default 7000
  --steps: int, default 3000
  --seed: int, default 3000000
  --tower-from: Path, default null
  --freeze-tower: bool, default false
  --workers: int, default null
  --json: bool, default false
command record:
  --out: Path, required
  --camera: list[str], default null
  --config: Path, default null
  --namespace: str, default ""
  --duration-s: float, default null
  --json: bool, default false
command replay:
  argument 1: list[Path], required
  --topic: str, default ""
  --fps: float, default 10
  --hold-s: float, default 3
  --loop: bool, default false
  --camera: list[str], default null
  --json: bool, default false
command review:
  argument 1: list[Path], required
  --detector: str, default ""
  --model: Path, default null
  --vlm-url: str, default ""
  --vlm-model: str, default ""
  --vlm-deadline-s: float, default 120
  --protocol: Path, default null
  --config: Path, default null
  --camera: list[str], default null
  --out: Path, default "out/review.html"
  --json: bool, default false
command run:
  argument 1: Path, required
  --port: int, default null
  --json: bool, default false
command scenarios:
  --json: bool, default false
command serve:
  argument 1: str, default "shipped"
  argument 2: list[str], default null
  --host: str, default "127.0.0.1"
  --port: int, default 8000
  --data-parallel: int, default 1
  --layout: str, default ""
  --views: int, default 3
  --vllm: str, default ""
  $LABROBFAIL_VLLM: for --vllm
  --llama-server: str, default ""
  $LABROBFAIL_LLAMA_SERVER: for --llama-server
  --tls-cert: Path, default null
  --tls-key: Path, default null
  --timeout-s: float, default 1800
  --json: bool, default false
command simulate:
  --scenario: str, default "pick_place"
  --fault: str, default "none"
  --seed: int, default 0
  --no-supervisor: bool, default false
  --config: Path, default null
  --split: str, default null
  --strength: float, default 1
  --faults: str, default null
  --cell: Path, default null
  --policy: str, default ""
  --out: Path, default null
  --video: Path, default null
  --json: bool, default false
command teach:
  --out: Path, required
  argument 1: list[Path], default null
  --false-alarm-rate: float, default 0.05
  --labels: Path, default null
  --camera: list[str], default null
  --watch: list[str], default null
  --ignore: list[str], default null
  --backbone: str, default "facebook/dinov2-small"
  --arm: Path, default null
  --json: bool, default false
command token:
  argument 1: str, required
  --people: Path, required
  --role: choice, default "operator"
  --role = viewer: choice
  --role = operator: choice
  --revoke: bool, default false
  --json: bool, default false
command train:
  --out: Path, default "out/reflex"
  --work: Path, default "out/reflex-work"
  --episodes: int, default 770
  --epochs: int, default 10
  --start-from: Path, default null
  --workers: int, default null
  --json: bool, default false
file BEAKER question:
  format: integer, default 1
  id: text, required
  task: text, required
  question: text, required
  image: text, default ""
  video: text, default ""
  caption: text, default ""
  options: mapping of (text) or null, default null
  answer: list of (text) or null or text, default null
  box_px: '[number, number, number, number] or null, default null'
  path_px: list of ([number, number]) or null, default null
file console config:
  format: integer, default 1
  host: text, default "127.0.0.1"
  port: integer or null, default null
  people: null or text, default null
  names: list of (text), default []
  certificate: null or text, default null
  key: null or text, default null
  cells: list of (section), default []
  remote_cells: mapping of (section), default {}
  teaching: section, present
file console config / cells:
  namespace: text, default ""
  title: text, default ""
  journal: null or text, default null
file console config / remote_cells:
  url: text, required
  cell: text, default ""
  token: text, default ""
  ca_file: null or text, default null
file console config / teaching:
  false_alarm_rate: number, default 0.05
  backbone: null or text, default null
  arm: null or text, default null
file data set index:
  id: text, required
  twin: null or text, required
  scenario: text, required
  bag: text, required
  grid: text, required
  seed: integer, required
  fault: text, required
  frames: integer, required
  duration_s: number, required
  keyframes: list of (section), required
  actions: list of (mapping), required
  failure: boolean, required
  goal_met: boolean, required
  type = target_positioning_deviation: choice
  type = operation_position_error: choice
  type = grasp_target_misalignment: choice
  type = gripper_control_failure: choice
  type = object_slippage: choice
  type = pose_control_error: choice
  type = incomplete_trajectory: choice
  type = sequence_reversal: choice
  type = step_omission: choice
  type = protocol_violation: choice
  type = improper_handling: choice
  type: choice or null, required
  severity = minor: choice
  severity = recoverable: choice
  severity = critical: choice
  severity = catastrophic: choice
  severity: choice or null, required
  onset_s: null or number, required
  onset_keyframe: integer or null, required
  harm_s: null or number, required
  reason: text, required
  correction: null or section, required
  advice: text, required
  perturbation: mapping or null, default null
  protocol: protocol, required
file data set index / correction:
  action = shift: choice
  action = rotate: choice
  action = regrasp: choice
  action = open_gripper: choice
  action = close_gripper: choice
  action = finish_motion: choice
  action = redo_step: choice
  action = go_to_step: choice
  action = pick_object: choice
  action = put_back: choice
  action: choice, required
  translation_m: '[number, number, number], default [0.0, 0.0, 0.0]'
  rotation_rad: '[number, number, number], default [0.0, 0.0, 0.0]'
  frame: text, default "base"
  target: text, default ""
  text: text, default ""
file data set index / keyframes:
  time_s: number, required
  step: text, required
file executor config:
  format: integer, default 1
  mode = enforce: choice
  mode = shadow: choice
  mode: choice, default "shadow"
  joint_states: text, default "joint_states"
  joint_trajectory: text, default "arm_controller/joint_trajectory"
  permit_timeout_s: number, default 0.25
  joint_timeout_s: number, default 0.3
  speed_m_s: number, default 0.4
  joint_speed_rad_s: number, default 2
  safe_stop_speed_rad_s: number, default 2
  collision_error_rad: number, default 0.06
  workspace: section, present
  corrections: section, present
  arm: section, present
  gripper: section, present
  policy: section, present
  devices: mapping of (section), default {}
file executor config / arm:
  model: null or text, default null
  tip: text, default "tip"
  tip_offset_m: '[number, number, number], default [0.0, 0.0, 0.0]'
  tip_rpy_rad: '[number, number, number], default [0.0, 0.0, 0.0]'
  joint_names: mapping of (text), default {}
file executor config / corrections:
  attempts: integer, default 2
  distance_m: number, default 0.1
  angle_rad: number, default 0.5
  speed_m_s: number, default 0.1
file executor config / devices:
  preset: text, default ""
  names: mapping of (text), default {}
  hold: list of (section), default []
  stop: list of (section), default []
  release: list of (section), default []
file executor config / devices / hold:
  service: text, default ""
  topic: text, default ""
  type: text, required
  payload: mapping, default {}
  expect: mapping, default {}
  latched: boolean, default false
  optional: boolean, default false
  repeat_s: number, default 0.5
file executor config / devices / release:
  service: text, default ""
  topic: text, default ""
  type: text, required
  payload: mapping, default {}
  expect: mapping, default {}
  latched: boolean, default false
  optional: boolean, default false
  after = hold: choice
  after = stop: choice
  after = either: choice
  after: choice, default "either"
  afresh: boolean, default false
file executor config / devices / stop:
  service: text, default ""
  topic: text, default ""
  type: text, required
  payload: mapping, default {}
  expect: mapping, default {}
  latched: boolean, default false
  optional: boolean, default false
  repeat_s: number, default 0.5
file executor config / gripper:
  joint: text, default "panda_finger_joint1"
  opening_at_zero_m: number, default 0
  opening_per_unit_m: number, default 2
  widest_m: number, default 0.08
  stroke_s: number, default 0.6
  joint_trajectory: text, default ""
  action: text, default ""
  action_type = ParallelGripperCommand: choice
  action_type = GripperCommand: choice
  action_type: choice, default "ParallelGripperCommand"
  max_effort: number, default 20
file executor config / policy:
  name: text, default ""
  cameras: mapping of (text), default {}
  timeout_s: number, default 10
file executor config / workspace:
  min_m: '[number, number, number], default [0.2, -0.5, 0.02]'
  max_m: '[number, number, number], default [0.8, 0.5, 0.7]'
file guard config:
  format: integer, default 1
  mode = enforce: choice
  mode = shadow: choice
  mode: choice, default "shadow"
  joint_states: text, default "joint_states"
  joints: list of (text), default []
  permit_timeout_s: number, default 0.25
  joint_timeout_s: number, default 0.3
  braking_s: number, default 1
  max_hold_s: null or number, default 30
  devices: mapping of (section), default {}
  safe_stop: null or section, default null
  corrections: section, present
file guard config / corrections:
  attempts: integer, default 2
  distance_m: number, default 0.1
  angle_rad: number, default 0.5
file guard config / devices:
  preset: text, default ""
  names: mapping of (text), default {}
  hold: list of (section), default []
  stop: list of (section), default []
  release: list of (section), default []
file guard config / devices / hold:
  service: text, default ""
  topic: text, default ""
  type: text, required
  payload: mapping, default {}
  expect: mapping, default {}
  latched: boolean, default false
  optional: boolean, default false
  repeat_s: number, default 0.5
file guard config / devices / release:
  service: text, default ""
  topic: text, default ""
  type: text, required
  payload: mapping, default {}
  expect: mapping, default {}
  latched: boolean, default false
  optional: boolean, default false
  after = hold: choice
  after = stop: choice
  after = either: choice
  after: choice, default "either"
  afresh: boolean, default false
file guard config / devices / stop:
  service: text, default ""
  topic: text, default ""
  type: text, required
  payload: mapping, default {}
  expect: mapping, default {}
  latched: boolean, default false
  optional: boolean, default false
  repeat_s: number, default 0.5
file guard config / safe_stop:
  service: text, default ""
  topic: text, default ""
  type: text, required
  payload: mapping, default {}
  expect: mapping, default {}
  latched: boolean, default false
  optional: boolean, default false
file journal config:
  format: integer, default 1
  folder: null or text, default null
  disk_megabytes: number, default 2000
  hold_after_s: number, default 3
  long_hold_s: number, default 60
  lost_after_s: number, default 3
  clips: section, present
  recordings: section, present
  notify: section, present
file journal config / clips:
  before_s: number, default 5
  after_s: number, default 5
  rate_hz: number, default 10
  memory_s: number, default 600
  memory_megabytes: number, default 128
file journal config / notify:
  contacts: mapping of (section), default {}
  remind_after_s: number, default 300
  digest_h: number, default 24
  console_url: text, default ""
  heartbeat_url: text, default ""
  heartbeat_s: number, default 60
file journal config / notify / contacts:
  url: text, required
  severity = minor: choice
  severity = recoverable: choice
  severity = critical: choice
  severity = catastrophic: choice
  severity: choice, default "critical"
  second: boolean, default false
file journal config / recordings:
  disk_megabytes: number, default 10000
  longest_s: number, default 3600
file labels:
  format: integer, default 1
  recordings: list of (section), required
file labels / recordings:
  run: null or text, default null
  views: mapping of (text), default {}
  protocol: null or text, default null
  failure: null or section, required
file labels / recordings / failure:
  type = target_positioning_deviation: choice
  type = operation_position_error: choice
  type = grasp_target_misalignment: choice
  type = gripper_control_failure: choice
  type = object_slippage: choice
  type = pose_control_error: choice
  type = incomplete_trajectory: choice
  type = sequence_reversal: choice
  type = step_omission: choice
  type = protocol_violation: choice
  type = improper_handling: choice
  type: choice, required
  severity = minor: choice
  severity = recoverable: choice
  severity = critical: choice
  severity = catastrophic: choice
  severity: choice, required
  onset_s: number, default 0
  harm_s: null or number, default null
  correction: text, default "Stop, and call a person."
file protocol:
  format: integer, default 1
  name: text, required
  description: text, default ""
  on_failure: text, default ""
  reagents: mapping of (section), default {}
  labware: mapping of (section), default {}
  steps: list of (section), required
  goal: mapping of (section), default {}
file protocol / goal:
  at: text, default ""
  held: boolean or null, default null
  holds_ml: mapping of (number), default {}
  mixed: boolean or null, default null
  heated_s: number, default 0
  open: boolean or null, default null
  switched_on: boolean or null, default null
file protocol / labware:
  kind = vessel: choice
  kind = beaker: choice
  kind = flask: choice
  kind = test_tube: choice
  kind = cylinder: choice
  kind = bottle: choice
  kind = vial: choice
  kind = cap: choice
  kind = rod: choice
  kind = pipette: choice
  kind = pad: choice
  kind = rack: choice
  kind = stand: choice
  kind = hotplate: choice
  kind = balance: choice
  kind = cabinet: choice
  kind = drawer: choice
  kind: choice, default "vessel"
  form = standard: choice
  form = variant: choice
  form: choice, default "standard"
  position_m: '[number, number] or null, default null'
  at: text, default ""
  slot: integer, default 1
  diameter_m: number, default 0.044
  height_m: number, default 0.1
  contents_ml: mapping of (number), default {}
  sample: text, default ""
  stroke_ml: number, default 5
  open: boolean, default false
  switched_on: boolean, default false
file protocol / reagents:
  hazards: list of (text), default []
  incompatible_with: list of (text), default []
  must_not_receive: list of (text), default []
  spill: text, default ""
  viscosity_mpa_s: number, default 1
  colour: '[number, number, number], default [0.3, 0.6, 0.9]'
file protocol / steps:
  id: text, required
  skill: text, default ""
  description: text, default ""
  object: text, default ""
  source: text, default ""
  target: text, default ""
  slot: integer, default 1
  volume_ml: null or number, default null
  rate_hz: number, default 1.5
  duration_s: number, default 0
  hazards: list of (text), default []
  running: list of (text), default []
  on_failure: text, default ""
  irreversible: boolean, default false
  safe_stop = brake: choice
  safe_stop = upright: choice
  safe_stop: choice, default "brake"
  max_hold_s: number, default 30
file supervisor config:
  format: integer, default 1
  cameras: mapping of (section), required
  joint_states: text, default "joint_states"
  protocol: null or text, default null
  sync: section, present
  buffer: section, present
  detectors: section, required
  corrections: section, present
  gate_timeout_s: number, default 1
  stop_calls: list of (section), default []
  gate_config: null or text, default null
  service: section, present
file supervisor config / buffer:
  seconds: number, default 2
  megabytes: number, default 64
  keyframes: integer, default 6
  keyframe_period_s: number, default 2
file supervisor config / cameras:
  topic: text, required
  transport = auto: choice
  transport = raw: choice
  transport = compressed: choice
  transport: choice, default "auto"
  required: boolean, default true
  max_age_s: number, default 0.5
  allow_repeats: boolean, default false
  pose: null or section, default null
  camera_info: text, default ""
file supervisor config / cameras / pose:
  frame = base: choice
  frame = flange: choice
  frame: choice, default "base"
  position_m: '[number, number, number], required'
  quaternion_xyzw: '[number, number, number, number], required'
file supervisor config / corrections:
  attempts: integer, default 2
  valid_s: number, default 3
  deadline_s: number, default 25
  approval = shift: choice
  approval = rotate: choice
  approval = regrasp: choice
  approval = open_gripper: choice
  approval = close_gripper: choice
  approval = finish_motion: choice
  approval = redo_step: choice
  approval = go_to_step: choice
  approval = pick_object: choice
  approval = put_back: choice
  approval: boolean or list of (choice), default false
file supervisor config / detectors:
  rules: null or section, default null
  reflex: null or section, default null
  taught: null or section, default null
  vlm: null or section, default null
file supervisor config / detectors / reflex:
  required: boolean, default true
  advisory: boolean, default false
  max_age_s: number, default 1
  confirmations: integer, default 3
  when = always: choice
  when = inspection: choice
  when = alarm: choice
  when: choice, default "always"
  steps: list of (text), default []
  calibration: null or text, default null
  needs_calibration: boolean, default false
  hold_s: number, default 15
  model: null or text, default null
file supervisor config / detectors / rules:
  required: boolean, default true
  advisory: boolean, default false
  max_age_s: number, default 1
  confirmations: integer, default 2
  when = always: choice
  when = inspection: choice
  when = alarm: choice
  when: choice, default "always"
  steps: list of (text), default []
  calibration: null or text, default null
  needs_calibration: boolean, default false
  hold_s: number, default 0
  gripper_joint: text, default "panda_finger_joint1"
  opening_at_zero_m: number, default 0
  opening_per_unit_m: number, default 2
file supervisor config / detectors / taught:
  required: boolean, default true
  advisory: boolean, default false
  max_age_s: number, default 1
  confirmations: integer, default 2
  when = always: choice
  when = inspection: choice
  when = alarm: choice
  when: choice, default "always"
  steps: list of (text), default []
  calibration: null or text, default null
  needs_calibration: boolean, default false
  hold_s: number, default 15
  model: text, required
  camera: text, default ""
  severity = minor: choice
  severity = recoverable: choice
  severity = critical: choice
  severity = catastrophic: choice
  severity: choice, default "critical"
file supervisor config / detectors / vlm:
  required: boolean, default true
  advisory: boolean, default false
  max_age_s: number, default 30
  confirmations: integer, default 1
  when = always: choice
  when = inspection: choice
  when = alarm: choice
  when: choice, default "always"
  steps: list of (text), default []
  calibration: null or text, default null
  needs_calibration: boolean, default false
  hold_s: number, default 0
  url: text, required
  model: text, default ""
  api_key_env: text, default "LABROBFAIL_VLM_API_KEY"
  ca_file: null or text, default null
  deadline_s: number, default 14
  tile_px: integer, default 256
  max_tokens: integer, default 320
  layout = grid: choice
  layout = strips: choice
  layout = folded: choice
  layout: choice or null, default null
  keyframes: integer or null, default null
  rank: integer or null, default null
file supervisor config / service:
  title: text, default ""
  namespace: text, default ""
  state_dir: null or text, default null
  gate = guard: choice
  gate = executor: choice
  gate = python: choice
  gate: choice or null, default null
  journal_config: null or text, default null
  console_config: null or text, default null
  vlm_serve: text, default ""
  scenario: text, default ""
  simulated_cell: null or text, default null
file supervisor config / stop_calls:
  service: text, default ""
  topic: text, default ""
  type: text, required
  payload: mapping, default {}
  expect: mapping, default {}
  latched: boolean, default false
  optional: boolean, default false
file supervisor config / sync:
  tolerance_s: number, default 0.04
  patience_s: number, default 0.2
launch sim.launch.py:
  scenario: default "pick_place"
  fault: default "none"
  seed: default "0"
  split: default ""
  cell: default ""
  policy: default ""
  supervisor: default "true"
  mode: default "enforce"
  autostart: default "true"
  state_dir: default ""
  config: default ""
  taught_model: default ""
  taught_camera: default ""
  vlm_url: default ""
  vlm_model: default ""
  vlm_rank: default ""
  vlm_when: default ""
  journal: default "true"
  journal_config: default ""
  journal_folder: default ""
  console: default "true"
  console_config: default ""
  console_port: default ""
  vlm_serve: default ""
  vlm_port: default "8000"
  namespace: default ""
launch supervisor.launch.py:
  config: default ""
  taught_model: default ""
  taught_camera: default ""
  vlm_url: default ""
  vlm_model: default ""
  vlm_rank: default ""
  vlm_when: default ""
  cameras: default ""
  joint_states: default ""
  protocol: default ""
  state_dir: default ""
  autostart: default "true"
  use_sim_time: default "false"
  executor: default "false"
  executor_config: default ""
  guard: default "false"
  guard_config: default ""
  mode: default ""
  journal: default "true"
  journal_config: default ""
  journal_folder: default ""
  console: default "true"
  console_config: default ""
  console_port: default ""
  vlm_serve: default ""
  vlm_port: default "8000"
  namespace: default ""
launch ur5e.launch.py:
  config: default "SHARE/config/ur5e/supervisor.yaml"
  taught_model: default ""
  taught_camera: default ""
  vlm_url: default ""
  vlm_model: default ""
  vlm_rank: default ""
  vlm_when: default ""
  cameras: default ""
  joint_states: default ""
  protocol: default ""
  state_dir: default ""
  autostart: default "true"
  use_sim_time: default "false"
  executor: default "false"
  executor_config: default ""
  guard: default "true"
  guard_config: default ""
  mode: default ""
  journal: default "true"
  journal_config: default ""
  journal_folder: default ""
  console: default "true"
  console_config: default ""
  console_port: default ""
  vlm_serve: default ""
  vlm_port: default "8000"
  namespace: default ""
message Acknowledge request:
  operator_name: field 1, string
  extra: field 2, sequence<diagnostic_msgs/KeyValue>
message Acknowledge response:
  accepted: field 1, boolean
  reason: field 2, string
  extra: field 3, sequence<diagnostic_msgs/KeyValue>
message Approve request:
  operator_name: field 1, string
  correction_id: field 2, string
  approved: field 3, boolean
  reason: field 4, string
  extra: field 5, sequence<diagnostic_msgs/KeyValue>
message Approve response:
  accepted: field 1, boolean
  reason: field 2, string
  extra: field 3, sequence<diagnostic_msgs/KeyValue>
message Correction:
  header: field 1, std_msgs/Header
  run_id: field 2, string
  step_id: field 3, string
  correction_id: field 4, string
  remedy: field 5, labrobfail_supervisor/Remedy
  expires: field 6, builtin_interfaces/Time
  attempt: field 7, uint32
  failure_type: field 8, string
  detector: field 9, string
  extra: field 10, sequence<diagnostic_msgs/KeyValue>
message CorrectionResult:
  header: field 1, std_msgs/Header
  run_id: field 2, string
  step_id: field 3, string
  correction_id: field 4, string
  outcome: field 5, string
  reason: field 6, string
  extra: field 7, sequence<diagnostic_msgs/KeyValue>
  APPLIED: constant "applied"
  REJECTED: constant "rejected"
  INTERRUPTED: constant "interrupted"
message GateState:
  header: field 1, std_msgs/Header
  run_id: field 2, string
  step_id: field 3, string
  motion: field 4, string
  mode: field 5, string
  reason: field 6, string
  at_rest: field 7, boolean
  stop: field 8, labrobfail_supervisor/Stop
  extra: field 9, sequence<diagnostic_msgs/KeyValue>
  RUNNING: constant "running"
  HOLDING: constant "holding"
  CORRECTING: constant "correcting"
  STOPPED: constant "stopped"
message Inspect request:
  run_id: field 1, string
  step_id: field 2, string
  timeout_s: field 3, double
  allow_blind: field 4, boolean
  extra: field 5, sequence<diagnostic_msgs/KeyValue>
message Inspect response:
  state: field 1, string
  reason: field 2, string
  verdicts: field 3, sequence<labrobfail_supervisor/Verdict>
  extra: field 4, sequence<diagnostic_msgs/KeyValue>
message OperatorAction:
  header: field 1, std_msgs/Header
  action_id: field 2, string
  action: field 3, string
  operator_name: field 4, string
  detail: field 5, string
  accepted: field 6, boolean
  reason: field 7, string
  stop_id: field 8, string
  run_id: field 9, string
  step_id: field 10, string
  extra: field 11, sequence<diagnostic_msgs/KeyValue>
message Permit:
  header: field 1, std_msgs/Header
  run_id: field 2, string
  step_id: field 3, string
  allowed: field 4, boolean
  reason: field 5, string
  correction_id: field 6, string
  sender: field 7, string
  mode: field 8, string
  extra: field 9, sequence<diagnostic_msgs/KeyValue>
  ENFORCE: constant "enforce"
  SHADOW: constant "shadow"
  MAINTENANCE: constant "maintenance"
message Remedy:
  action: field 1, string
  translation_m: field 2, geometry_msgs/Vector3
  rotation_rad: field 3, geometry_msgs/Vector3
  frame: field 4, string
  target: field 5, string
  text: field 6, string
  extra: field 7, sequence<diagnostic_msgs/KeyValue>
  SHIFT: constant "shift"
  ROTATE: constant "rotate"
  REGRASP: constant "regrasp"
  OPEN_GRIPPER: constant "open_gripper"
  CLOSE_GRIPPER: constant "close_gripper"
  FINISH_MOTION: constant "finish_motion"
  REDO_STEP: constant "redo_step"
  GO_TO_STEP: constant "go_to_step"
  PICK_OBJECT: constant "pick_object"
  PUT_BACK: constant "put_back"
message RequestStop request:
  operator_name: field 1, string
  reason: field 2, string
  gentle: field 3, boolean
  extra: field 4, sequence<diagnostic_msgs/KeyValue>
message RequestStop response:
  accepted: field 1, boolean
  reason: field 2, string
  extra: field 3, sequence<diagnostic_msgs/KeyValue>
message Reset request:
  operator_name: field 1, string
  reason: field 2, string
  override_s: field 3, double
  extra: field 4, sequence<diagnostic_msgs/KeyValue>
message Reset response:
  accepted: field 1, boolean
  reason: field 2, string
  extra: field 3, sequence<diagnostic_msgs/KeyValue>
message Resume request:
  operator_name: field 1, string
  action: field 2, string
  extra: field 3, sequence<diagnostic_msgs/KeyValue>
  REDO: constant "redo"
  CONTINUE: constant "continue"
  ABORT: constant "abort"
message Resume response:
  accepted: field 1, boolean
  reason: field 2, string
  extra: field 3, sequence<diagnostic_msgs/KeyValue>
message SetMode request:
  operator_name: field 1, string
  mode: field 2, string
  extra: field 3, sequence<diagnostic_msgs/KeyValue>
  ENFORCE: constant "enforce"
  MAINTENANCE: constant "maintenance"
message SetMode response:
  accepted: field 1, boolean
  reason: field 2, string
  extra: field 3, sequence<diagnostic_msgs/KeyValue>
message StartProtocol request:
  protocol: field 1, string
  extra: field 2, sequence<diagnostic_msgs/KeyValue>
message StartProtocol response:
  accepted: field 1, boolean
  reason: field 2, string
  extra: field 3, sequence<diagnostic_msgs/KeyValue>
  run_id: field 4, string
message Step:
  header: field 1, std_msgs/Header
  run_id: field 2, string
  step_id: field 3, string
  phase: field 4, string
  holding: field 5, string
  sequence: field 6, uint32
  protocol_yaml: field 7, string
  extra: field 8, sequence<diagnostic_msgs/KeyValue>
  APPROACH: constant "approach"
  INSPECT: constant "inspect"
  ACT: constant "act"
  LEAVE: constant "leave"
  CORRECT: constant "correct"
  FINISHED: constant "finished"
  ABORTED: constant "aborted"
message Stop:
  header: field 1, std_msgs/Header
  run_id: field 2, string
  step_id: field 3, string
  stop_id: field 4, string
  stage: field 5, string
  source: field 6, string
  rule: field 7, string
  reason: field 8, string
  severity: field 9, string
  failure_type: field 10, string
  freeze: field 11, boolean
  confirmed: field 12, boolean
  resumption: field 13, string
  covers: field 14, sequence<string>
  operator_name: field 15, string
  extra: field 16, sequence<diagnostic_msgs/KeyValue>
  SOURCE_OPERATOR: constant "operator"
  SOURCE_SUPERVISOR: constant "supervisor"
  SOURCE_GATE: constant "gate"
  SOURCE_ARM: constant "arm"
  LATCHED: constant "latched"
  ACKNOWLEDGED: constant "acknowledged"
  RESET: constant "reset"
  RELEASED: constant "released"
  REDO: constant "redo"
  CONTINUE: constant "continue"
  ABORT: constant "abort"
message Switch request:
  operator_name: field 1, string
  model: field 2, string
  mode: field 3, string
  extra: field 4, sequence<diagnostic_msgs/KeyValue>
  CONFIGURED: constant "configured"
message Switch response:
  accepted: field 1, boolean
  reason: field 2, string
  extra: field 3, sequence<diagnostic_msgs/KeyValue>
message Taxonomy:
  TARGET_POSITIONING_DEVIATION: constant "target_positioning_deviation"
  OPERATION_POSITION_ERROR: constant "operation_position_error"
  GRASP_TARGET_MISALIGNMENT: constant "grasp_target_misalignment"
  GRIPPER_CONTROL_FAILURE: constant "gripper_control_failure"
  OBJECT_SLIPPAGE: constant "object_slippage"
  POSE_CONTROL_ERROR: constant "pose_control_error"
  INCOMPLETE_TRAJECTORY: constant "incomplete_trajectory"
  SEQUENCE_REVERSAL: constant "sequence_reversal"
  STEP_OMISSION: constant "step_omission"
  PROTOCOL_VIOLATION: constant "protocol_violation"
  IMPROPER_HANDLING: constant "improper_handling"
  PERCEPTION: constant "perception"
  GRASPING: constant "grasping"
  MOTION: constant "motion"
  LOGIC: constant "logic"
  SAFETY: constant "safety"
  MINOR: constant "minor"
  RECOVERABLE: constant "recoverable"
  CRITICAL: constant "critical"
  CATASTROPHIC: constant "catastrophic"
message Verdict:
  header: field 1, std_msgs/Header
  run_id: field 2, string
  step_id: field 3, string
  detector: field 4, string
  state: field 5, string
  score: field 6, double
  failure_type: field 7, string
  category: field 8, string
  severity: field 9, string
  onset_frame: field 10, int64
  onset: field 11, builtin_interfaces/Time
  reason: field 12, string
  remedy: field 13, labrobfail_supervisor/Remedy
  view: field 14, string
  region: field 15, sequence<double>
  response: field 16, string
  extra: field 17, sequence<diagnostic_msgs/KeyValue>
  OK: constant "ok"
  FAILURE: constant "failure"
  UNKNOWN: constant "unknown"
  RESPONSE_NONE: constant "none"
  RESPONSE_ALERT: constant "alert"
  RESPONSE_HOLD: constant "hold"
  RESPONSE_CORRECT: constant "correct"
  RESPONSE_STOP: constant "stop"
  RESPONSE_EMERGENCY_STOP: constant "emergency_stop"
metrics:
  labrobfail_state: gauge by cell, state
  labrobfail_mode: gauge by cell, mode
  labrobfail_health: gauge by cell, part
  labrobfail_picture_age_seconds: gauge by camera, cell
  labrobfail_alerts_unacknowledged: gauge by cell
  labrobfail_notifications_waiting: gauge by cell
  labrobfail_incidents_total: counter by cell
  labrobfail_stops_total: counter by cell
  labrobfail_false_alarms: gauge by cell
node bench:
  publishes joint_states: sensor_msgs/JointState, reliable, volatile
  publishes camera/front/image_raw/compressed: sensor_msgs/CompressedImage, reliable, volatile
  publishes camera/side/image_raw/compressed: sensor_msgs/CompressedImage, reliable, volatile
  publishes camera/wrist/image_raw/compressed: sensor_msgs/CompressedImage, reliable, volatile
  subscribes to arm_controller/joint_trajectory: trajectory_msgs/JointTrajectory, reliable, volatile
  serves arm_controller/halt: std_srvs/Trigger
  serves bench/truth: std_srvs/Trigger
node executor:
  publishes arm_controller/joint_trajectory: trajectory_msgs/JointTrajectory, reliable, volatile, lifespan 0.25 s
  publishes supervisor/step: labrobfail_supervisor/Step, reliable, volatile
  publishes supervisor/correction_result: labrobfail_supervisor/CorrectionResult, reliable, volatile
  publishes supervisor/gate_state: labrobfail_supervisor/GateState, reliable, volatile
  subscribes to arm_controller/controller_state: control_msgs/JointTrajectoryControllerState, best_effort, volatile
  subscribes to supervisor/stop: labrobfail_supervisor/Stop, reliable, transient_local, the last 10
  subscribes to supervisor/permit: labrobfail_supervisor/Permit, reliable, volatile, lifespan 0.25 s
  subscribes to supervisor/correction: labrobfail_supervisor/Correction, reliable, volatile
  subscribes to joint_states: sensor_msgs/JointState, best_effort, volatile
  serves executor/start: labrobfail_supervisor/StartProtocol
  serves executor/abort: std_srvs/Trigger
  serves gate/hold_drill: std_srvs/Trigger
  calls supervisor/inspect: labrobfail_supervisor/Inspect
node guard:
  publishes supervisor/step: labrobfail_supervisor/Step, reliable, volatile
  publishes supervisor/correction_result: labrobfail_supervisor/CorrectionResult, reliable, volatile
  publishes supervisor/gate_state: labrobfail_supervisor/GateState, reliable, volatile
  publishes /diagnostics: diagnostic_msgs/DiagnosticArray, reliable, volatile
  subscribes to supervisor/stop: labrobfail_supervisor/Stop, reliable, transient_local, the last 10
  subscribes to supervisor/permit: labrobfail_supervisor/Permit, reliable, volatile, lifespan 0.25 s
  subscribes to supervisor/correction: labrobfail_supervisor/Correction, reliable, volatile
  subscribes to joint_states: sensor_msgs/JointState, best_effort, volatile
  subscribes to supervisor/roster: std_msgs/String, reliable, transient_local, the last 1
  serves gate/hold_drill: std_srvs/Trigger
  calls supervisor/inspect: labrobfail_supervisor/Inspect
node journal:
  publishes /diagnostics: diagnostic_msgs/DiagnosticArray, reliable, volatile
  subscribes to supervisor/roster: std_msgs/String, reliable, transient_local, the last 1
  subscribes to supervisor/step: labrobfail_supervisor/Step, reliable, volatile
  subscribes to supervisor/correction_result: labrobfail_supervisor/CorrectionResult, reliable, volatile
  subscribes to supervisor/gate_state: labrobfail_supervisor/GateState, reliable, volatile
  subscribes to supervisor/verdict: labrobfail_supervisor/Verdict, reliable, volatile
  subscribes to supervisor/correction: labrobfail_supervisor/Correction, reliable, transient_local, the last 50
  subscribes to supervisor/stop: labrobfail_supervisor/Stop, reliable, transient_local, the last 10
  subscribes to supervisor/permit: labrobfail_supervisor/Permit, best_effort, volatile
  subscribes to supervisor/operator_action: labrobfail_supervisor/OperatorAction, reliable, transient_local, the last 200
  subscribes to supervisor/lifted: labrobfail_supervisor/Stop, reliable, transient_local, the last 50
node service:
  publishes supervisor/operator_action: labrobfail_supervisor/OperatorAction, reliable, transient_local, the last 200
  publishes service/state: std_msgs/String, reliable, transient_local, the last 1
  publishes /diagnostics: diagnostic_msgs/DiagnosticArray, reliable, volatile
  subscribes to supervisor/permit: labrobfail_supervisor/Permit, best_effort, volatile
  subscribes to supervisor/gate_state: labrobfail_supervisor/GateState, best_effort, volatile
  subscribes to supervisor/stop: labrobfail_supervisor/Stop, reliable, transient_local, the last 10
  subscribes to /diagnostics: diagnostic_msgs/DiagnosticArray, reliable, volatile
  serves service/switch: labrobfail_supervisor/Switch
node simulator:
  publishes simulator/state: std_msgs/String, reliable, transient_local, the last 1
  serves simulator/start: labrobfail_supervisor/StartProtocol
node supervisor:
  publishes supervisor/stop: labrobfail_supervisor/Stop, reliable, transient_local, the last 1
  publishes supervisor/correction: labrobfail_supervisor/Correction, reliable, transient_local, the last 50
  publishes supervisor/permit: labrobfail_supervisor/Permit, reliable, volatile, lifespan 0.25 s
  publishes supervisor/verdict: labrobfail_supervisor/Verdict, reliable, volatile
  publishes supervisor/operator_action: labrobfail_supervisor/OperatorAction, reliable, transient_local, the last 200
  publishes supervisor/lifted: labrobfail_supervisor/Stop, reliable, transient_local, the last 50
  publishes supervisor/roster: std_msgs/String, reliable, transient_local, the last 1
  publishes supervisor/motion_allowed: std_msgs/Bool, reliable, volatile, lifespan 0.25 s
  publishes /diagnostics: diagnostic_msgs/DiagnosticArray, reliable, volatile
  subscribes to camera/image_raw: sensor_msgs/Image, best_effort, volatile
  subscribes to joint_states: sensor_msgs/JointState, best_effort, volatile
  subscribes to supervisor/step: labrobfail_supervisor/Step, reliable, volatile
  subscribes to supervisor/correction_result: labrobfail_supervisor/CorrectionResult, reliable, volatile
  subscribes to supervisor/gate_state: labrobfail_supervisor/GateState, best_effort, volatile
  serves supervisor/inspect: labrobfail_supervisor/Inspect
  serves supervisor/request_stop: labrobfail_supervisor/RequestStop
  serves supervisor/acknowledge: labrobfail_supervisor/Acknowledge
  serves supervisor/reset: labrobfail_supervisor/Reset
  serves supervisor/resume: labrobfail_supervisor/Resume
  serves supervisor/set_mode: labrobfail_supervisor/SetMode
  serves supervisor/approve: labrobfail_supervisor/Approve
parameters of bench:
  scenario: text, default "pick_place"
  fault: text, default "none"
  seed: integer, default 0
  split = seen: choice
  split = novel_objects: choice
  split = novel_scenes: choice
  split = novel_both: choice
  split = novel_cells: choice
  split: choice or null, default null
  cell: null or text, default null
parameters of console:
  config: null or text, default null
  host: text, default ""
  port: integer or null, default null
  people: null or text, default null
  title: text, default ""
parameters of executor:
  config: null or text, default null
  mode = enforce: choice
  mode = shadow: choice
  mode: choice or null, default null
  protocol: null or text, default null
  policy: text, default ""
  autostart: boolean, default false
  state_dir: null or text, default null
parameters of faulty_executor:
  scenario: text, default ""
  fault: text, required
  seed: integer, default 0
  split = seen: choice
  split = novel_objects: choice
  split = novel_scenes: choice
  split = novel_both: choice
  split = novel_cells: choice
  split: choice or null, default null
  cell: null or text, default null
  config: null or text, default null
  mode = enforce: choice
  mode = shadow: choice
  mode: choice or null, default null
  protocol: text, required
  policy: text, default ""
  autostart: boolean, default false
  state_dir: null or text, default null
parameters of guard:
  config: null or text, default null
  mode = enforce: choice
  mode = shadow: choice
  mode: choice or null, default null
  state_dir: null or text, default null
parameters of journal:
  config: null or text, default null
  folder: null or text, default null
  state_dir: null or text, default null
parameters of supervisor:
  config: null or text, default null
  cameras: list of (text), default []
  joint_states: text, default ""
  protocol: null or text, default null
  taught_model: null or text, default null
  taught_camera: text, default ""
  vlm_url: text, default ""
  vlm_model: text, default ""
  vlm_rank: integer or null, default null
  vlm_when: text, default ""
  gate_config: null or text, default null
  state_dir: null or text, default null
  autostart: boolean, default true
python Aborted:
  (base): Exception
python AbsoluteActions:
  (base): Recovery
  __init__: method, gives None
python AbsoluteActions.__init__:
  gripper: keyword, int | None, default -1
python Correction:
  (base): object
  __init__: method, gives None
python Correction.__init__:
  stamp_ns: position 1, int, required
  correction_id: position 2, str, required
  run_id: position 3, str, required
  step_id: position 4, str, required
  remedy: position 5, Remedy, required
  expires_ns: position 6, int, required
  attempt: position 7, int, default 1
  failure_type: position 8, FailureType | None, default null
  detector: position 9, str, default ""
python Decision:
  (base): object
  may_move: property, bool
  verdict: property, Verdict | None
  __init__: method, gives None
python Decision.__init__:
  response: position 1, Response, required
  reason: position 2, str, default ""
  verdicts: position 3, tuple[Verdict, ...], default []
  correction: position 4, Correction | None, default null
  stop: position 5, Stop | None, default null
python Gate:
  (base): object
  __init__: method, gives None
  allowed: property, bool
  frozen: property, bool
  reason: property, str
  offset: property, Offset
  step: method, gives None
  wait: method, gives None
  inspect: method, gives None
  finish: method, gives None
  close: method, gives None
  __enter__: method, gives Self
  __exit__: method, gives None
python Gate.__init__:
  mode: keyword, str | None, default null
  config: keyword, Path | str | None, default null
  protocol: keyword, Path | str | None, default null
  move_tool: keyword, Callable[[tuple[float, float, float], tuple[float, float, float]], object] | None, default null
  tool_orientation: keyword, Callable[[], Iterable[float]] | None, default null
  gripper_loaded: keyword, Callable[[], bool] | None, default null
  corrections: keyword, Mapping[str, Callable[[Remedy], object]] | None, default null
  namespace: keyword, str, default ""
  state_dir: keyword, Path | str | None, default null
python Gate.close: {}
python Gate.finish: {}
python Gate.inspect:
  allow_blind: keyword, bool, default false
  timeout_s: keyword, float, default 86400
python Gate.step:
  step_id: position 1, str, required
  holding: keyword, str, default ""
  timeout_s: keyword, float, default 86400
python Gate.wait:
  timeout_s: keyword, float, default 86400
python InputError:
  (base): ValueError
python Observation:
  (base): object
  event: property, StepEvent | None
  corrected: property, bool
  __init__: method, gives None
python Observation.__init__:
  frames: position 1, FrameSet, required
  keyframes: position 2, tuple[Keyframe, ...], default []
  recent: position 3, tuple[FrameSet, ...], default []
  protocol: position 4, Protocol | None, default null
  events: position 5, tuple[StepEvent, ...], default []
  joints: position 6, Joints | None, default null
  inspection_id: position 8, str, default ""
  paused: position 9, bool, default false
  alarm: position 10, str, default ""
  stopped: position 12, bool, default false
  cameras: position 16, Mapping[str, Placement], default "<factory>"
python Offset:
  (base): object
  apply: method, gives tuple[tuple[float, float, float], tuple[float, float, float, float]]
  __init__: method, gives None
python Offset.__init__:
  translation_m: position 1, tuple[float, float, float], default [0.0, 0.0, 0.0]
  rotation_rad: position 2, tuple[float, float, float], default [0.0, 0.0, 0.0]
python Offset.apply:
  position_m: position 1, Iterable[float], required
  orientation: position 2, Iterable[float], required
python RecordGoodEpisodes:
  (base): Wrapper
  __init__: method, gives None
  reset: method, gives tuple[Any, dict[str, Any]]
  step: method, gives tuple[Any, SupportsFloat, bool, bool, dict[str, Any]]
python RecordGoodEpisodes.__init__:
  env: position 1, Env[Any, Any], required
  folder: position 2, str | Path, required
  sensors: position 3, Sensors | None, default null
python RecordGoodEpisodes.reset:
  seed: keyword, int | None, default null
  options: keyword, dict[str, Any] | None, default null
python RecordGoodEpisodes.step:
  action: position 1, Any, required
python Redo:
  (base): Exception
  __init__: method, gives None
python Redo.__init__:
  step_id: position 1, str, required
python RelativeActions:
  (base): Recovery
  check: method, gives None
  __init__: method, gives None
python RelativeActions.__init__:
  position: position 1, Callable[[Any], Union[_Buffer, _SupportsArray[dtype[Any]], _NestedSequence[_SupportsArray[dtype[Any]]], complex, bytes, str, _NestedSequence[complex | bytes | str]]], required
  nudge: position 2, float, default 0.15
  gripper: keyword, int | None, default -1
python RelativeActions.check:
  observation: position 1, Any, required
  space: position 2, Box, required
python Remedy:
  (base): object
  wording: property, str
  __init__: method, gives None
python Remedy.__init__:
  action: position 1, Action, required
  translation_m: position 2, tuple[float, float, float], default [0.0, 0.0, 0.0]
  rotation_rad: position 3, tuple[float, float, float], default [0.0, 0.0, 0.0]
  frame: position 4, str, default "base"
  target: position 5, str, default ""
  text: position 6, str, default ""
python Sensors:
  (base): object
  time_s: method, gives float
  __init__: method, gives None
python Sensors.__init__:
  images: position 1, Callable[[Any], Any] | None, default null
  joints: position 2, Callable[[Any], Mapping[str, float]] | None, default null
  every: position 3, int, default 3
python Sensors.time_s:
  step: position 1, int, required
python Stop:
  (base): object
  released: property, bool
  __init__: method, gives None
python Stop.__init__:
  stamp_ns: position 1, int, required
  stop_id: position 2, str, required
  source: position 3, Source, required
  rule: position 4, str, required
  reason: position 5, str, required
  severity: position 6, Severity, default "critical"
  failure_type: position 7, FailureType | None, default null
  freeze: position 8, bool, default false
  stage: position 9, StopStage, default "latched"
  confirmed: position 10, bool, default false
  resumption: position 11, Resumption | None, default null
  covers: position 12, tuple[str, ...], default []
  operator_name: position 13, str, default ""
  run_id: position 14, str, default ""
  step_id: position 15, str, default ""
python Supervised:
  (base): Wrapper
  __init__: method, gives None
  reset: method, gives tuple[Any, dict[str, Any]]
  step: method, gives tuple[Any, SupportsFloat, bool, bool, dict[str, Any]]
python Supervised.__init__:
  env: position 1, Env[Any, Any], required
  detector: position 2, str | Path | Detector, required
  on_failure: position 3, Union[Literal['end', 'report'], Recovery], default "end"
  sensors: position 4, Sensors | None, default null
  attempts: position 5, int, default 5
python Supervised.reset:
  seed: keyword, int | None, default null
  options: keyword, dict[str, Any] | None, default null
python Supervised.step:
  action: position 1, Any, required
python Supervisor:
  (base): object
  __init__: method, gives None
  reset: method, gives None
  announce: method, gives None
  observe: method, gives Decision
  corrected: method, gives None
python Supervisor.__init__:
  detector: position 1, str | Path | Detector, required
  protocol: position 2, str | Path | Protocol | None, default null
python Supervisor.announce:
  step_id: position 1, str, required
  phase: position 2, Phase | str, default "act"
  holding: position 3, str, default ""
  extra: position 4, Mapping[str, str] | None, default null
python Supervisor.corrected:
  applied: position 1, bool, default true
python Supervisor.observe:
  images: position 1, Union[_Buffer, _SupportsArray[dtype[Any]], _NestedSequence[_SupportsArray[dtype[Any]]], complex, bytes, str, _NestedSequence[complex | bytes | str], Mapping[str, Union[_Buffer, _SupportsArray[dtype[Any]],
    _NestedSequence[_SupportsArray[dtype[Any]]], complex, bytes, str, _NestedSequence[complex | bytes | str]]]], required
  time_s: position 2, float, required
  joints: position 3, Mapping[str, float] | None, default null
python Supervisor.reset:
  protocol: position 1, str | Path | Protocol | None, default null
  under_way: position 2, bool, default false
python Verdict:
  (base): object
  rule: property, str
  weight: property, int
  __init__: method, gives None
python Verdict.__init__:
  state: position 1, State, required
  score: position 2, float, default 0
  failure_type: position 3, FailureType | None, default null
  severity: position 4, Severity | None, default null
  onset_frame: position 5, int, default -1
  reason: position 7, str, default ""
  remedy: position 8, Remedy | None, default null
  view: position 9, str, default ""
  region: position 10, tuple[float, ...], default []
  extra: position 11, Mapping[str, str], default "<factory>"
  detector: position 12, str, default ""
  run_id: position 14, str, default ""
  step_id: position 15, str, default ""
  response: position 16, Response, default "none"
python read_episodes:
  folder: position 1, str | Path, required
python teach:
  runs: position 1, str | Path | Iterable[str | Path], required
  out: position 2, str | Path, required
  false_alarm_rate: position 3, float, default 0.05
  backbone: position 4, str | Path, default "facebook/dinov2-small"
reply of GET /api/cells/{cell}:
  name: key
  title: key
  state: key
  reason: key
  mode: key
  gate: key
  activity: key
  progress: key
  run: key
  run.id: key
  run.run_id: key
  run.source: key
  run.protocol: key
  run.mode: key
  run.started_at: key
  run.ended_at: key
  run.outcome: key
  run.step_id: key
  run.summary: key
  run.went_well: key
  run.corrections: key
  run.incidents: key
  run.incidents.id: key
  run.incidents.onset_at: key
  run.incidents.severity: key
  run.incidents.headline: key
  run.incidents.did: key
  run.incidents.label: key
  run.mark: key
  run.marked_by: key
  run.note: key
  run.recorded: key
  run.no_recording: key
  run_id: key
  step_id: key
  protocol: key
  steps: key
  steps.id: key
  steps.description: key
  steps.irreversible: key
  stop: key
  next_step: key
  stops_in_s: key
  resumed: key
  proposal: key
  proposal.id: key
  proposal.text: key
  recording: key
  starts_runs: key
  cameras: key
  cameras.name: key
  cameras.age_s: key
  cameras.stale: key
  cameras.trouble: key
  health: key
  health.part: key
  health.level: key
  health.message: key
  alerts: key
  alerts.id: key
  alerts.kind: key
  alerts.mode: key
  alerts.opened_at: key
  alerts.onset_at: key
  alerts.ended_at: key
  alerts.protocol: key
  alerts.run: key
  alerts.run_id: key
  alerts.step_id: key
  alerts.severity: key
  alerts.type: key
  alerts.reason: key
  alerts.detector: key
  alerts.view: key
  alerts.region: key
  alerts.response: key
  alerts.proposal: key
  alerts.correction: key
  alerts.correction_outcome: key
  alerts.stop_rule: key
  alerts.stop_reason: key
  alerts.stage: key
  alerts.at_rest: key
  alerts.resumption: key
  alerts.stopped_by: key
  alerts.also_stopped_by: key
  alerts.gated: key
  alerts.headline: key
  alerts.how_bad: key
  alerts.step_description: key
  alerts.why: key
  alerts.did: key
  alerts.affected: key
  alerts.running: key
  alerts.to_do: key
  alerts.acknowledged_at: key
  alerts.acknowledged_by: key
  alerts.label: key
  alerts.label.judgement: key
  alerts.label.type: key
  alerts.label.severity: key
  alerts.label.correction: key
  alerts.label.note: key
  alerts.label.by: key
  alerts.label.at: key
  alerts.clip: key
  alerts.has_picture: key
  simulator: key
  resumed.stop_id: key
  resumed.action: key
  resumed.run_id: key
  resumed.step_id: key
reply of GET /api/cells/{cell}/incidents:
  id: key
  kind: key
  mode: key
  opened_at: key
  onset_at: key
  ended_at: key
  protocol: key
  run: key
  run_id: key
  step_id: key
  severity: key
  type: key
  reason: key
  detector: key
  view: key
  region: key
  response: key
  proposal: key
  correction: key
  correction_outcome: key
  stop_rule: key
  stop_reason: key
  stage: key
  at_rest: key
  resumption: key
  stopped_by: key
  also_stopped_by: key
  gated: key
  headline: key
  how_bad: key
  step_description: key
  why: key
  did: key
  affected: key
  running: key
  to_do: key
  acknowledged_at: key
  acknowledged_by: key
  label: key
  label.judgement: key
  label.type: key
  label.severity: key
  label.correction: key
  label.note: key
  label.by: key
  label.at: key
  clip: key
  has_picture: key
reply of GET /api/cells/{cell}/incidents.csv:
  cell: column 1
  id: column 2
  opened_at: column 3
  onset_at: column 4
  ended_at: column 5
  acknowledged_at: column 6
  acknowledged_by: column 7
  kind: column 8
  mode: column 9
  severity: column 10
  type: column 11
  response: column 12
  headline: column 13
  protocol: column 14
  run_id: column 15
  step_id: column 16
  detector: column 17
  reason: column 18
  stop_rule: column 19
  did: column 20
  affected: column 21
  label: column 22
  labelled_by: column 23
  note: column 24
  clip: column 25
  run: column 26
  stopped_by: column 27
  also_stopped_by: column 28
  labelled_type: column 29
  labelled_severity: column 30
  labelled_correction: column 31
reply of GET /api/cells/{cell}/incidents/{number}:
  id: key
  kind: key
  mode: key
  opened_at: key
  onset_at: key
  ended_at: key
  protocol: key
  run: key
  run_id: key
  step_id: key
  severity: key
  type: key
  reason: key
  detector: key
  view: key
  region: key
  response: key
  proposal: key
  correction: key
  correction_outcome: key
  stop_rule: key
  stop_reason: key
  stage: key
  at_rest: key
  resumption: key
  stopped_by: key
  also_stopped_by: key
  gated: key
  headline: key
  how_bad: key
  step_description: key
  why: key
  did: key
  affected: key
  running: key
  to_do: key
  acknowledged_at: key
  acknowledged_by: key
  label: key
  label.judgement: key
  label.type: key
  label.severity: key
  label.correction: key
  label.note: key
  label.by: key
  label.at: key
  clip: key
  has_picture: key
  timeline: key
  timeline.at: key
  timeline.what: key
  timeline.detail: key
  timeline.by: key
  timeline.refusal: key
reply of GET /api/cells/{cell}/shadow:
  hours: key
  runs: key
  runs_disturbed: key
  stops: key
  corrections: key
  holds: key
  alerts: key
  confirmed: key
  false_alarms: key
  unlabelled: key
  missed: key
  stops_per_hour: key
  false_alarms_per_hour: key
  text: key
roster:
  cameras: mapping of (section), default {}
  joint_states: text, default ""
  protocol: null or protocol, default null
  intended: boolean, default false
  leaving: boolean, default false
roster / cameras:
  topic: text, required
  compressed: boolean, required
  view: text, required
  required: boolean, default true
route DELETE /api/session: {}
route GET /api/cells: {}
route GET /api/cells/{cell}: {}
route GET /api/cells/{cell}/actions:
  ?before: integer, default 4611686018427387904
  ?limit: integer, default 50
route GET /api/cells/{cell}/incidents:
  ?since: null or text, default null
  ?until: null or text, default null
  ?mode = enforce: choice
  ?mode = shadow: choice
  ?mode = maintenance: choice
  ?mode: choice or null, default null
  ?run_id: text, default ""
  ?text: text, default ""
  ?before: integer, default 4611686018427387904
  ?limit: integer, default 50
  ?kind = failure: choice
  ?kind = stop: choice
  ?kind = hold: choice
  ?kind = unsure: choice
  ?kind = lost_contact: choice
  ?kind = missed: choice
  ?kind: choice or null, default null
  ?severity = minor: choice
  ?severity = recoverable: choice
  ?severity = critical: choice
  ?severity = catastrophic: choice
  ?severity: choice or null, default null
  ?type = target_positioning_deviation: choice
  ?type = operation_position_error: choice
  ?type = grasp_target_misalignment: choice
  ?type = gripper_control_failure: choice
  ?type = object_slippage: choice
  ?type = pose_control_error: choice
  ?type = incomplete_trajectory: choice
  ?type = sequence_reversal: choice
  ?type = step_omission: choice
  ?type = protocol_violation: choice
  ?type = improper_handling: choice
  ?type: choice or null, default null
  ?label = confirmed: choice
  ?label = false_alarm: choice
  ?label = missed: choice
  ?label = none: choice
  ?label: choice or null, default null
  ?run: integer or null, default null
route GET /api/cells/{cell}/incidents.csv:
  ?since: null or text, default null
  ?until: null or text, default null
  ?mode = enforce: choice
  ?mode = shadow: choice
  ?mode = maintenance: choice
  ?mode: choice or null, default null
  ?run_id: text, default ""
  ?text: text, default ""
  ?before: integer, default 4611686018427387904
  ?limit: integer, default 50
  ?kind = failure: choice
  ?kind = stop: choice
  ?kind = hold: choice
  ?kind = unsure: choice
  ?kind = lost_contact: choice
  ?kind = missed: choice
  ?kind: choice or null, default null
  ?severity = minor: choice
  ?severity = recoverable: choice
  ?severity = critical: choice
  ?severity = catastrophic: choice
  ?severity: choice or null, default null
  ?type = target_positioning_deviation: choice
  ?type = operation_position_error: choice
  ?type = grasp_target_misalignment: choice
  ?type = gripper_control_failure: choice
  ?type = object_slippage: choice
  ?type = pose_control_error: choice
  ?type = incomplete_trajectory: choice
  ?type = sequence_reversal: choice
  ?type = step_omission: choice
  ?type = protocol_violation: choice
  ?type = improper_handling: choice
  ?type: choice or null, default null
  ?label = confirmed: choice
  ?label = false_alarm: choice
  ?label = missed: choice
  ?label = none: choice
  ?label: choice or null, default null
  ?run: integer or null, default null
route GET /api/cells/{cell}/incidents/{number}: {}
route GET /api/cells/{cell}/incidents/{number}/clip: {}
route GET /api/cells/{cell}/incidents/{number}/clip.mcap: {}
route GET /api/cells/{cell}/incidents/{number}/frame.jpg:
  ?view: text, required
  ?offset_s: number, default 0
route GET /api/cells/{cell}/incidents/{number}/onset.jpg: {}
route GET /api/cells/{cell}/incidents/{number}/report: {}
route GET /api/cells/{cell}/models/{number}/report:
  ?trial: boolean, default false
route GET /api/cells/{cell}/notifications:
  ?limit: integer, default 50
route GET /api/cells/{cell}/runs:
  ?since: null or text, default null
  ?until: null or text, default null
  ?mode = enforce: choice
  ?mode = shadow: choice
  ?mode = maintenance: choice
  ?mode: choice or null, default null
  ?run_id: text, default ""
  ?text: text, default ""
  ?before: integer, default 4611686018427387904
  ?limit: integer, default 50
  ?outcome = finished: choice
  ?outcome = aborted: choice
  ?outcome = interrupted: choice
  ?outcome = unknown: choice
  ?outcome: choice or null, default null
  ?mark = good: choice
  ?mark = not_good: choice
  ?mark = none: choice
  ?mark: choice or null, default null
  ?recorded: boolean or null, default null
  ?with_incidents: boolean or null, default null
route GET /api/cells/{cell}/runs.csv:
  ?since: null or text, default null
  ?until: null or text, default null
  ?mode = enforce: choice
  ?mode = shadow: choice
  ?mode = maintenance: choice
  ?mode: choice or null, default null
  ?run_id: text, default ""
  ?text: text, default ""
  ?before: integer, default 4611686018427387904
  ?limit: integer, default 50
  ?outcome = finished: choice
  ?outcome = aborted: choice
  ?outcome = interrupted: choice
  ?outcome = unknown: choice
  ?outcome: choice or null, default null
  ?mark = good: choice
  ?mark = not_good: choice
  ?mark = none: choice
  ?mark: choice or null, default null
  ?recorded: boolean or null, default null
  ?with_incidents: boolean or null, default null
route GET /api/cells/{cell}/runs/{number}: {}
route GET /api/cells/{cell}/runs/{number}/frame.jpg:
  ?view: text, required
  ?offset_s: number, default 0
route GET /api/cells/{cell}/runs/{number}/recording: {}
route GET /api/cells/{cell}/runs/{number}/recording.mcap: {}
route GET /api/cells/{cell}/shadow:
  ?days: number, default 36500
route GET /api/cells/{cell}/simulator: {}
route GET /api/cells/{cell}/teaching: {}
route GET /api/cells/{cell}/views: {}
route GET /api/cells/{cell}/views/{camera}: {}
route GET /api/session: {}
route GET /metrics: {}
route POST /api/cells/{cell}/acknowledge:
  body: section, default null
route POST /api/cells/{cell}/approve:
  body: section, required
route POST /api/cells/{cell}/incidents/{number}/acknowledge:
  body: section, default null
route POST /api/cells/{cell}/incidents/{number}/label:
  body: section, required
route POST /api/cells/{cell}/incidents/{number}/withdraw:
  body: section, default null
route POST /api/cells/{cell}/inspect:
  body: section, default null
route POST /api/cells/{cell}/missed:
  body: section, required
route POST /api/cells/{cell}/mode:
  body: section, required
route POST /api/cells/{cell}/models:
  body: section, default null
route POST /api/cells/{cell}/models/{number}/cancel:
  body: section, default null
route POST /api/cells/{cell}/models/{number}/trial:
  body: section, default null
route POST /api/cells/{cell}/notifications/test:
  body: section, default null
route POST /api/cells/{cell}/reset:
  body: section, default null
route POST /api/cells/{cell}/resume:
  body: section, required
route POST /api/cells/{cell}/runs:
  body: section, default null
route POST /api/cells/{cell}/runs/{number}/mark:
  body: section, required
route POST /api/cells/{cell}/simulator:
  body: section, required
route POST /api/cells/{cell}/steps:
  body: section, required
route POST /api/cells/{cell}/stop: {}
route POST /api/cells/{cell}/switch:
  body: section, required
route POST /api/cells/{cell}/teaching/ignored:
  body: section, required
route POST /api/cells/{cell}/teaching/recording:
  body: section, required
route POST /api/session:
  body: section, required
values of BEAKER task:
  affordance_grounding: choice
  trajectory_planning: choice
  equipment_recognition: choice
  state_recognition: choice
  safety_recognition: choice
  apparatus_setup: choice
  operation_reasoning: choice
  step_reasoning: choice
  step_order_short: choice
  step_order_mid: choice
  step_order_long: choice
values of action:
  shift: choice
  rotate: choice
  regrasp: choice
  open_gripper: choice
  close_gripper: choice
  finish_motion: choice
  redo_step: choice
  go_to_step: choice
  pick_object: choice
  put_back: choice
values of bench inputs:
  cameras: choice
  all: choice
  blind: choice
values of category:
  perception: choice
  grasping: choice
  motion: choice
  logic: choice
  safety: choice
values of cause:
  misplaced_object: choice
  misplaced_seat: choice
  misplaced_workplace: choice
  wet_wall: choice
  scaled_physics: choice
  grasp_noise: choice
  seat_noise: choice
  work_noise: choice
  rotation_noise: choice
  weak_grip: choice
  stall: choice
  shallow_stir: choice
  reversed_steps: choice
  skipped_step: choice
  left_open: choice
  wrong_object: choice
  wrong_vessel: choice
  used_tip: choice
  incompatible_reagent: choice
  incompatible_vessel: choice
  hard_stir: choice
  tilted_carry: choice
  jerky_carry: choice
  hard_shake: choice
  carry_over_heat: choice
values of cell state:
  running: choice
  holding: choice
  stopped: choice
  no_contact: choice
values of device preset:
  franka: choice
  franka_gripper: choice
  joint_trajectory_controller: choice
  joint_trajectory_pause: choice
  moveit: choice
  moveit_servo: choice
  ur: choice
  xarm: choice
values of failure type:
  target_positioning_deviation: choice
  operation_position_error: choice
  grasp_target_misalignment: choice
  gripper_control_failure: choice
  object_slippage: choice
  pose_control_error: choice
  incomplete_trajectory: choice
  sequence_reversal: choice
  step_omission: choice
  protocol_violation: choice
  improper_handling: choice
values of finetune preset:
  qwen3-vl-8b: choice
  small: choice
  smolvlm2-256m: choice
values of incident kind:
  failure: choice
  stop: choice
  hold: choice
  unsure: choice
  lost_contact: choice
  missed: choice
values of label:
  confirmed: choice
  false_alarm: choice
  missed: choice
values of mode:
  enforce: choice
  shadow: choice
  maintenance: choice
values of motion:
  running: choice
  holding: choice
  correcting: choice
  stopped: choice
values of outcome:
  applied: choice
  rejected: choice
  interrupted: choice
values of phase:
  approach: choice
  inspect: choice
  act: choice
  leave: choice
  correct: choice
  finished: choice
  aborted: choice
values of response:
  none: choice
  alert: choice
  hold: choice
  correct: choice
  stop: choice
  emergency_stop: choice
values of resumption:
  redo: choice
  continue: choice
  abort: choice
values of scenario:
  acid_into_water: choice
  carry_past_heat: choice
  clean_tip: choice
  close_cabinet: choice
  dilution: choice
  discard_acid: choice
  fetch_vial: choice
  heating: choice
  open_cabinet: choice
  pick_place: choice
  pick_tube: choice
  pour: choice
  start_hotplate: choice
  titration: choice
  uncap_bottle: choice
  weighing: choice
values of severity:
  minor: choice
  recoverable: choice
  critical: choice
  catastrophic: choice
values of skill:
  pick: choice
  place: choice
  pour: choice
  stir: choice
  shake: choice
  pipette: choice
  insert: choice
  press: choice
  open: choice
  close: choice
  cap: choice
  uncap: choice
  wait: choice
  inspect: choice
values of source:
  operator: choice
  supervisor: choice
  gate: choice
  arm: choice
values of split:
  seen: choice
  novel_objects: choice
  novel_scenes: choice
  novel_both: choice
  novel_cells: choice
values of stage:
  latched: choice
  acknowledged: choice
  reset: choice
  released: choice
values of state:
  ok: choice
  failure: choice
  unknown: choice
