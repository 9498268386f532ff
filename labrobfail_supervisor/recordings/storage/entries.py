"""What a bag's file holds, whichever kind it is."""

from collections.abc import Iterator
from typing import NamedTuple, Protocol

CDR, ROS1 = "cdr", "ros1"
LARGEST_RECORD = 2**31


class Topic(NamedTuple):
    name: str
    type: str
    messages: int
    serialisation: str = CDR


class BagEntry(NamedTuple):
    topic: str
    time_ns: int
    data: bytes


class Stored(NamedTuple):
    channel: int
    time_ns: int
    data: bytes


class Block(NamedTuple):
    """Messages that are read together, as a chunk's are. They can be found again at `place`."""

    place: int
    messages: list[Stored]
    damaged: bool = False


class DamagedError(Exception):
    """A file breaks off. All that came before is good, and nothing after it can be found."""


class Storage(Protocol):
    def channels(self) -> dict[int, Topic]: ...

    def span_ns(self) -> tuple[int, int] | None:
        """The times of its first and last message. None if it does not state them."""

    def blocks(self, place: int | None = None) -> Iterator[Block]:
        """From the start, or from that block on. Raises DamagedError."""

    def close(self) -> None: ...


def ros2_type(name: str) -> str:
    """`sensor_msgs/Image` gives `sensor_msgs/msg/Image`."""
    return name.replace("/", "/msg/") if name.count("/") == 1 else name
