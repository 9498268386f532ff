"""Holding a device whose state must be read before it is held and before it is released."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import ClassVar

from labrobfail_supervisor.gating.drivers.link import (
    DriverError,
    DriverLink,
    Procedure,
    UnansweredError,
)
from labrobfail_supervisor.gating.interlock import RELEASE_TRIES, RETRY_S, Demand, HoldFailure

RESTRAIN_PERIOD_S, WATCH_PERIOD_S = 0.1, 0.5


@dataclass
class Memory:
    """What a gate needs in order to undo a hold or a stop after it has been restarted."""

    deactivated: tuple[str, ...] = ()
    speed_factor: float | None = None
    paused: bool = False

    @property
    def halted(self) -> bool:
        return bool(self.deactivated or self.paused)

    def adopt(self, other: "Memory") -> None:
        """Take on what another node's stop of the device has changed."""
        self.deactivated = self.deactivated or other.deactivated
        self.paused |= other.paused


class Driver(ABC):
    """Holds, stops and releases one device. A procedure that fails raises `DriverError`."""

    JOINT_STATES: ClassVar[str] = ""
    """The arm's own topic, with `{name}` for each name, if `joint_states` only repeats it."""

    def __init__(self, link: DriverLink, names: Mapping[str, str], memory: Memory) -> None:
        self._link, self._names, self._memory = link, names, memory

    @abstractmethod
    def hold(self) -> Procedure[None]:
        """Bring the device to rest, and note what that changed. Repeated while the hold lasts."""

    @abstractmethod
    def stop(self) -> Procedure[None]:
        """Bring the device to rest for a latched stop, beside the preset's own calls."""

    @abstractmethod
    def release(self) -> Procedure[None]:
        """Undo what the hold or the stop changed, unless someone else has changed it since."""

    @abstractmethod
    def watch(self) -> Procedure[str]:
        """Check that a hold would work, and give a warning or nothing. Repeated while free."""


class DriverRunner:
    """Runs one procedure at a time. A hold or a stop cuts in at once, and a release waits.

    `error` and `warning` are those of the latest procedure. `stuck` is why a release keeps failing.
    """

    def __init__(self, driver: Driver) -> None:
        self.free = True
        self.failure: HoldFailure | None = None
        self.stuck = self.error = self.warning = ""
        self._driver = driver
        self._demand = Demand.FREE
        self._wanted: Callable[[], Procedure[str | None]] = driver.watch
        self._running: Procedure[str | None] | None = None
        self._due_s, self._tries = -math.inf, 0

    @property
    def restraining(self) -> bool:
        return self._running is not None and self._wanted in (self._driver.hold, self._driver.stop)

    def update(self, demand: Demand, now_s: float) -> None:
        driver = self._driver
        if demand is not self._demand and demand is not Demand.FREE:
            stopped = demand is Demand.STOPPED or self._wanted == driver.stop
            self._switch_to(driver.stop if stopped else driver.hold)
            self.free = False
        elif demand is Demand.FREE and not (self.free or self._running or self._tries):
            self._switch_to(driver.release)
        self._demand = demand
        if self._running is None and now_s >= self._due_s and not self.stuck:
            self._running = self._wanted()
        if self._running is not None:
            self._step(self._running, now_s)

    def _switch_to(self, procedure: Callable[[], Procedure[str | None]]) -> None:
        if self._running is not None:
            self._running.close()
        self._wanted, self._running, self._due_s = procedure, None, -math.inf
        self._tries, self.stuck, self.failure = 0, "", None

    def _step(self, running: Procedure[str | None], now_s: float) -> None:
        driver = self._driver
        try:
            next(running)
            return
        except StopIteration as end:
            self.error, self.warning = "", end.value or ""
        except DriverError as error:
            self.error = str(error)
            if self._wanted == driver.hold:
                self.failure = HoldFailure(self.error, not isinstance(error, UnansweredError))
        self._running = None
        if self._wanted != driver.release:
            self._due_s = now_s + (WATCH_PERIOD_S if self.free else RESTRAIN_PERIOD_S)
        elif self.error:
            self._due_s, self._tries = now_s + RETRY_S, self._tries + 1
            self.stuck = self.error * (self._tries >= RELEASE_TRIES)
        else:
            self._switch_to(driver.watch)
            self.free = True
