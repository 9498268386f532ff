"""A whole cell, as `labrobfail run` runs it.

ros2 launch labrobfail_supervisor cell.launch.py config:=cell.yaml
"""

import runpy
from pathlib import Path

from launch import LaunchDescription


def generate_launch_description() -> LaunchDescription:
    describe = runpy.run_path(str(Path(__file__).with_name("description.py")))["describe_cell"]
    return describe(__file__)
