"""What a driver's procedures can ask of ROS, without ever blocking."""

from collections.abc import Callable, Generator, Mapping
from typing import Any, Protocol, TypeAlias, TypeVar

from labrobfail_supervisor.gating.interlock import CallChannel, CallReply

T = TypeVar("T")
Procedure: TypeAlias = Generator[None, None, T]
"""It yields whenever it waits, and goes on at the next tick."""

ANSWER_WITHIN_S = 2.0


class DriverError(Exception):
    """The driver did not do what was asked."""


class UnansweredError(DriverError):
    """What was asked for is not there, or not yet."""


class Channel(CallChannel, Protocol):
    """A service or a topic. `answer` is the service's last response."""

    name: str
    failure: str
    answer: Any

    @property
    def reachable(self) -> bool: ...

    def make(self, now_s: float, payload: Mapping[str, Any] | None = None) -> None: ...


class TopicFeed(Protocol):
    def latest(self, max_age_s: float) -> Any:
        """Give the newest message, or None if none is that fresh."""


class DriverLink(Protocol):
    """Gives a driver its services and topics.

    Ask for each at start-up if a stop needs it, because DDS takes time to connect.
    """

    now_s: float

    def service(self, name: str, kind: str, **expect: Any) -> Channel: ...

    def topic(self, name: str, kind: str, latched: bool = False) -> Channel: ...

    def feed(self, name: str, kind: str, latched: bool = False) -> TopicFeed: ...


def ask(
    link: DriverLink,
    channel: Channel,
    payload: Mapping[str, Any] | None = None,
    within_s: float = ANSWER_WITHIN_S,
) -> Procedure[Any]:
    """Make the call and give its answer. Raises `DriverError` unless it was accepted."""
    give_up_s = link.now_s + within_s
    channel.make(link.now_s, payload)
    try:
        while channel.busy and link.now_s < give_up_s:
            yield
    finally:
        channel.withdraw()
    if channel.reply is CallReply.REFUSED:
        raise DriverError(channel.failure)
    if channel.reply is not CallReply.ACCEPTED:
        raise UnansweredError(f"the call {channel.name} got no answer")
    return channel.answer


def sleep(link: DriverLink, duration_s: float) -> Procedure[None]:
    until_s = link.now_s + duration_s
    while link.now_s < until_s:
        yield


def wait_until(
    link: DriverLink, condition: Callable[[], object], within_s: float
) -> Procedure[bool]:
    """Wait for the condition, and return False if the time ran out first."""
    give_up_s = link.now_s + within_s
    while not condition():
        if link.now_s >= give_up_s:
            return False
        yield
    return True
