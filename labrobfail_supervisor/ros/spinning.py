"""Spinning a node with little delay and little work."""

import ctypes
import sys
from typing import Any

import cv2
from rclpy.clock import Clock, ClockType
from rclpy.event_handler import EventHandler
from rclpy.executors import SingleThreadedExecutor
from rclpy.service import Service

HOUSEKEEPING = ("rcl_interfaces.", "lifecycle_msgs.", "type_description_interfaces.")
SWITCH_INTERVAL_S = 0.0005
KEPT_BYTES = 32 * 2**20
_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3


def tune_process() -> None:
    cv2.setNumThreads(0)
    # By default a detector's thread may keep the interpreter from a stop for 5 ms at a time.
    sys.setswitchinterval(SWITCH_INTERVAL_S)
    # By default glibc gives each frame's memory back, and the next frame faults it in again.
    if mallopt := getattr(ctypes.CDLL(None), "mallopt", None):
        mallopt(_M_MMAP_THRESHOLD, KEPT_BYTES)
        mallopt(_M_TRIM_THRESHOLD, 2 * KEPT_BYTES)


class LeanExecutor(SingleThreadedExecutor):  # type: ignore[misc]
    """rclpy lists all of a node's entities anew, in Python, for each wait. Most of them are QoS
    events and the services of parameters and the lifecycle, which here join only some waits.

    `spin_once` returns within `longest_wait_s`, and should be given no timeout: each one costs a
    timer. `served` gathers the ids of the entities whose callbacks have run.
    """

    HOUSEKEEPING_S = 0.1

    def __init__(self, node: Any, longest_wait_s: float = HOUSEKEEPING_S) -> None:
        super().__init__()
        self._rounds, self._every = 0, max(round(self.HOUSEKEEPING_S / longest_wait_s), 1)
        self._owed: set[int] = set()
        self.served: set[int] = set()
        self._node = node
        self.add_node(node)
        node.create_timer(longest_wait_s, self._beat, clock=Clock(clock_type=ClockType.STEADY_TIME))

    def can_execute(self, entity: Any) -> bool:
        if _is_housekeeping(entity):
            if id(entity) not in self._owed:
                return False
            self._owed.discard(id(entity))
        return bool(super().can_execute(entity))

    def wait_for_ready_callbacks(self, *arguments: Any, **options: Any) -> Any:
        ready = super().wait_for_ready_callbacks(*arguments, **options)
        self.served.add(id(ready[1]))
        return ready

    def _beat(self) -> None:
        self._rounds += 1
        if self._rounds % self._every == 0:
            self._owed = set(map(id, (*self._node.waitables, *self._node.services)))


def _is_housekeeping(entity: Any) -> bool:
    kind = type(entity)
    return kind is EventHandler or (
        kind is Service and entity.srv_type.__module__.startswith(HOUSEKEEPING)
    )
