"""The ROS surface: messages, and launch arguments, and what the real nodes ask of rclpy."""

from contextlib import ExitStack, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import MagicMock, patch

import driver_msgs
from interface.schemas import model_keys, shown
from rclpy.node import Node
from rclpy.parameter import Parameter
from rclpy.qos import QoSProfile

from labrobfail_supervisor import msg, srv
from labrobfail_supervisor.files import share_directory
from labrobfail_supervisor.protocol.cell_setup import CellSetup
from labrobfail_supervisor.ros import (
    bench_node,
    console_node,
    executor_node,
    faulty_executor_node,
    guard_node,
    journal_node,
    launching,
    sim_parameters,
    supervisor_node,
    supervisor_parameters,
)
from labrobfail_supervisor.tools.service import simulator_panel
from labrobfail_supervisor.tools.service.node import ServiceNode

ROOT = Path(__file__).parents[2]
PARAMETERS = {
    "supervisor": supervisor_parameters.SupervisorParameters,
    "executor": executor_node.ExecutorParameters,
    "faulty_executor": faulty_executor_node.FaultyParameters,
    "guard": guard_node.GuardParameters,
    "journal": journal_node.JournalParameters,
    "console": console_node.ConsoleParameters,
    "bench": sim_parameters.SimParameters,
}


def messages():
    """From the generated classes, which the Makefile builds anew whenever msg/ or srv/ changes."""
    kinds = {path.stem: getattr(msg, path.stem) for path in ROOT.glob("msg/*.msg")}
    for path in ROOT.glob("srv/*.srv"):
        kinds[f"{path.stem} request"] = getattr(srv, path.stem).Request
        kinds[f"{path.stem} response"] = getattr(srv, path.stem).Response
    return {f"message {name}": _layout(kind) for name, kind in kinds.items()}


def _layout(kind):
    fields = enumerate(kind.get_fields_and_field_types().items(), 1)
    constants = (
        name for name in vars(kind) if name.isupper() and not name.startswith(("_", "SLOT"))
    )
    return {
        **{name: f"field {number}, {form}" for number, (name, form) in fields},
        **{name: f"constant {shown(getattr(kind, name))}" for name in constants},
    }


def parameters():
    found = model_keys("roster", CellSetup, {"Protocol": "protocol"})
    for name, model in PARAMETERS.items():
        found |= model_keys(f"parameters of {name}", model)
    return found


def launch_arguments():
    return {
        f"launch {path.name}": {
            name: f"default {shown(default.replace(str(share_directory()), 'SHARE'))}"
            for name, (default, _) in launching.declared_arguments(path.name).items()
        }
        for path in ROOT.glob("launch/*.launch.py")
        if path.name != "cell.launch.py"
    }


def endpoints():
    """With their default configs, except that a guard needs a device to publish its health."""
    guard = {"config": str(ROOT / "config/ur5e/guard.yaml")}
    driver_msgs.provide()
    found = {}
    with TemporaryDirectory() as folder, patch.object(bench_node.BenchNode, "_publish_frames"):
        state = {"state_dir": folder}
        for kind, given in (
            (supervisor_node.SupervisorNode, state),
            (executor_node.ExecutorNode, state),
            (guard_node.GuardNode, state | guard),
            (journal_node.JournalNode, state),
            (bench_node.BenchNode, {}),
        ):
            with _off_the_network(kind, given) as node:
                found[f"node {node.name}"] = _endpoints(node)
    running = MagicMock(plan=MagicMock(scenario="pick_place", namespace="", gate="executor"))
    with _off_the_network(ServiceNode, {}, running, str) as node:
        found["node service"] = _endpoints(node)
    with patch.object(simulator_panel, "BUILT_IN", ()):
        simulator_panel.SimulatorPanel(node := MagicMock(), running, print)
    return found | {"node simulator": _endpoints(node)}


@contextmanager
def _off_the_network(kind, given, *arguments):
    """The node's own code runs; what it inherits from rclpy only notes the calls."""
    base, ros = kind.__base__, MagicMock(spec=Node)
    ros.get_parameters_by_prefix.return_value = {k: Parameter(k, value=v) for k, v in given.items()}
    ros.get_namespace.return_value, ros.resolve_topic_name.side_effect = "/", str
    ros.get_clock().now().nanoseconds = 1
    ros.create_publisher.side_effect = lambda kind, *_, **__: MagicMock(msg_type=kind)
    inherited = {name: getattr(ros, name) for name in dir(Node) if not name.startswith("_")}

    class Offline(base):
        def __init__(self, name, **options):
            ros.name = name

        def trigger_configure(self):
            return self.on_configure(None)

        def trigger_activate(self):
            return self.on_activate(None)

    with ExitStack() as stack:
        stack.enter_context(patch("labrobfail_supervisor.ros.runtime.spin_while"))
        stack.enter_context(patch("labrobfail_supervisor.ros.gate_wiring.Devices"))
        stack.callback(type("Probe", (kind, Offline), inherited)(*arguments).finish)
        yield ros


def _endpoints(node):
    found = {}
    for verb, made, qos_at in (
        ("publishes", node.create_publisher, 2),
        ("subscribes to", node.create_subscription, 3),
        ("serves", node.create_service, None),
        ("calls", node.create_client, None),
    ):
        for call in made.call_args_list:
            kind, name = call.args[:2]
            qos = f", {_delivery(call.args[qos_at])}" if qos_at else ""
            found[f"{verb} {name}"] = f"{kind.__module__.split('.')[0]}/{kind.__name__}{qos}"
    return found


def _delivery(qos):
    """A queue's depth is left free, unless it says how much a late subscriber gets."""
    qos = QoSProfile(depth=qos) if isinstance(qos, int) else qos
    words = [qos.reliability.name.lower(), qos.durability.name.lower()]
    words += [f"the last {qos.depth}"] * (words[1] == "transient_local")
    for name in ("lifespan", "deadline", "liveliness_lease_duration"):
        if span_ns := getattr(qos, name).nanoseconds:
            words.append(f"{name} {span_ns / 1e9:g} s")
    return ", ".join(words)
