"""The services and topics of the presets' drivers."""

import math
from collections.abc import Callable
from typing import Any

from rclpy.callback_groups import ReentrantCallbackGroup

from labrobfail_supervisor.core.errors import InputError
from labrobfail_supervisor.gating.calls import Call, Device
from labrobfail_supervisor.gating.drivers import DRIVERS
from labrobfail_supervisor.gating.drivers.driver import Driver, Memory
from labrobfail_supervisor.ros.device_caller import DeviceCaller, RosCall
from labrobfail_supervisor.ros.messages import LATCHED_QOS, NEWEST_QOS, interface


class _OncePerPoll(ReentrantCallbackGroup):  # type: ignore[misc]
    due = True

    def can_execute(self, entity: Any) -> bool:
        return self.due


class RosTopicFeed:
    """A topic's newest message. At most one is read between two polls, as a controller publishes
    its state up to a thousand times a second.
    """

    def __init__(
        self,
        node: Any,
        name: str,
        kind: str,
        latched: bool = False,
        take: Callable[[Any], None] = lambda message: None,
    ) -> None:
        self._message: Any = None
        self._pass_on = take
        self._received_s = self._now_s = -math.inf
        self._group = _OncePerPoll()
        qos = LATCHED_QOS if latched else NEWEST_QOS
        self.subscription = node.create_subscription(
            interface(kind), name, self._take, qos, callback_group=self._group
        )

    def poll(self, now_s: float) -> bool:
        """Return whether a message has come since the last poll."""
        received, self._group.due, self._now_s = not self._group.due, True, now_s
        if received:
            self._received_s = now_s
        return received

    def latest(self, max_age_s: float) -> Any:
        return self._message if self._now_s - self._received_s <= max_age_s else None

    def _take(self, message: Any) -> None:
        self._message, self._group.due = message, False
        self._pass_on(message)


class RosLink:
    """One driver's services and topics. Two drivers may share a service, but not its answer."""

    def __init__(self, node: Any, where: str) -> None:
        self.now_s = -math.inf
        self._node, self._where, self._caller = node, where, DeviceCaller(node)
        self._channels: dict[str, RosCall] = {}
        self._feeds: list[RosTopicFeed] = []

    def service(self, name: str, kind: str, **expect: Any) -> RosCall:
        return self._channel(Call(service=name, type=kind, expect=expect))

    def topic(self, name: str, kind: str, latched: bool = False) -> RosCall:
        return self._channel(Call(topic=name, type=kind, latched=latched))

    def feed(self, name: str, kind: str, latched: bool = False) -> RosTopicFeed:
        try:
            self._feeds.append(RosTopicFeed(self._node, name, kind, latched))
        except InputError as error:
            raise InputError(f"{self._where}: {error}") from error
        return self._feeds[-1]

    def poll(self, now_s: float) -> None:
        self.now_s = now_s
        self._caller.poll(now_s)
        for feed in self._feeds:
            feed.poll(now_s)

    def close(self) -> None:
        self._caller.close()
        for feed in self._feeds:
            self._node.destroy_subscription(feed.subscription)

    def _channel(self, call: Call) -> RosCall:
        if call.name not in self._channels:
            self._channels[call.name] = self._caller.add(self._where, call)
        return self._channels[call.name]


class Drivers:
    """The drivers of a node's devices. Call `poll` before each step of their procedures."""

    def __init__(self, node: Any) -> None:
        self._node = node
        self._links: list[RosLink] = []

    def add(self, name: str, device: Device, memory: Memory) -> Driver | None:
        """Give the driver of the device's preset, if that has one."""
        if device.preset not in DRIVERS:
            return None
        self._links.append(RosLink(self._node, f"devices.{name}"))
        return DRIVERS[device.preset](self._links[-1], device.names, memory)

    def poll(self, now_s: float) -> None:
        for link in self._links:
            link.poll(now_s)

    def close(self) -> None:
        for link in self._links:
            link.close()
