"""From a list of processes to a launch description."""

from collections.abc import Callable, Mapping
from typing import Any

from launch.actions import DeclareLaunchArgument, OpaqueFunction, Shutdown
from launch_ros.actions import Node
from launch_ros.parameter_descriptions import ParameterValue

from labrobfail_supervisor.ros.bringup import Arguments, Process, ros_parameters
from launch import LaunchDescription


def describe(arguments: Arguments, processes: Callable[[Mapping[str, str]], list[Process]]) -> Any:
    def nodes(context: Any) -> list[Any]:
        given = context.launch_configurations
        return [_node(process, given["namespace"]) for process in processes(given)]

    everything = {**arguments, "namespace": ("", "Puts the whole cell under this namespace.")}
    declarations = [
        DeclareLaunchArgument(name, default_value=default, description=description)
        for name, (default, description) in everything.items()
    ]
    return LaunchDescription([*declarations, OpaqueFunction(function=nodes)])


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
        # The other two are built to outlive each other, but without the bench there is no cell.
        on_exit=Shutdown() if process.name == "bench" else None,
    )
