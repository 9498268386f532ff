"""Waiting, at standstill, for the supervisor to have looked."""

import math
from dataclasses import replace
from itertools import count

from labrobfail_supervisor.core.clock import Now
from labrobfail_supervisor.core.gate import Gate
from labrobfail_supervisor.core.signals import InspectionAnswer, InspectionRequest, Mode, Source
from labrobfail_supervisor.core.verdict import State

RETRY_S = 0.2
SHADOW_LOOK_S = 1.0


class Checkpoint:
    """Only the answer to the one open request counts, and `void` closes that request."""

    def __init__(self, name: str, gate: Gate) -> None:
        self._gate = gate
        self._ids = (f"{name}-look-{number}" for number in count(1))
        self._open_id: str | None = None
        self._answer: InspectionAnswer | None = None
        self._arrived_s, self._ask_after_s = math.inf, -math.inf
        self._last_reason = "no answer came"

    def passes(self, now_s: float) -> bool:
        """If so, it is left."""
        self._arrived_s = min(self._arrived_s, now_s)
        shadow = self._gate.mode is Mode.SHADOW and now_s - self._arrived_s > SHADOW_LOOK_S
        if passed := shadow or (self._answer is not None and self._answer.state is State.OK):
            self.leave()
        return passed

    def ask(self, wanted: InspectionRequest, at_rest: bool, now: Now) -> list[InspectionRequest]:
        """A new request, unless one is open or the last was answered a moment ago."""
        if now.monotonic_s - self._arrived_s > wanted.timeout_s:
            reason = f"step '{wanted.step_id}' did not pass inspection: {self._last_reason}"
            self._gate.trip(Source.GATE, "inspection_timeout", reason, now)
        elif at_rest and self._open_id is None and now.monotonic_s >= self._ask_after_s:
            self._open_id, self._answer = next(self._ids), None
            return [replace(wanted, request_id=self._open_id)]
        return []

    def on_answer(self, answer: InspectionAnswer, now_s: float) -> None:
        if answer.request_id == self._open_id:
            self._answer, self._last_reason = answer, answer.reason
            self._open_id, self._ask_after_s = None, now_s + RETRY_S

    def void(self) -> None:
        self._open_id = self._answer = None

    def leave(self) -> None:
        self.void()
        self._arrived_s, self._ask_after_s = math.inf, -math.inf
        self._last_reason = "no answer came"
