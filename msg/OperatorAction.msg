# A call of one of the operator's services, whether or not it was accepted.

std_msgs/Header header  # In the system's time, even where ROS time is simulated.
string action_id      # Unique. The latest are repeated to a late subscriber.
string action         # The service's name, such as "reset".
string operator_name
string detail         # What was asked for, and the reason given.
bool accepted
string reason         # Why not.
string stop_id        # The stop that it concerned, if any.
string run_id
string step_id
diagnostic_msgs/KeyValue[] extra
