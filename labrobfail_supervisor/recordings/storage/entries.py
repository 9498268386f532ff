"""What a bag's file holds, whichever kind it is."""

from typing import NamedTuple


class Topic(NamedTuple):
    name: str
    type: str
    messages: int


class Entry(NamedTuple):
    topic: str
    time_ns: int
    data: bytes


class DamagedError(Exception):
    """All that came before is good."""
