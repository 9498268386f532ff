"""The whole loop on the MuJoCo bench: bench, executor, supervisor, journal and console.

ros2 launch labrobfail_supervisor sim.launch.py scenario:=pour fault:=operation_position_error
"""

import atexit
import shutil
from pathlib import Path
from tempfile import mkdtemp

from labrobfail_supervisor.ros.bringup import SIM_ARGUMENTS, sim_processes
from labrobfail_supervisor.ros.launching import describe
from launch import LaunchDescription


def generate_launch_description() -> LaunchDescription:
    state_dir = Path(mkdtemp(prefix="labrobfail-"))
    atexit.register(shutil.rmtree, state_dir, ignore_errors=True)
    return describe(SIM_ARGUMENTS, lambda arguments: sim_processes(arguments, state_dir), state_dir)
