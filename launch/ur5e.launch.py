"""A UR5e with two RealSense cameras, in shadow mode. Start their drivers first.

ros2 launch labrobfail_supervisor ur5e.launch.py taught_model:=cell_model
"""

from labrobfail_supervisor.ros.bringup import supervisor_processes, ur5e_arguments
from labrobfail_supervisor.ros.launching import describe
from launch import LaunchDescription


def generate_launch_description() -> LaunchDescription:
    return describe(ur5e_arguments(), supervisor_processes)
