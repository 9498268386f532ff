"""The node of a `UdpRelay`. Its arguments are the parent's id, a type, and one or two topics."""

import os
import signal
import sys

from rclpy.node import Node

from labrobfail_supervisor.ros import dds, runtime
from labrobfail_supervisor.ros.messages import NEWEST_QOS, SENSOR_QOS, interface
from labrobfail_supervisor.subprocesses import die_with_parent


class UdpRelayNode(Node):  # type: ignore[misc]
    def __init__(self, type_name: str, topic: str, repeat_on: str = "") -> None:
        with dds.receiving_by_udp():
            name = f"_udp_relay_{os.getpid()}"
            super().__init__(name, enable_rosout=False, start_parameter_services=False)
        kind = interface(type_name)
        self._publisher = repeat_on and self.create_publisher(kind, repeat_on, SENSOR_QOS)
        self.create_subscription(kind, topic, self._on_message, NEWEST_QOS, raw=True)

    def finish(self) -> None:
        """It leaves nothing behind."""

    def _on_message(self, data: bytes) -> None:
        if self._publisher:
            self._publisher.publish(data)
        else:
            signal.raise_signal(signal.SIGTERM)


if __name__ == "__main__":
    die_with_parent(signal.SIGKILL)()
    if os.getppid() == int(sys.argv[1]):
        dds.use_profile(dds.LARGE_IMAGES)
        ros_arguments = ["--ros-args", "--disable-external-lib-logs"]
        runtime.run_node(lambda: UdpRelayNode(*sys.argv[2:]), ros_arguments)
