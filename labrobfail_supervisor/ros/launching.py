"""From a list of processes to a launch description."""

from collections.abc import Callable, Mapping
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
from launch_ros.actions import Node
from launch_ros.parameter_descriptions import ParameterValue

from labrobfail_supervisor.ros.bringup import (
    NODE_ENVIRONMENT,
    SERVER_ARGUMENTS,
    Arguments,
    Process,
    bystander_processes,
    ros_parameters,
    with_server,
)
from launch import LaunchDescription


def describe(
    arguments: Arguments,
    processes: Callable[[Mapping[str, str]], list[Process]],
    state_dir: Path | str = "",
) -> Any:
    def nodes(context: Any) -> list[Any]:
        serve, given = with_server(context.launch_configurations)
        everyone = [*processes(given), *bystander_processes(given, state_dir)]
        cell = [_node(process, given["namespace"]) for process in everyone]
        return _once_served(serve, cell) if serve else cell

    namespace = {"namespace": ("", "Puts the whole cell under this namespace.")}
    everything = {**arguments, **SERVER_ARGUMENTS, **namespace}
    declarations = [
        DeclareLaunchArgument(name, default_value=default, description=description)
        for name, (default, description) in everything.items()
    ]
    return LaunchDescription([*declarations, OpaqueFunction(function=nodes)])


def _once_served(command: list[str], waiting: list[Any]) -> list[Any]:
    """If the server dies later the nodes live on, so that the supervisor holds the arm."""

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


def _node(process: Process, namespace: str) -> Any:
    parameters = {
        key: ParameterValue(value, value_type=type(value))
        for key, value in ros_parameters(process).items()
    }
    return Node(
        package="labrobfail_supervisor",
        executable=process.program,
        namespace=namespace or None,
        parameters=[parameters] if parameters else None,
        output="screen",
        additional_env=NODE_ENVIRONMENT,
        respawn=process.name == "journal",
        respawn_delay=2.0,
        # The others are built to outlive each other, but without the bench there is no cell.
        on_exit=Shutdown() if process.name == "bench" else None,
    )
