"""The short-lived ROS node of a command."""

import os
import signal
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import rclpy
from rclpy.validate_topic_name import validate_topic_name

from labrobfail_supervisor.core.errors import InputError
from labrobfail_supervisor.ros.runtime import ros_started
from labrobfail_supervisor.ros.spinning import LeanExecutor

DISCOVERY_S = 3.0
QUIET_S = 0.5
"""The wait after ending other processes: Fast DDS can hang if it ends while they are leaving."""


class CliNode:
    def __init__(self, node: Any) -> None:
        self.node = node
        self._executor = LeanExecutor(node, longest_wait_s=0.02)

    def wait(self, done: Callable[[], object], timeout_s: float) -> bool:
        """Spin until `done` is true. Return False if the time ran out first."""
        give_up_s = time.monotonic() + timeout_s
        while not done():
            if time.monotonic() > give_up_s:
                return False
            with uninterrupted():
                self._executor.spin_once()
        return True

    def resolve(self, topic: str) -> str:
        validate_topic_name(topic)
        try:
            return str(self.node.resolve_topic_name(topic))
        except RuntimeError as error:
            raise InputError(f"'{topic}' is not a valid topic name") from error

    def published(self) -> dict[str, str]:
        """The type of each topic that has a publisher."""
        return {
            topic: publishers[0].topic_type
            for topic, _ in self.node.get_topic_names_and_types()
            if (publishers := self.node.get_publishers_info_by_topic(topic))
        }


@contextmanager
def open_cli_node(name: str, namespace: str = "") -> Iterator[CliNode]:
    with ros_started([]):
        yield CliNode(rclpy.create_node(f"{name}_{os.getpid()}", namespace=namespace))


@contextmanager
def interruptions() -> Iterator[list[int]]:
    """Collect the signals that ask for an end, so that the caller can end in its own time."""
    caught: list[int] = []
    numbers = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
    before = [signal.signal(each, lambda number, _: caught.append(number)) for each in numbers]
    try:
        yield caught
    finally:
        for number, handler in zip(numbers, before, strict=True):
            signal.signal(number, handler)


@contextmanager
def uninterrupted() -> Iterator[None]:
    """Defer Ctrl-C. Amid the reading of a message, rclpy would make a RuntimeError of it."""
    with interruptions() as caught:
        yield
    for number in caught:
        signal.raise_signal(number)
