"""Health as a message for /diagnostics, and back."""

from collections.abc import Iterable
from typing import Any

from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus, KeyValue

from labrobfail_supervisor.core.health import Health, Level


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
    """The statuses that are of the form above, by namespace."""
    found: dict[str, list[Health]] = {}
    for status in array.status:
        node, _, part = status.name.partition(": ")
        namespace = status.hardware_id
        if part and namespace and f"/{node}".rpartition("/")[0] == namespace.rstrip("/"):
            level, values = Level(min(status.level[0], 2)), {p.key: p.value for p in status.values}
            found.setdefault(namespace, []).append(Health(part, level, status.message, values))
    return found
