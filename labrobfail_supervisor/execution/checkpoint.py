"""Waiting, at standstill, for the supervisor to have looked."""

import math
from itertools import count

from labrobfail_supervisor.core.signals import InspectionAnswer, InspectionRequest
from labrobfail_supervisor.core.verdict import State
from labrobfail_supervisor.execution.run import Run

RETRY_S = 0.2


class Checkpoint:
    """Only the answer to the one open request counts, and `void` closes that request."""

    def __init__(self, name: str) -> None:
        self.answer: InspectionAnswer | None = None
        self.last_reason = "no answer came"
        self._ids = (f"{name}-look-{number}" for number in count(1))
        self._open_id: str | None = None
        self._arrived_s: float | None = None
        self._ask_after_s = -math.inf

    @property
    def passed(self) -> bool:
        return self.answer is not None and self.answer.state is State.OK

    def waited_s(self, now_s: float) -> float:
        if self._arrived_s is None:
            self._arrived_s = now_s
        return now_s - self._arrived_s

    def ask(self, run: Run, now_s: float) -> InspectionRequest | None:
        """A new request, unless one is open or the last was answered a moment ago."""
        if self._open_id is not None or now_s < self._ask_after_s:
            return None
        self._open_id, self.answer = next(self._ids), None
        step = run.step
        # A shift may have taken the hand off its seat, and only eyes can tell.
        shifted = run.confined and run.adjustment.distance_m > 0
        allow_blind = not (step.irreversible or step.skill == "inspect" or shifted)
        return InspectionRequest(self._open_id, run.run_id, step.id, step.max_hold_s, allow_blind)

    def on_answer(self, answer: InspectionAnswer, now_s: float) -> None:
        if answer.request_id == self._open_id:
            self.answer, self.last_reason = answer, answer.reason
            self._open_id, self._ask_after_s = None, now_s + RETRY_S

    def void(self) -> None:
        self._open_id = self.answer = None

    def leave(self) -> None:
        self.void()
        self._arrived_s, self._ask_after_s = None, -math.inf
        self.last_reason = "no answer came"
