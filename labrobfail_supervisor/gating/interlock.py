"""Keeping one device held for as long as the gate is shut."""

import math
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from enum import Enum, auto
from typing import Protocol

from labrobfail_supervisor.gating.calls import Call, Device, HoldOrStopCall, Release

RETRY_S = 0.5
RELEASE_TRIES = 3


class Demand(Enum):
    FREE = auto()
    HELD = auto()
    STOPPED = auto()


class CallReply(Enum):
    """The outcome of a call. `LOST` was sent, and may have been carried out. `NONE` was not."""

    NONE = auto()
    ACCEPTED = auto()
    REFUSED = auto()
    LOST = auto()


@dataclass(frozen=True)
class HoldFailure:
    """A hold that was `refused`, or else not answered."""

    reason: str
    refused: bool


class CallChannel(Protocol):
    """The way to make one call. `reply` stands until the call is made again."""

    @property
    def busy(self) -> bool: ...

    @property
    def reply(self) -> CallReply: ...

    def make(self, now_s: float) -> None: ...

    def withdraw(self) -> None: ...


class Interlock:
    """Makes a device's hold and stop calls, all at once so that a hung one delays no other.

    Releases are made in order, and only after a restraint was taken. `stuck` is why a release keeps
    failing, and `failure` is that of a hold.
    """

    def __init__(self, device: Device, channel_for: Callable[[Call], CallChannel]) -> None:
        self._device = device
        self._channels = {
            id(c): channel_for(c) for c in (*device.hold, *device.stop, *device.release)
        }
        self._demand = Demand.FREE
        self._restraints: tuple[HoldOrStopCall, ...] = ()
        self._made_s: dict[int, float] = {}
        self._engaged = self._stopped = False
        self._afresh = True
        self._releases: deque[Release] = deque()
        self._tries, self._tried_s = 0, 0.0
        self.stuck = ""
        self.failure: HoldFailure | None = None

    @property
    def free(self) -> bool:
        """Whether the device is released, with no call still due."""
        return self._demand is Demand.FREE and not (self._restraints or self._releases)

    def abandon(self) -> None:
        """Note that the run will not go on, so that nothing is switched back on for it."""
        self._afresh |= not self.free

    def update(self, demand: Demand, now_s: float, may_release: bool = True) -> None:
        replies = {self._channels[id(call)].reply for call in self._restraints}
        self._engaged |= bool(replies & {CallReply.ACCEPTED, CallReply.LOST})
        if demand is not self._demand and demand is not Demand.FREE:
            self._restrain(demand)
        self._demand = demand
        if demand is not Demand.FREE:
            self._repeat(now_s)
        elif may_release:
            self._release(now_s)

    def _restrain(self, demand: Demand) -> None:
        if self._releases:
            self._channels[id(self._releases[0])].withdraw()
        self._releases.clear()
        self._tries, self.stuck, self.failure = 0, "", None
        self._stopped |= demand is Demand.STOPPED
        self._restraints = self._device.on_stop if self._stopped else self._device.hold
        self._made_s.clear()

    def _repeat(self, now_s: float) -> None:
        for call in self._restraints:
            channel, made_s = self._channels[id(call)], self._made_s.get(id(call))
            if made_s is not None and not (self._stopped or channel.busy or call.optional):
                self._confirm(call, channel.reply)
            accepted = channel.reply is CallReply.ACCEPTED
            period_s = call.repeat_s or (math.inf if accepted else RETRY_S)
            if made_s is None or (now_s - made_s >= period_s and not channel.busy):
                channel.make(now_s)
                self._made_s[id(call)] = now_s

    def _confirm(self, call: HoldOrStopCall, reply: CallReply) -> None:
        if reply is not CallReply.ACCEPTED:
            refused = reply is CallReply.REFUSED
            outcome = "was refused" if refused else "got no answer"
            self.failure = HoldFailure(f"the call {call.name} {outcome}", refused)

    def _release(self, now_s: float) -> None:
        if self._restraints:
            if any(self._channels[id(call)].busy for call in self._restraints):
                return
            fitting = ("either", "stop" if self._stopped else "hold") if self._engaged else ()
            calls = (call for call in self._device.release if call.after in fitting)
            self._releases.extend(call for call in calls if call.afresh or not self._afresh)
            self._restraints = ()
        while self._releases and self._is_made(self._releases[0], now_s):
            self._releases.popleft()
            self._tries = 0
        if not self._releases:
            self._engaged = self._stopped = self._afresh = False

    def _is_made(self, call: Release, now_s: float) -> bool:
        channel = self._channels[id(call)]
        if self._tries:
            if channel.busy:
                return False
            skipped = call.optional and channel.reply is CallReply.NONE
            if channel.reply is CallReply.ACCEPTED or skipped:
                return True
        if self._tries >= RELEASE_TRIES:
            self.stuck = f"the call {call.name} is not accepted"
        elif not self._tries or now_s - self._tried_s >= RETRY_S:
            self._tries, self._tried_s = self._tries + 1, now_s
            channel.make(now_s)
        return False
