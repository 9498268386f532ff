"""Core values on ROS topics: types, quality of service and conversion."""

import array
import re
from collections.abc import Callable, Iterable, Mapping
from functools import cache
from importlib import import_module
from typing import Any, TypeVar

import numpy as np
from builtin_interfaces.msg import Duration as DurationMessage
from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus, KeyValue
from rclpy.duration import Duration
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy
from trajectory_msgs.msg import JointTrajectory, JointTrajectoryPoint

from labrobfail_supervisor.core.errors import InputError, not_one_of
from labrobfail_supervisor.core.health import Health, Level
from labrobfail_supervisor.core.signals import Correction, OperatorAction, Permit, Stop
from labrobfail_supervisor.recordings.fields import TOPICS, from_message, time_fields, to_fields


def diagnostics(node: Any, parts: Iterable[Health]) -> Any:
    array = DiagnosticArray()
    array.header.stamp = node.get_clock().now().to_msg()
    array.status = [
        DiagnosticStatus(
            level=bytes([part.level]),
            name=f"{node.get_fully_qualified_name().lstrip('/')}: {part.name}",
            message=str(part.message),
            hardware_id=node.get_namespace(),
            values=[KeyValue(key=key, value=str(value)) for key, value in part.values.items()],
        )
        for part in parts
    ]
    return array


def read_diagnostics(array: Any) -> dict[str, list[Health]]:
    """Return the statuses that `diagnostics` made, by namespace."""
    found: dict[str, list[Health]] = {}
    for status in array.status:
        node, _, part = status.name.partition(": ")
        namespace = status.hardware_id
        if part and namespace and f"/{node}".rpartition("/")[0] == namespace.rstrip("/"):
            level, values = Level(min(status.level[0], 2)), {p.key: p.value for p in status.values}
            found.setdefault(namespace, []).append(Health(part, level, status.message, values))
    return found


T = TypeVar("T")

# Best effort is compatible with every driver; a reliable subscriber gets nothing from some.
SENSOR_QOS = QoSProfile(depth=2, reliability=ReliabilityPolicy.BEST_EFFORT)
NEWEST_QOS = QoSProfile(depth=1, reliability=ReliabilityPolicy.BEST_EFFORT)
# A reliable subscriber would hold back every later state until a lost one has been sent again.
REPEATED_QOS = QoSProfile(depth=50, reliability=ReliabilityPolicy.BEST_EFFORT)
# A permit that waited in a queue must not count, nor a lost trajectory be sent again seconds later.
PERMIT_QOS = PERISHABLE_QOS = QoSProfile(depth=1, lifespan=Duration(seconds=0.25))
LATCHED_QOS = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
_QOS = {
    # Deep, or the supervisor's stop could push out another sender's before that is read.
    Stop: QoSProfile(depth=10, durability=DurabilityPolicy.TRANSIENT_LOCAL),
    Permit: PERMIT_QOS,
    OperatorAction: QoSProfile(depth=200, durability=DurabilityPolicy.TRANSIENT_LOCAL),
}
_RELIABLE = QoSProfile(depth=50)
# For a journal that starts late. A gate does not ask for old corrections, and gets none.
KEPT_QOS = QoSProfile(depth=50, durability=DurabilityPolicy.TRANSIENT_LOCAL)
_OFFERED_QOS = {**_QOS, Stop: LATCHED_QOS, Correction: KEPT_QOS}
# Old stops have a topic of their own, as a gate would take them for new ones.
LIFTED_TOPIC = "supervisor/lifted"
EARLIER_TOPIC = "supervisor/_sent_earlier"

_PYTHON_TYPES = {"boolean": bool, "string": str, "float": float, "double": float}


class MissingTypeError(InputError):
    """The name is well formed, but its package is not installed."""


@cache
def interface(name: str) -> Any:
    """The class for a name such as `std_srvs/srv/Trigger`."""
    if not (parts := re.fullmatch(r"(\w+)/(msg|srv|action)/(\w+)", name)):
        raise InputError(f"no ROS type '{name}' is installed; write it as in std_srvs/srv/Trigger")
    package, kind, type_name = parts.groups()
    try:
        return getattr(import_module(f"{package}.{kind}"), type_name)
    except (ImportError, AttributeError):
        raise MissingTypeError(
            f"no ROS type '{name}' is installed; source a workspace whose {package} has it"
        ) from None


def fill(message: T, fields: Mapping[str, Any]) -> T:
    """Set fields by name. rclpy checks no types, and sends an int in a float field as garbage."""
    layout = message.get_fields_and_field_types()  # type: ignore[attr-defined]
    if not isinstance(fields, Mapping):
        raise InputError(f"{type(message).__name__} takes keys and values: {', '.join(layout)}")
    for name, value in fields.items():
        if name not in layout:
            raise InputError(not_one_of(f"{type(message).__name__} field", name, layout))
        try:
            setattr(message, name, _convert(layout[name], value))
        except (AssertionError, TypeError, ValueError, OverflowError) as error:
            raise InputError(f"field '{name}' ({layout[name]}): {error}") from error
    return message


def _convert(type_name: str, value: Any) -> Any:
    if isinstance(value, bytes):
        return array.array("B", value)
    if type_name.startswith("sequence<") or type_name.endswith("]"):
        item_type = type_name.removeprefix("sequence<").split("[")[0].split(",")[0].rstrip(">")
        return [_convert(item_type, item) for item in value]
    if "/" in type_name:
        return fill(interface(type_name.replace("/", "/msg/"))(), value)
    kind = _PYTHON_TYPES.get(type_name.split("<")[0], int)
    if kind is bool and not isinstance(value, bool):
        raise ValueError(f"must be true or false, not {value!r}")
    if kind is str and isinstance(value, bool):
        raise ValueError("must be text, so put it in quotes")
    if kind is str:
        # Text from a server may hold what a C string cannot, which would end the process.
        return str(value).replace("\0", "").encode(errors="replace").decode()
    return kind(value)


def _message_type(kind: type) -> Any:
    return interface(f"labrobfail_supervisor/msg/{TOPICS[kind][1]}")


class Publishers:
    """Publishes each kind of value on its topic."""

    def __init__(self, node: Any, *kinds: type, qos: Any = None, topic: str = "") -> None:
        self._publishers = {
            kind: node.create_publisher(
                _message_type(kind),
                topic or TOPICS[kind][0],
                qos or _OFFERED_QOS.get(kind, _RELIABLE),
            )
            for kind in kinds
        }

    def publish(self, value: object) -> None:
        publisher = self._publishers[type(value)]
        publisher.publish(fill(publisher.msg_type(), to_fields(value)))


def subscribe(
    node: Any,
    kind: type[T],
    take: Callable[[T], None],
    refuse: Callable[[InputError], None],
    qos: Any = None,
) -> Any:
    """Subscribe to a kind of value. `refuse` is called for each message that is not valid."""

    def on_message(message: Any) -> None:
        try:
            value = from_message(kind, message)
        except InputError as error:
            refuse(error)
        else:
            take(value)

    qos = qos or _QOS.get(kind, _RELIABLE)
    return node.create_subscription(_message_type(kind), TOPICS[kind][0], on_message, qos)


def trajectory_message(
    names: tuple[str, ...],
    times_s: np.ndarray,
    positions: np.ndarray,
    velocities: np.ndarray,
    stamp_ns: int,
) -> Any:
    points = [
        JointTrajectoryPoint(
            positions=position,
            velocities=velocity,
            time_from_start=DurationMessage(**time_fields(round(time_s * 1e9))),
        )
        for time_s, position, velocity in zip(
            times_s.tolist(), positions.tolist(), velocities.tolist(), strict=True
        )
    ]
    message = JointTrajectory(joint_names=list(names), points=points)
    return fill(message, {"header": {"stamp": time_fields(stamp_ns)}})
