"""UFACTORY's arms, which have a state of their own beside that of their controller."""

import math
from collections.abc import Mapping
from contextlib import closing
from functools import partial

from labrobfail_supervisor.gating.drivers.driver import Driver, Memory
from labrobfail_supervisor.gating.drivers.link import (
    DriverError,
    DriverLink,
    Procedure,
    UnansweredError,
    ask,
    wait_until,
)
from labrobfail_supervisor.gating.drivers.ros2_control import Controllers

READY, PAUSED = 0, 3
CONTROLLER_MODES = (1, 4)
"""In these the arm follows a stream of positions or speeds, and so halts with its controller."""
REPORTED_WITHIN_S = 0.6
"""The arm reports five times a second."""


class XArm(Driver):
    """Holds an xArm by pausing it and deactivating its controller.

    In a pause the driver only skips its writes while the controller plays on. An arm that is driven
    through xarm_api alone has no controller. A person's stop on top of ours does not show, so after
    a stop only a person makes the arm ready.
    """

    JOINT_STATES = "{driver}/joint_states"

    def __init__(self, link: DriverLink, names: Mapping[str, str], memory: Memory) -> None:
        super().__init__(link, names, memory)
        self._controllers = Controllers(link, names, memory)
        self._set = link.service(f"{names['driver']}/set_state", "xarm_msgs/srv/SetInt16", ret=0)
        self._report = link.feed(f"{names['driver']}/robot_states", "xarm_msgs/msg/RobotMsg")
        # Not stored: while no gate ran, a person may have paused it too.
        self._paused = False

    def hold(self) -> Procedure[None]:
        report = self._report.latest(REPORTED_WITHIN_S)
        # Only a new report shows a person's stop of just now, if the hold can wait for that.
        if report and report.mode in CONTROLLER_MODES and self._controllers.reachable:
            with closing(self._controllers.hold()) as deactivating:
                for _ in self._next_report():
                    yield next(deactivating, None)
        elif self._paused or not report:
            yield from self._next_report()
        if (state := self._state()) is None or state < PAUSED:
            self._paused = state is not None
            yield from ask(self._link, self._set, {"data": PAUSED})
        elif state != PAUSED:
            self._paused = False
        if self._controllers.reachable:
            yield from self._controllers.hold()

    def stop(self) -> Procedure[None]:
        self._paused = False
        if self._controllers.reachable:
            yield from self._controllers.stop()

    def release(self) -> Procedure[None]:
        if self._paused:
            yield from wait_until(self._link, lambda: not self._ready, REPORTED_WITHIN_S)
            yield from self._next_report()
            if not (report := self._report.latest(REPORTED_WITHIN_S)):
                raise UnansweredError("the arm reports no state")
            if report.state == PAUSED and not report.err:
                yield from ask(self._link, self._set, {"data": READY})
                if not (yield from wait_until(self._link, lambda: self._ready, REPORTED_WITHIN_S)):
                    raise DriverError(f"the arm stays in state {self._state()}")
            self._paused = False
        # A goal that began while the arm is not ready would have it leap once it is.
        if self._ready:
            yield from self._controllers.release()

    def watch(self) -> Procedure[str]:
        if (state := self._state()) is None:
            raise UnansweredError(f"nothing comes on {self._names['driver']}/robot_states")
        if not self._ready:
            return f"the arm is in state {state}; a person sets state 0"
        if not self._controllers.reachable:
            return ""
        yield from self._controllers.release()
        return (yield from self._controllers.watch())

    @property
    def _ready(self) -> bool:
        return (state := self._state()) is not None and state < PAUSED

    def _next_report(self) -> Procedure[bool]:
        latest = partial(self._report.latest, math.inf)
        last = latest()
        return wait_until(self._link, lambda: latest() is not last, REPORTED_WITHIN_S / 2)

    def _state(self) -> int | None:
        report = self._report.latest(REPORTED_WITHIN_S)
        return int(report.state) if report else None
