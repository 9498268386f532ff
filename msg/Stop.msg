# The state of the latch. The arm must stand still at every stage but "released".

string SOURCE_OPERATOR=operator
string SOURCE_SUPERVISOR=supervisor
string SOURCE_GATE=gate
string SOURCE_ARM=arm

string LATCHED=latched
string ACKNOWLEDGED=acknowledged
string RESET=reset
string RELEASED=released

string REDO=redo
string CONTINUE=continue
string ABORT=abort

std_msgs/Header header
string run_id
string step_id
string stop_id
string stage
string source
string rule          # Which rule fired,
string reason        # and on what evidence.
string severity
string failure_type
bool freeze          # Stop at once, without the step's safe stop.
bool confirmed       # Joint states have shown the arm at rest.
string resumption    # How to go on once released. "abort" ends run_id at any stage.
string[] covers      # Every stop_id that this latch stands for. A release lifts only these.
string operator_name # Who last acted on it.
diagnostic_msgs/KeyValue[] extra
