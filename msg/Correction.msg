# Apply at most once, at standstill, while the permit names it. Answer with a CorrectionResult.

std_msgs/Header header
string run_id
string step_id
string correction_id
Remedy remedy
builtin_interfaces/Time expires  # It must not begin after this.
uint32 attempt                   # From 1, for each step of each run.
string failure_type
string detector
diagnostic_msgs/KeyValue[] extra
