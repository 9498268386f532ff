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
# "stop" is the id of the stop that is in force. "proposal" is the id of a correction that waits for
# approval, and "proposal_text" says what it would do. Each is there only while it applies.
# docs/interface.md has the other keys.
diagnostic_msgs/KeyValue[] extra
