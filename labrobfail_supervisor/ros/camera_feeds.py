"""The subscriptions to a supervisor's cameras, each of the image type that its topic carries."""

import math
import time
from collections.abc import Callable, Mapping
from typing import Any

from sensor_msgs.msg import CompressedImage, Image

from labrobfail_supervisor.cameras.health import CameraConfig
from labrobfail_supervisor.cameras.names import IMAGE_TYPES
from labrobfail_supervisor.ros.messages import NEWEST_QOS
from labrobfail_supervisor.ros.udp_relay import UdpRelay

SILENT_S, RELAY_UNUSED_S = 2.0, 10.0
_TRANSPORT_OF_TYPE = dict(zip(IMAGE_TYPES, ("compressed", "raw"), strict=True))

OnImage = Callable[[Any, Any], None]
"""Takes a message, and rclpy's facts about its delivery."""


def as_published(node: Any, camera: CameraConfig) -> CameraConfig:
    """Return the camera with an `auto` transport settled by its publishers, if they agree."""
    transports = _offered(node, camera)
    if camera.transport != "auto" or len(transports) != 1 or None in transports:
        return camera
    return camera.model_copy(update={"transport": transports.pop()})


def _offered(node: Any, camera: CameraConfig) -> set[str | None]:
    offers = node.get_publishers_info_by_topic(node.resolve_topic_name(camera.topic))
    return {_TRANSPORT_OF_TYPE.get(offer.topic_type) for offer in offers}


class _Feed:
    """One camera's subscription. While its publisher seems silent, a relay listens by UDP too.

    Subscribers that were killed can leave a driver's shared memory so full that it reaches nobody.
    """

    def __init__(self, node: Any, camera: CameraConfig, relay_topic: str, take: OnImage) -> None:
        self._node, self._camera, self._relay_topic, self._take = node, camera, relay_topic, take
        self._kind = CompressedImage if camera.compressed else Image
        self._subscriptions = [
            node.create_subscription(self._kind, camera.topic, self._on_direct, NEWEST_QOS)
        ]
        self._relay: UdpRelay | None = None
        self._direct_s = time.monotonic()
        self._relayed_s = self._needed_s = self._started_s = -math.inf

    @property
    def relayed_on(self) -> str:
        in_use = self._relay and time.monotonic() - self._relayed_s < RELAY_UNUSED_S
        return self._relay_topic if in_use else ""

    def check(self) -> None:
        now_s, camera = time.monotonic(), self._camera
        if now_s - self._direct_s <= SILENT_S + camera.max_age_s:
            pass
        elif ("compressed" if camera.compressed else "raw") in _offered(self._node, camera):
            self._needed_s = now_s
            ended = self._relay is None or self._relay.status is not None
            if ended and now_s - self._started_s > RELAY_UNUSED_S:
                self._start_relay()
        elif self._relay is None:
            # The silence counts from when there is a publisher.
            self._direct_s = now_s - camera.max_age_s
        if now_s - self._needed_s > RELAY_UNUSED_S:
            self._end_relay()

    def close(self) -> None:
        self._end_relay()
        self._node.destroy_subscription(self._subscriptions.pop())

    def _start_relay(self) -> None:
        self._end_relay()
        node, topic, self._started_s = self._node, self._relay_topic, time.monotonic()
        self._relay = UdpRelay(node, self._kind, self._camera.topic, topic)
        self._subscriptions += [
            node.create_subscription(self._kind, topic, self._on_relayed, NEWEST_QOS)
        ]

    def _end_relay(self) -> None:
        if self._relay:
            self._relay.close()
            self._node.destroy_subscription(self._subscriptions.pop())
        self._relay = None

    def _on_direct(self, message: Any, info: Any) -> None:
        self._direct_s = time.monotonic()
        self._take(message, info)

    def _on_relayed(self, message: Any, info: Any) -> None:
        if (now_s := time.monotonic()) - self._direct_s > self._camera.max_age_s / 2:
            self._relayed_s = now_s
            self._take(message, info)


class CameraFeeds:
    """Subscribes to the cameras. Until a topic has a publisher, its name tells the type.

    Attributes:
        cameras: Their configs, with the transports that are subscribed to.
        relayed: The topic on which a relay repeats a camera, for those that arrive no other way.
    """

    def __init__(
        self,
        node: Any,
        cameras: Mapping[str, CameraConfig],
        callback_for: Callable[[str], OnImage],
    ) -> None:
        self._node, self._wanted, self._callback_for = node, cameras, callback_for
        self.cameras, self.relayed = dict(cameras), dict[str, str]()
        self._feeds: dict[str, _Feed] = {}

    def follow_publishers(self) -> bool:
        """Subscribe, or subscribe anew. Return whether `cameras` or `relayed` has changed.

        A topic can have one type in a process, and rclpy frees a subscription only after its next
        wait. So the new one is made in the call after that which ended the old one.
        """
        before = dict(self.cameras), self.relayed
        for number, (name, wanted) in enumerate(self._wanted.items(), 1):
            camera = self.cameras[name]
            if name not in self._feeds:
                topic = f"~/_relay/camera_{number}" + "/compressed" * camera.compressed
                self._feeds[name] = _Feed(self._node, camera, topic, self._callback_for(name))
                continue
            self._feeds[name].check()
            published = as_published(self._node, wanted)
            if published.transport != "auto" and published.compressed != camera.compressed:
                self._feeds.pop(name).close()
                self.cameras[name] = published
        self.relayed = {name: f.relayed_on for name, f in self._feeds.items() if f.relayed_on}
        return before != (self.cameras, self.relayed)

    def close(self) -> None:
        while self._feeds:
            self._feeds.popitem()[1].close()
