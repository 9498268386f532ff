# move_group ends the trajectory under way. That does not latch and has no release, so use the
# controller's preset as well.
names:
  event: trajectory_execution_event
hold:
  - {topic: $event, type: std_msgs/msg/String, payload: {data: stop}, repeat_s: 0.1}
