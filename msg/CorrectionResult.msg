# How a correction ended. Anything but "applied" latches a stop.

string APPLIED=applied
string REJECTED=rejected
string INTERRUPTED=interrupted

std_msgs/Header header
string run_id
string step_id
string correction_id
string outcome
string reason
diagnostic_msgs/KeyValue[] extra
