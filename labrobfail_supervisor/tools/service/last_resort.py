"""Stopping the arm when the guard and the supervisor have both fallen silent."""

import math
import time
from collections.abc import Callable
from contextlib import ExitStack
from typing import Any

from rclpy.duration import Duration
from rclpy.qos import DurabilityPolicy, QoSProfile

from labrobfail_supervisor.core.signals import Mode, Motion, Source, Stop
from labrobfail_supervisor.journal.cell_state import CellState
from labrobfail_supervisor.ros import runtime
from labrobfail_supervisor.ros.messages import Publishers
from labrobfail_supervisor.ros.stop_calls import stop_callers
from labrobfail_supervisor.supervision.config import SupervisorConfig

TICK_S = 0.02
REASON = "the guard and the supervisor both fell silent"
# Nodes that were only frozen must still find it. If they stay so for longer, they are killed.
_STOP_QOS = QoSProfile(
    depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL, lifespan=Duration(seconds=20)
)


class LastResort:
    """Makes the supervisor's stop calls and the guard's, once for each such outage.

    It also publishes a stop, as only a latched guard frees the devices again. `ended_since` says
    whether the process of that name has ended since a time.
    """

    def __init__(
        self,
        node: Any,
        config: SupervisorConfig,
        cell: CellState,
        ended_since: Callable[[str, float], bool],
        tell: Callable[[str], None],
    ) -> None:
        self._ended_since, self._cell, self._tell = ended_since, cell, tell
        self._callers, self._timeout_s = (
            stop_callers(node, config, ExitStack()),
            config.gate_timeout_s,
        )
        self._stops = Publishers(node, Stop, qos=_STOP_QOS)
        self._called_for_s = self._ticked_s = self._awake_s = -math.inf
        runtime.steady_timer(node, TICK_S, self._tick)

    def _tick(self) -> None:
        cell, now_s = self._cell, time.monotonic()
        if now_s - self._ticked_s > self._timeout_s / 2:
            # This process was itself stalled or busy, and their messages are still unread.
            self._awake_s = now_s
        self._ticked_s = now_s
        enforcing = cell.gate and cell.gate.mode is Mode.ENFORCE
        free = cell.gate and cell.gate.motion is not Motion.STOPPED
        if enforcing and free and cell.gate_s > self._called_for_s and self._both_gone(now_s):
            self._called_for_s = now_s
            for caller in self._callers:
                caller.make_all(now_s)
            what = (Source.SUPERVISOR, "gate_silent", REASON)
            self._stops.publish(
                Stop(time.time_ns(), runtime.unique_name("service"), *what, freeze=True)
            )
            self._tell(f"{REASON}; making the stop calls")
        for caller in self._callers:
            caller.poll(now_s)

    def _both_gone(self, now_s: float) -> bool:
        def gone(name: str, heard_s: float) -> bool:
            silent_s = now_s - max(heard_s, self._awake_s)
            return self._ended_since(name, heard_s) or silent_s > self._timeout_s

        return gone("guard", self._cell.gate_s) and gone("supervisor", self._cell.permit_s)
