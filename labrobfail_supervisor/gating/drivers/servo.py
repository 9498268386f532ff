"""Pausing MoveIt Servo, which tells whether it was paused only in its answer to a pause."""

from collections.abc import Mapping

from labrobfail_supervisor.gating.drivers.driver import Driver, Memory
from labrobfail_supervisor.gating.drivers.link import (
    DriverLink,
    Procedure,
    UnansweredError,
    ask,
    wait_until,
)
from labrobfail_supervisor.gating.interlock import RETRY_S


class Servo(Driver):
    def __init__(self, link: DriverLink, names: Mapping[str, str], memory: Memory) -> None:
        super().__init__(link, names, memory)
        self._pause = link.service(f"{names['servo']}/pause_servo", "std_srvs/srv/SetBool")
        self._answered = False

    def hold(self) -> Procedure[None]:
        # If a stop cuts in before the answer, the next answer cannot tell who paused it.
        paused = self._memory.paused
        self._memory.paused |= self._pause.reachable and not self._answered
        answer = yield from ask(self._link, self._pause, {"data": True})
        self._memory.paused = paused or "already" not in answer.message
        self._answered = True

    def stop(self) -> Procedure[None]:
        return self.hold()

    def release(self) -> Procedure[None]:
        self._answered = False
        if self._memory.paused:
            yield from ask(self._link, self._pause, {"data": False})
            self._memory.paused = False

    def watch(self) -> Procedure[str]:
        if not (yield from wait_until(self._link, lambda: self._pause.reachable, RETRY_S)):
            raise UnansweredError(f"nothing is there to take the call {self._pause.name}")
        return ""
