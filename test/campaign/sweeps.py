"""The motion of a lab's own program: a joint that goes to and fro."""

from trajectory_msgs.msg import JointTrajectory

from labrobfail_supervisor.recordings.fields import time_fields
from labrobfail_supervisor.ros.messages import fill

END_RAD, SPEED_RAD_S = 1.0, 0.5


def far_end(angle_rad):
    return -END_RAD if angle_rad > 0 else END_RAD


def sweep(from_rad, to_rad):
    span_ns = round(max(abs(to_rad - from_rad) / SPEED_RAD_S, 0.3) * 1e9)
    point = {"positions": [to_rad], "velocities": [0.0], "time_from_start": time_fields(span_ns)}
    return fill(JointTrajectory(), {"joint_names": ["joint"], "points": [point]})
