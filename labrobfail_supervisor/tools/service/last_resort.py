"""Stopping the arm when its gate and the supervisor have both fallen silent."""

import math
import time
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from rclpy.duration import Duration
from rclpy.qos import DurabilityPolicy, QoSProfile

from labrobfail_supervisor.core.signals import GateState, Mode, Motion, Source, Stop
from labrobfail_supervisor.core.silence import SilenceWatch
from labrobfail_supervisor.gating import sent_log
from labrobfail_supervisor.journal.cell_state import CellState
from labrobfail_supervisor.ros import runtime
from labrobfail_supervisor.ros.messages import Publishers
from labrobfail_supervisor.ros.stop_calls import stop_callers
from labrobfail_supervisor.supervision.config import SupervisorConfig

TICK_S, REPEAT_S = 0.02, 0.2
REASON = "the gate and the supervisor both fell silent"
# It must not wait for a gate that starts after it has been lifted.
_STOP_QOS = QoSProfile(
    depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL, lifespan=Duration(seconds=1)
)


class LastResort:
    """Makes the supervisor's stop calls and the gate's, once for each such outage.

    It also publishes a stop until a gate has taken it or a person has lifted it, as only then are
    the devices freed. `ended_since` says whether a named process has ended since a time.
    """

    def __init__(
        self,
        node: Any,
        config: SupervisorConfig,
        state_dir: Path,
        cell: CellState,
        ended_since: Callable[[str, float], bool],
        tell: Callable[[str], None],
    ) -> None:
        self._ended_since, self._cell, self._tell = ended_since, cell, tell
        self._own_calls, self._device_calls = stop_callers(node, config, ExitStack())
        self._silence, self._timeout_s = SilenceWatch(config.gate_timeout_s), config.gate_timeout_s
        self._stops = Publishers(node, Stop, qos=_STOP_QOS)
        self._sent_path = state_dir / sent_log.FILE_NAME
        self._called_for_s = -math.inf
        self._stop: Stop | None = None
        runtime.steady_timer(node, TICK_S, self._tick)
        runtime.steady_timer(node, REPEAT_S, self._offer_stop)

    def _tick(self) -> None:
        cell, now_s = self._cell, time.monotonic()
        self._silence.tick(now_s)
        if cell.gate and cell.gate_s > self._called_for_s and self._unattended(cell.gate):
            self._called_for_s = now_s
            what = (Source.SUPERVISOR, "gate_silent", REASON)
            new = Stop(time.time_ns(), runtime.unique_name("service"), *what, freeze=True)
            self._stop = self._stop or new
            self._own_calls.make_all(now_s)
            self._device_calls.stop(self._stop, now_s)
            self._tell(f"{REASON}; making the stop calls")
            # Written first, as publishing to subscribers that were just killed can hang Fast DDS.
            sent_log.add_service_stop(self._sent_path, self._stop)
            self._offer_stop()
        self._own_calls.poll(now_s)
        self._device_calls.poll(now_s)

    def _offer_stop(self) -> None:
        if not (self._stop and (gate := self._cell.gate)):
            return
        taken = gate.stop and self._stop.stop_id in gate.stop.ids
        if taken or gate.mode is Mode.SHADOW or self._cell.release_of(self._stop.ids):
            self._stop = None
        else:
            self._stops.publish(self._stop)

    def _unattended(self, gate: GateState) -> bool:
        """Whether the arm may be moving, with neither of them left to stop it."""
        cell, in_run = self._cell, gate.run_id or not gate.knows_runs
        if gate.mode is not Mode.ENFORCE or not in_run:
            return False
        if gate.motion is Motion.STOPPED and gate.at_rest:
            return False
        # A supervisor that outlived the gate by this long has made the calls itself.
        return cell.permit_s - cell.gate_s < 2 * self._timeout_s and all(
            self._ended_since(name, heard_s) or self._silence.silent(heard_s, gate.needs_stop_calls)
            for name, heard_s in (("guard", cell.gate_s), ("supervisor", cell.permit_s))
        )
