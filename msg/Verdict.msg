# One detector's judgement. The header has the stamp of the frames that it judged.

string OK=ok
string FAILURE=failure
string UNKNOWN=unknown

string RESPONSE_NONE=none
string RESPONSE_ALERT=alert
string RESPONSE_HOLD=hold
string RESPONSE_CORRECT=correct
string RESPONSE_STOP=stop
string RESPONSE_EMERGENCY_STOP=emergency_stop

std_msgs/Header header
string run_id
string step_id
string detector
string state
float64 score                  # From 0, surely fine, to 1, surely failed.
string failure_type            # See Taxonomy. Empty if the detector cannot name it.
string category
string severity
int64 onset_frame              # The frame set in which it began, counted from 0; or -1.
builtin_interfaces/Time onset  # That set's stamp.
string reason
Remedy remedy
string view                    # The camera that shows it, if known,
float64[] region               # and where: left, top, right, bottom, from 0 to 1.
string response                # What it calls for; "none" while a failure is still unconfirmed.
diagnostic_msgs/KeyValue[] extra
