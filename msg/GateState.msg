# From the executor's gate, on each change and 10 times a second.

string RUNNING=running
string HOLDING=holding
string CORRECTING=correcting
string STOPPED=stopped

std_msgs/Header header
string run_id   # Empty while no run is under way.
string step_id
string motion   # What the gate allows.
string mode     # "enforce" or "shadow".
string reason
bool at_rest    # Nothing is queued, no safe stop is left to make, and the joints are still.
Stop stop       # The gate's latch. Its stop_id is empty if there is none.
diagnostic_msgs/KeyValue[] extra
