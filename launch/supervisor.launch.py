"""The supervisor beside a real arm.

ros2 launch labrobfail_supervisor supervisor.launch.py cameras:=camera/image_raw taught_model:=rack
"""

from labrobfail_supervisor.ros.bringup import SUPERVISOR_ARGUMENTS, supervisor_processes
from labrobfail_supervisor.ros.launching import describe
from launch import LaunchDescription


def generate_launch_description() -> LaunchDescription:
    return describe(SUPERVISOR_ARGUMENTS, supervisor_processes)
