"""The gate of a latency trial. It notes when things reach it, and has each stop lifted."""

import time
from pathlib import Path
from typing import Any

from diagnostic_msgs.msg import DiagnosticArray
from rclpy.logging import LoggingSeverity
from std_msgs.msg import Header

from labrobfail_supervisor.core.clock import Now
from labrobfail_supervisor.core.signals import (
    GateKind,
    Mode,
    Permit,
    Phase,
    StepEvent,
    Stop,
    StopStage,
)
from labrobfail_supervisor.core.verdict import Response, State, Verdict
from labrobfail_supervisor.execution.config import ExecutorConfig
from labrobfail_supervisor.execution.executor import TICK_S
from labrobfail_supervisor.gating.client import GateClient
from labrobfail_supervisor.recordings.fields import time_ns
from labrobfail_supervisor.ros import messages, runtime
from labrobfail_supervisor.ros.gate_wiring import GateWiring
from labrobfail_supervisor.ros.messages import read_diagnostics
from labrobfail_supervisor.srv import Acknowledge, Reset, Resume
from labrobfail_supervisor.tools.latency.figures import Log
from labrobfail_supervisor.tools.latency.load import FAILED, TRUTH_TOPIC
from labrobfail_supervisor.tools.latency.relay_node import RELAY

RUN = "latency"
ACT_PERIOD_S = 0.1


class TimingGate:
    """Times the `detector`. As an executor, it announces the step and the vessel of a `carry`.

    With no carry it is a guard, and any step events are the recording's.
    """

    def __init__(
        self, node: Any, state_dir: Path, detector: str, carry: tuple[str, str] | None
    ) -> None:
        timeout_s, self._detector, self._carry = ExecutorConfig().permit_timeout_s, detector, carry
        kind = GateKind.EXECUTOR if carry else GateKind.GUARD
        self.client = GateClient("timekeeper", kind, Mode.ENFORCE, timeout_s)
        self.gate = self.client.gate
        self.log = Log()
        self._node = node
        node.get_logger().set_level(LoggingSeverity.WARN)
        # The run is joined midway, so that the steps before do not count as left out.
        self.client.event = StepEvent(0, RUN, "", sequence=1)
        self._acted_s, self._judged_ns = 0.0, 0
        self._acts = {
            stage: (node.create_client(kind, f"supervisor/{name}"), kind.Request(**fields))
            for stage, kind, name, fields in (
                (StopStage.LATCHED, Acknowledge, "acknowledge", {}),
                (StopStage.ACKNOWLEDGED, Reset, "reset", {}),
                (StopStage.RESET, Resume, "resume", {"action": "continue"}),
            )
        }
        self._wiring = GateWiring(node, "gate", self, "", {}, state_dir)
        messages.subscribe(node, Verdict, self._on_verdict, lambda error: None)
        node.create_subscription(Header, TRUTH_TOPIC, self._on_truth, 1000)
        node.create_subscription(DiagnosticArray, "/diagnostics", self._on_diagnostics, 10)
        runtime.steady_timer(node, TICK_S, self._tick)

    def receive(self, message: object, now: Now) -> None:
        if isinstance(message, Permit):
            self.gate.on_permit(message, now)
            self.log.permitted |= message.allowed
            self.log.refusal = message.reason
        elif isinstance(message, Stop):
            was_open = self.gate.stop is None
            self.gate.on_stop(message)
            if message.rule == RELAY:
                self.log.relayed_ns[message.stamp_ns] = time.time_ns()
            elif was_open and self.gate.stop:
                self.log.stopped_ns[message.stamp_ns] = time.time_ns()

    def _on_verdict(self, verdict: Verdict) -> None:
        if verdict.detector != self._detector or verdict.state is State.UNKNOWN:
            return
        # A verdict that is only repeated was decided by the frames that it was first given for.
        if "repeated" not in verdict.extra:
            self._judged_ns = verdict.stamp_ns
            self.log.judged_ns[verdict.stamp_ns] = time.time_ns()
        if verdict.response in (Response.STOP, Response.EMERGENCY_STOP):
            self.log.alarming_ns.append(self._judged_ns)

    def _on_truth(self, header: Any) -> None:
        self.log.shows_failure[time_ns(header.stamp)] = header.frame_id == FAILED

    def _on_diagnostics(self, array: Any) -> None:
        for parts in read_diagnostics(array).values():
            for part in parts:
                if part.name == "load":
                    self.log.overload = "" if part.message == "ok" else part.message

    def _tick(self) -> None:
        now = runtime.now_of(self._node)
        self.client.update(now, joints_fresh=True, max_hold_s=None)
        if self._carry:
            step_id, vessel = self._carry
            for event in self.client.due_events(step_id, Phase.APPROACH, vessel, {}, now):
                self._wiring.send(event)
        for state in self.client.due_states(not self.client.cleared, now):
            self._wiring.send(state)
        if self.gate.stop and now.monotonic_s - self._acted_s > ACT_PERIOD_S:
            self._acted_s = now.monotonic_s
            client, request = self._acts[self.gate.stop.stage]
            client.call_async(request)
