"""The subscriptions to a supervisor's cameras, each of the image type that its topic carries."""

from collections.abc import Callable, Mapping
from typing import Any

from sensor_msgs.msg import CompressedImage, Image

from labrobfail_supervisor.cameras.health import CameraConfig
from labrobfail_supervisor.cameras.names import IMAGE_TYPES
from labrobfail_supervisor.ros.messages import NEWEST_QOS

_TRANSPORT_OF_TYPE = dict(zip(IMAGE_TYPES, ("compressed", "raw"), strict=True))


def as_published(node: Any, camera: CameraConfig) -> CameraConfig:
    """Return the camera with an `auto` transport settled by its publishers, if they agree."""
    offers = node.get_publishers_info_by_topic(node.resolve_topic_name(camera.topic))
    transports = {_TRANSPORT_OF_TYPE.get(offer.topic_type) for offer in offers}
    if camera.transport != "auto" or len(transports) != 1 or None in transports:
        return camera
    return camera.model_copy(update={"transport": transports.pop()})


class CameraFeeds:
    """Subscribes to the cameras. Until a topic has a publisher, its name tells the type.

    Attributes:
        cameras: Their configs, with the transports that are subscribed to.
    """

    def __init__(
        self,
        node: Any,
        cameras: Mapping[str, CameraConfig],
        callback_for: Callable[[str], Callable[..., None]],
    ) -> None:
        self._node, self._wanted, self._callback_for = node, cameras, callback_for
        self.cameras = dict(cameras)
        self._subscriptions: dict[str, Any] = {}

    def follow_publishers(self) -> bool:
        """Subscribe, or subscribe anew. Return whether a camera has changed its type.

        A topic can have one type in a process, and rclpy frees a subscription only after its next
        wait. So the new one is made in the call after that which ended the old one.
        """
        changed = False
        for name, wanted in self._wanted.items():
            camera = self.cameras[name]
            if name not in self._subscriptions:
                kind = CompressedImage if camera.compressed else Image
                self._subscriptions[name] = self._node.create_subscription(
                    kind, camera.topic, self._callback_for(name), NEWEST_QOS
                )
                continue
            published = as_published(self._node, wanted)
            if published.transport != "auto" and published.compressed != camera.compressed:
                self._node.destroy_subscription(self._subscriptions.pop(name))
                self.cameras[name], changed = published, True
        return changed

    def close(self) -> None:
        while self._subscriptions:
            self._node.destroy_subscription(self._subscriptions.popitem()[1])
