"""Builds the launch description for each launch file in this folder.

`ros2` runs this under the system's Python, which lacks the package's dependencies. So it imports
only the standard library and `launch`, and asks the installed program `launch_plan` what to
declare and what to start. `labrobfail_supervisor.ros.launching` is that program.
"""

import json
import os
import subprocess
from pathlib import Path
from typing import Any

from launch.actions import (
    DeclareLaunchArgument,
    ExecuteProcess,
    OpaqueFunction,
    RegisterEventHandler,
    Shutdown,
)
from launch.event_handlers import OnProcessIO

from launch import LaunchDescription

PLANNER = "lib/labrobfail_supervisor/launch_plan"
ANSWER_WITHIN_S = 120


def describe(launch_file: str, state_dir: str = "") -> LaunchDescription:
    """Describe the launch file at that path. `state_dir` is used if its arguments name none."""
    name, planner = Path(launch_file).name, _find_planner(Path(launch_file))
    declared = _ask(planner, "arguments", {"launch_file": name})

    def start(context: Any) -> list[Any]:
        given = context.launch_configurations
        request = {
            "launch_file": name,
            "arguments": {key: given[key] for key in declared},
            "programs": str(planner.parent),
            "state_dir": state_dir,
            # Where launch_ros keeps what a launch file that includes this one has set.
            "outer_namespace": given.get("ros_namespace") or "/",
            "outer_parameters": given.get("global_params", []),
            "outer_remaps": given.get("ros_remaps", []),
        }
        plan = _ask(planner, "plan", request)
        nodes = [_node(**node) for node in plan["nodes"]]
        return _once_served(plan["server"], nodes) if plan["server"] else nodes

    declarations = [
        DeclareLaunchArgument(key, default_value=default, description=description)
        for key, (default, description) in declared.items()
    ]
    return LaunchDescription([*declarations, OpaqueFunction(function=start)])


def describe_cell(launch_file: str) -> LaunchDescription:
    """Describe a launch of `labrobfail run`, which itself starts and restarts the nodes."""
    program = _find_planner(Path(launch_file)).with_name("labrobfail")

    def start(context: Any) -> list[Any]:
        command = [str(program), "run", context.launch_configurations["config"]]
        ending = {"sigterm_timeout": "30", "on_exit": Shutdown()}
        return [ExecuteProcess(cmd=command, output="screen", **ending)]

    config = DeclareLaunchArgument("config", description="The cell's config, as for `run`.")
    return LaunchDescription([config, OpaqueFunction(function=start)])


def _find_planner(launch_file: Path) -> Path:
    """Look in the install that holds the launch file, and then in the sourced ones."""
    # Links are not followed, as --symlink-install's lead out of the install.
    own = launch_file.absolute().parent.parent.parent.parent
    sourced = filter(None, os.environ.get("AMENT_PREFIX_PATH", "").split(os.pathsep))
    for prefix in (own, *map(Path, sourced)):
        if (planner := prefix / PLANNER).is_file():
            return planner
    raise RuntimeError(f"{PLANNER} is not installed; build the package and source its setup file")


def _ask(planner: Path, question: str, request: dict[str, Any]) -> Any:
    answer = subprocess.run(
        [planner, question],
        input=json.dumps(request, default=str),
        capture_output=True,
        text=True,
        timeout=ANSWER_WITHIN_S,
    )
    if answer.returncode == 0:
        return json.loads(answer.stdout.splitlines()[-1])
    if answer.returncode < 0:
        raise RuntimeError(f"{planner.name} was interrupted")
    problem = answer.stderr.strip()
    if answer.returncode != 2:
        problem = (
            f"{planner} failed. Are the dependencies installed for the Python that built it, "
            f"as docs/installing.md describes?\n{problem}"
        )
    raise RuntimeError(problem)


def _node(command: list[str], environment: dict[str, str], respawn: bool, required: bool) -> Any:
    return ExecuteProcess(
        cmd=command,
        output="screen",
        # Read now: an including group's environment is gone by the time that a VLM is served.
        env={**os.environ, **environment},
        respawn=respawn,
        respawn_delay=2.0,
        on_exit=Shutdown() if required else None,
    )


def _once_served(command: list[str], waiting: list[Any]) -> list[Any]:
    """Start the server, and the waiting nodes once it answers.

    If the server dies later the nodes live on, so that the supervisor holds the arm.
    """

    def on_ready(event: Any) -> list[Any]:
        starting, waiting[:] = list(waiting), []
        return starting

    def on_exit(event: Any, context: Any) -> Any:
        return Shutdown(reason="the VLM could not be served") if waiting else None

    server = ExecuteProcess(
        cmd=command, name="vlm", output="screen", sigterm_timeout="30", on_exit=on_exit
    )
    # All that it writes to standard output is the line that says it is ready.
    return [RegisterEventHandler(OnProcessIO(target_action=server, on_stdout=on_ready)), server]
