"""UFACTORY's arms, which have a state of their own beside that of their controller."""

from collections.abc import Mapping

from labrobfail_supervisor.gating.drivers.driver import STOP_ARRIVES_WITHIN_S, Driver, Memory
from labrobfail_supervisor.gating.drivers.link import (
    DriverError,
    DriverLink,
    Procedure,
    UnansweredError,
    ask,
    sleep,
    wait_until,
)
from labrobfail_supervisor.gating.drivers.ros2_control import Controllers

READY, PAUSED, STOPPED = 0, 3, 4
REPORTED_WITHIN_S = 0.6
"""The arm reports five times a second."""


class XArm(Driver):
    """Holds an xArm by pausing it and deactivating its controller.

    In a pause the driver only skips its writes while the controller plays on. An arm that is driven
    through xarm_api alone has no controller.
    """

    JOINT_STATES = "{driver}/joint_states"

    def __init__(self, link: DriverLink, names: Mapping[str, str], memory: Memory) -> None:
        super().__init__(link, names, memory)
        self._controllers = Controllers(link, names, memory)
        self._set = link.service(f"{names['driver']}/set_state", "xarm_msgs/srv/SetInt16", ret=0)
        self._report = link.feed(f"{names['driver']}/robot_states", "xarm_msgs/msg/RobotMsg")
        # The state that this gate put a ready arm in. Not stored, as a person may have set it too.
        self._imposed: int | None = None
        self._was_ready = False

    def hold(self) -> Procedure[None]:
        if self._state() is None:
            yield from wait_until(self._link, self._state, REPORTED_WITHIN_S / 2)
        if (state := self._state()) is None or state < PAUSED:
            self._imposed = None if state is None else PAUSED
            self._was_ready = False
            yield from ask(self._link, self._set, {"data": PAUSED})
        elif state != self._imposed:
            self._imposed = None
        if self._controllers.reachable:
            yield from self._controllers.hold()

    def stop(self) -> Procedure[None]:
        if self._imposed or self._was_ready:
            self._imposed, self._was_ready = STOPPED, False
        if self._controllers.reachable:
            yield from self._controllers.stop()

    def release(self) -> Procedure[None]:
        if self._imposed:
            yield from wait_until(self._link, lambda: not self._ready, REPORTED_WITHIN_S)
            if not (report := self._report.latest(REPORTED_WITHIN_S)):
                raise UnansweredError("the arm reports no state")
            if report.state == self._imposed and not report.err:
                yield from ask(self._link, self._set, {"data": READY})
                if not (yield from wait_until(self._link, lambda: self._ready, REPORTED_WITHIN_S)):
                    raise DriverError(f"the arm stays in state {self._state()}")
            self._imposed = None
        # A goal that began while the arm is not ready would have it leap once it is.
        if self._ready:
            yield from self._controllers.release()

    def watch(self) -> Procedure[str]:
        if not self._ready:
            yield from sleep(self._link, STOP_ARRIVES_WITHIN_S)
        self._was_ready = self._ready
        if (state := self._state()) is None:
            raise UnansweredError(f"nothing comes on {self._names['driver']}/robot_states")
        if not self._ready:
            return f"the arm is in state {state}, and not by this gate; a person sets state 0"
        if not self._controllers.reachable:
            return ""
        yield from self._controllers.release()
        return (yield from self._controllers.watch())

    @property
    def _ready(self) -> bool:
        return (state := self._state()) is not None and state < PAUSED

    def _state(self) -> int | None:
        report = self._report.latest(REPORTED_WITHIN_S)
        return int(report.state) if report else None
