# What a correction does: one action, with its numbers.

string SHIFT=shift
string ROTATE=rotate
string REGRASP=regrasp
string OPEN_GRIPPER=open_gripper
string CLOSE_GRIPPER=close_gripper
string FINISH_MOTION=finish_motion
string REDO_STEP=redo_step
string GO_TO_STEP=go_to_step
string PICK_OBJECT=pick_object
string PUT_BACK=put_back

string action                        # Empty if there is no remedy.
geometry_msgs/Vector3 translation_m
geometry_msgs/Vector3 rotation_rad   # A rotation vector, about the gripper's tip.
string frame                         # "base" or "tool".
string target                        # The step for go_to_step, the labware for pick_object.
string text                          # For people. Never executed.
diagnostic_msgs/KeyValue[] extra
