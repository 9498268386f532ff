"""Health as a message for /diagnostics."""

from collections.abc import Iterable
from typing import Any

from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus, KeyValue

from labrobfail_supervisor.core.health import Health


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
