"""Making a call to a service or a topic without waiting for it."""

import math
from collections.abc import Mapping
from typing import Any

from rclpy.qos import DurabilityPolicy, QoSProfile

from labrobfail_supervisor.core.errors import InputError, not_one_of
from labrobfail_supervisor.gating.calls import Call
from labrobfail_supervisor.gating.drivers.link import ANSWER_WITHIN_S
from labrobfail_supervisor.gating.interlock import CallReply
from labrobfail_supervisor.ros.messages import MissingTypeError, fill, interface


def _answer_text(answer: Any) -> object:
    return getattr(answer, "message", "") or getattr(answer, "answer", "") or answer


class RosCall:
    """One call, which never blocks: `poll` picks up its answer. An optional one may be absent."""

    def __init__(self, node: Any, call: Call, publishers: dict[str, Any]) -> None:
        self.call, self.reply, self.failure, self.missing = call, CallReply.NONE, "", ""
        self.name = call.name
        self.answer: Any = None
        self.within_s = ANSWER_WITHIN_S
        self._node = node
        self._client: Any = None
        self._publisher: Any = None
        self._future: Any = None
        self._due_s: float | None = None
        self._sought_until_s = math.inf
        try:
            kind = interface(call.type)
        except MissingTypeError as error:
            if not call.optional:
                raise
            self.missing = f"the call {call.name} is left out: {error}"
            return
        if call.type.split("/")[1] != ("srv" if call.service else "msg"):
            raise InputError("a service needs a srv type, and a topic a msg type")
        self._message = fill(kind.Request() if call.service else kind(), call.payload)
        answers = kind.Response.get_fields_and_field_types() if call.service else {}
        for name in call.expect.keys() - answers.keys():
            raise InputError(f"expect: {not_one_of('field', name, answers)}")
        self._expected = {name: True for name in ("success", "ok") if name in answers} | call.expect
        if call.service:
            self._client = node.create_client(kind, call.name)
            return
        # With a publisher each, a late subscriber would get a latched hold after its release.
        if (key := f"{call.name} {call.type} {call.latched}") not in publishers:
            kept = DurabilityPolicy.TRANSIENT_LOCAL if call.latched else DurabilityPolicy.VOLATILE
            qos = QoSProfile(depth=1 if call.latched else 10, durability=kept)
            publishers[key] = node.create_publisher(kind, call.name, qos)
        self._publisher = publishers[key]

    @property
    def busy(self) -> bool:
        return self._due_s is not None

    @property
    def reachable(self) -> bool:
        if self._publisher:
            return bool(self._publisher.get_subscription_count())
        return bool(self._client and self._client.service_is_ready())

    @property
    def trouble(self) -> str:
        if self.reachable:
            return self.failure
        return "" if self.call.optional else f"nothing is there to take the call {self.call.name}"

    def make(self, now_s: float, payload: Mapping[str, Any] | None = None) -> None:
        """Begin the call. A `payload` replaces the call's own."""
        self.withdraw()
        if payload is not None:
            self._message = fill(type(self._message)(), payload)
        self.reply = CallReply.NONE
        self._sought_until_s = min(self._sought_until_s, now_s + ANSWER_WITHIN_S)
        if not self.missing:
            self._due_s = now_s + self.within_s
            self.poll(now_s)

    def poll(self, now_s: float) -> None:
        """Send the call once its receiver is discovered, and pick up the answer."""
        if self._due_s is None:
            return
        if self._future is None and self.reachable:
            if self._publisher:
                self._publisher.publish(self._message)
                self._end(CallReply.ACCEPTED)
            else:
                self._future = self._client.call_async(self._message)
        elif self._future is not None and self._future.done():
            self.answer = answer = self._future.result()
            fits = all(getattr(answer, name) == value for name, value in self._expected.items())
            why = "" if fits else f"was refused: {_answer_text(answer)}"
            self._end(CallReply.ACCEPTED if fits else CallReply.REFUSED, why)
        elif now_s > self._due_s:
            self._end(CallReply.NONE if self._future is None else CallReply.LOST, "got no answer")
        elif self._future is None and self.call.optional and now_s > self._sought_until_s:
            self.withdraw()

    def withdraw(self) -> None:
        if self._future is not None:
            self._client.remove_pending_request(self._future)
        self._future = self._due_s = None

    def close(self) -> None:
        if self._client:
            self._node.destroy_client(self._client)

    def _end(self, reply: CallReply, failure: str = "") -> None:
        self.withdraw()
        self.reply, self.failure = reply, failure and f"the call {self.call.name} {failure}"


class DeviceCaller:
    """Makes and polls all of a node's calls."""

    def __init__(self, node: Any) -> None:
        self.channels: list[RosCall] = []
        self._node = node
        self._publishers: dict[str, Any] = {}

    def add(self, where: str, call: Call) -> RosCall:
        try:
            self.channels.append(RosCall(self._node, call, self._publishers))
        except InputError as error:
            raise InputError(f"{where}: {error}") from error
        return self.channels[-1]

    def make_all(self, now_s: float) -> None:
        for channel in self.channels:
            channel.make(now_s)

    def poll(self, now_s: float) -> None:
        for channel in self.channels:
            channel.poll(now_s)

    def troubles(self) -> list[str]:
        return list(dict.fromkeys(filter(None, (channel.trouble for channel in self.channels))))

    def omissions(self) -> list[str]:
        return list(dict.fromkeys(filter(None, (channel.missing for channel in self.channels))))

    def close(self) -> None:
        for channel in self.channels:
            channel.close()
        for publisher in self._publishers.values():
            self._node.destroy_publisher(publisher)
