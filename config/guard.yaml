# The guard, and the Python gate. Every key is here with its default.
format: 1

mode: shadow                   # shadow: only an operator's stop acts. enforce: obey the supervisor.

joint_states: joint_states     # "" if the arm publishes none; nothing then checks that it stops.
                               # With the franka or xarm preset, the default is the arm's own topic.
joints: []                     # The joints to watch. Empty means all.

permit_timeout_s: 0.25         # The arm is held after this long without a permit.
joint_timeout_s: 0.3           # The arm is held after this long without joint states.
braking_s: 1.0                 # If the arm still moves this long into a hold, a stop latches.
max_hold_s: 30                 # A longer hold latches a stop, except the one at start-up.
                               # With null, the arm goes on whenever the permit comes back.

# What is held while there is no permit. To enforce, a guard needs at least one device.
devices: {}
# devices:
#   arm:
#     preset: joint_trajectory_controller      # A file in config/presets.
#     names: {controller: arm_controller}      # In place of the names at the top of that file.
#   hotplate:                  # Calls of your own. With a preset, they are added to its calls.
#     hold:                    # Made all at once when the permit is lost. A failure is a stop.
#       - service: hotplate/enable
#         type: std_srvs/srv/SetBool           # Any installed type.
#         payload: {data: false}
#         expect: {}           # Fields of the answer. `success` and `ok` must be true anyway.
#         repeat_s: 0.5        # Made again this often. With 0, only until it is accepted.
#         optional: false      # If true, its type or its receiver may be missing.
#     stop:                    # Made on a latched stop. By default, the hold's calls.
#       - topic: hotplate/setpoint
#         type: std_msgs/msg/Float64
#         payload: {data: 0}
#         latched: false       # Publish it transient-local.
#     release:                 # Made in order when the permit is back, if a call above was accepted.
#       - service: hotplate/enable             # The gate cannot know if the hotplate was on before,
#         type: std_srvs/srv/SetBool           # so leave this out unless it always was.
#         payload: {data: true}
#         after: hold          # What it undoes: hold, stop or either. The default is either.
#         afresh: false        # Also at start-up and after an abort. An arm's release needs true.

# A service of your program that turns a tilted vessel upright and then answers, within 3 s. The guard
# calls it before it holds the devices, and enforces no protocol with a pour without it.
safe_stop: null                # Such as {service: my_program/turn_upright, type: std_srvs/srv/Trigger}

corrections:                   # The Python gate's totals for one step. A guard refuses them all.
  attempts: 2
  distance_m: 0.1
  angle_rad: 0.5
