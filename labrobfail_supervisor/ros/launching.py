"""The program `launch_plan`, which tells the launch files what to declare and what to start.

They run under a Python that cannot import this package. `launch_plan arguments` and
`launch_plan plan` each read a request as JSON, and write the answer as one line of JSON.
"""

import json
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path, PurePosixPath
from typing import Any

from rclpy.exceptions import InvalidNamespaceException
from rclpy.validate_namespace import validate_namespace

from labrobfail_supervisor.core.errors import InputError
from labrobfail_supervisor.ros.bringup import (
    NODE_ENVIRONMENT,
    SERVER_ARGUMENTS,
    SIM_ARGUMENTS,
    SUPERVISOR_ARGUMENTS,
    Arguments,
    Process,
    auxiliary_processes,
    own_flags,
    parameter_flags,
    sim_processes,
    supervisor_processes,
    ur5e_arguments,
    with_server,
)


def declared_arguments(launch_file: str) -> Arguments:
    """Give the default and the description of each argument of the launch file of that name."""
    own = {
        "sim.launch.py": SIM_ARGUMENTS,
        "supervisor.launch.py": SUPERVISOR_ARGUMENTS,
        "ur5e.launch.py": ur5e_arguments(),
    }
    namespace = ("", "Puts the whole cell under this namespace.")
    return {**own[launch_file], **SERVER_ARGUMENTS, "namespace": namespace}


def plan(
    launch_file: str,
    arguments: Mapping[str, str],
    programs: str,
    state_dir: str = "",
    outer_namespace: str = "/",
    outer_parameters: Sequence[str | Sequence[Any]] = (),
    outer_remaps: Sequence[Sequence[str]] = (),
) -> dict[str, Any]:
    """Give the command of the VLM's server, which may be empty, and how to run each node.

    `programs` is the folder of the nodes' programs, and `state_dir` is used if the arguments name
    none. The outer values are those of an including launch file; a parameter among them is a name
    with its value, or the path of a file. Raises `InputError` if an argument is wrong.
    """
    server, given = with_server(arguments)
    simulated = launch_file == "sim.launch.py"
    cell = sim_processes(given, Path(state_dir)) if simulated else supervisor_processes(given)
    shared = ["-r", f"__ns:={_namespace(outer_namespace, given.get('namespace', ''))}"]
    for source, target in outer_remaps:
        shared += ["-r", f"{source}:={target}"]
    for each in outer_parameters:
        shared += ["--params-file", each] if isinstance(each, str) else parameter_flags(*each)
    everyone = [*cell, *auxiliary_processes(given, state_dir)]
    return {"server": server, "nodes": [_node(each, Path(programs), shared) for each in everyone]}


def _namespace(outer: str, own: str) -> str:
    namespace = str(PurePosixPath(outer, own))
    try:
        validate_namespace(namespace)
    except InvalidNamespaceException as error:
        raise InputError(str(error)) from error
    return namespace


def _node(process: Process, programs: Path, shared: list[str]) -> dict[str, Any]:
    # The node's own parameters come last, so that they win.
    return {
        "command": [str(programs / process.program), "--ros-args", *shared, *own_flags(process)],
        "environment": NODE_ENVIRONMENT,
        "respawn": process.name == "journal",
        # The others are built to outlive each other, but without the bench there is no cell.
        "required": process.name == "bench",
    }


def main() -> None:
    if sys.argv[1:] not in (["arguments"], ["plan"]):
        sys.exit("launch_plan is for the package's launch files; run one with `ros2 launch`")
    request = json.load(sys.stdin)
    try:
        answer = plan(**request) if sys.argv[1] == "plan" else declared_arguments(**request)
    except InputError as error:
        print(error, file=sys.stderr)
        sys.exit(2)
    print(json.dumps(answer))
