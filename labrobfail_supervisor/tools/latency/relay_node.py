"""The least that a supervisor in rclpy could do: answer each frame set at once, unseen."""

from functools import partial
from typing import Any

from rclpy.node import Node
from sensor_msgs.msg import CompressedImage, Image

from labrobfail_supervisor.msg import Stop
from labrobfail_supervisor.ros import runtime
from labrobfail_supervisor.ros.messages import LATCHED_QOS, NEWEST_QOS
from labrobfail_supervisor.tools.latency.load import CameraLoad

RELAY = "relay"


class RelayNode(Node):  # type: ignore[misc]
    def __init__(self) -> None:
        super().__init__(RELAY, **runtime.NODE_OPTIONS)
        load = runtime.read_parameters(self, CameraLoad)
        self._stamps: dict[str, Any] = dict.fromkeys(load.topics)
        self._publisher = self.create_publisher(Stop, "supervisor/stop", LATCHED_QOS)
        # A release of nothing takes a stop's way to the gate, and leaves that open.
        self._stop = Stop(stop_id=RELAY, rule=RELAY, reason=RELAY, source="arm", stage="released")
        kind = CompressedImage if load.compressed else Image
        for topic in load.topics:
            self.create_subscription(kind, topic, partial(self._on_frame, topic), NEWEST_QOS)

    def finish(self) -> None:
        """It leaves nothing behind."""

    def _on_frame(self, camera: str, frame: Any) -> None:
        self._stamps[camera] = frame.header.stamp
        if all(stamp == frame.header.stamp for stamp in self._stamps.values()):
            self._stop.header.stamp = frame.header.stamp
            self._publisher.publish(self._stop)


if __name__ == "__main__":
    runtime.run_node(RelayNode)
