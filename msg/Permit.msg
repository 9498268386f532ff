# Sent 25 times a second. It means "watching", not "all is well". Silence means no.

string ENFORCE=enforce
string SHADOW=shadow
string MAINTENANCE=maintenance

std_msgs/Header header
string run_id
string step_id
bool allowed
string reason         # Why not.
string correction_id  # The one motion that may run although allowed is false.
string sender         # Differs between supervisors, and between starts of one.
string mode
diagnostic_msgs/KeyValue[] extra
