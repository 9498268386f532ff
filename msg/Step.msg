# From the executor, whenever the step, its phase or what the hand holds changes. May be repeated.

string APPROACH=approach
string INSPECT=inspect
string ACT=act
string LEAVE=leave
string CORRECT=correct
string FINISHED=finished
string ABORTED=aborted

std_msgs/Header header
string run_id
string step_id
string phase          # Empty means "act". "finished" and "aborted" end the run.
string holding        # The labware that should now be firmly in the hand.
uint32 sequence       # Counts a run's events from 1. 0 if the executor does not count.
string protocol_yaml  # Optional. Used by a supervisor that was given no protocol of its own.
diagnostic_msgs/KeyValue[] extra
