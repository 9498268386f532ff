"""Keeping one device held for as long as the gate is shut."""

import math
from collections import deque
from collections.abc import Callable
from enum import Enum, auto
from typing import Protocol

from labrobfail_supervisor.core.calls import Call, Device, Restraint

RETRY_S = 0.5


class Demand(Enum):
    FREE = auto()
    HELD = auto()
    STOPPED = auto()


class Line(Protocol):
    """The way to make one call. `accepted` stays true until the call is made again."""

    @property
    def busy(self) -> bool: ...

    @property
    def accepted(self) -> bool: ...

    def make(self, now_s: float) -> None: ...

    def withdraw(self) -> None: ...


class Interlock:
    """Restraints are all made at once, so that a hung one delays no other.

    Releases are made in order, and undo only what a restraint did: a vendor's `play` must not
    start a program that was never paused.
    """

    def __init__(self, device: Device, line_for: Callable[[Call], Line]) -> None:
        self._device = device
        self._lines = {id(c): line_for(c) for c in (*device.hold, *device.stop, *device.release)}
        self._demand = Demand.FREE
        self._restraints: tuple[Restraint, ...] = ()
        self._made_s: dict[int, float] = {}
        self._engaged = self._stopped = False
        self._releases: deque[Line] = deque()
        self._releasing: Line | None = None

    @property
    def free(self) -> bool:
        """Every call that was due has been answered, or given up."""
        return self._demand is Demand.FREE and not (self._restraints or self._releasing)

    def update(self, demand: Demand, now_s: float) -> None:
        self._engaged |= any(self._lines[id(call)].accepted for call in self._restraints)
        if demand is not self._demand and demand is not Demand.FREE:
            self._restrain(demand)
        self._demand = demand
        if demand is Demand.FREE:
            self._release(now_s)
        else:
            self._repeat(now_s)

    def _restrain(self, demand: Demand) -> None:
        if self._releasing:
            self._releasing.withdraw()
        self._releases.clear()
        self._releasing = None
        self._stopped |= demand is Demand.STOPPED
        self._restraints = self._device.on_stop if self._stopped else self._device.hold
        self._made_s.clear()

    def _repeat(self, now_s: float) -> None:
        for call in self._restraints:
            line, made_s = self._lines[id(call)], self._made_s.get(id(call))
            period_s = call.repeat_s or (math.inf if line.accepted else RETRY_S)
            if made_s is None or (now_s - made_s >= period_s and not line.busy):
                line.make(now_s)
                self._made_s[id(call)] = now_s

    def _release(self, now_s: float) -> None:
        if self._restraints:
            if any(self._lines[id(call)].busy for call in self._restraints):
                return
            fitting = ("either", "stop" if self._stopped else "hold") if self._engaged else ()
            calls = (call for call in self._device.release if call.after in fitting)
            self._releases.extend(self._lines[id(call)] for call in calls)
            self._restraints = ()
        elif self._releasing and self._releasing.busy:
            return
        self._releasing = self._releases.popleft() if self._releases else None
        if self._releasing:
            self._releasing.make(now_s)
        else:
            self._engaged = self._stopped = False
