"""Holds an arm under ros2_control, by deactivating its controller or scaling its speed to 0."""

import posixpath
from collections.abc import Mapping
from typing import Any

from labrobfail_supervisor.gating.drivers.driver import Driver, Memory
from labrobfail_supervisor.gating.drivers.link import (
    DriverError,
    DriverLink,
    Procedure,
    UnansweredError,
    ask,
    sleep,
    wait_until,
)

STATE_TYPE = "control_msgs/msg/JointTrajectoryControllerState"
TRAJECTORY_TYPE = "trajectory_msgs/msg/JointTrajectory"
STATE_MAX_AGE_S = 0.3
STREAM_GAP_S = 1.0
SWITCH_TRIES = 3
OTHER_NAMES = {
    "scaled_joint_trajectory_controller": "joint_trajectory_controller",
    "fr3_arm_controller": "panda_arm_controller",
}
"""For a driver whose release does not load the controller that its preset names."""
_FROM_LAST_COMMAND = "set_last_command_interface_value_as_state_on_activation"
_BEST_EFFORT, _STRICT = ({"strictness": each, "timeout": {"sec": 1}} for each in (1, 2))


def _joints(interfaces: list[str]) -> set[str]:
    return {posixpath.dirname(interface) for interface in interfaces}


class Controllers(Driver):
    """Holds hardware that keeps its pose when it has no controller.

    An inactive controller takes no goal and ignores its topic, so this is the one hold that a
    program cannot get past. `loaded_name` is the controller's name as last listed.
    """

    def __init__(self, link: DriverLink, names: Mapping[str, str], memory: Memory) -> None:
        super().__init__(link, names, memory)
        self._namespace, self._name = posixpath.split(names["controller"])
        self.loaded_name = self._name
        manager, package = names["controller_manager"], "controller_manager_msgs/srv"
        self._list = link.service(f"{manager}/list_controllers", f"{package}/ListControllers")
        self._switch = link.service(f"{manager}/switch_controller", f"{package}/SwitchController")
        self._loaded: dict[str, Any] = {}
        self._left_active: list[str] = []
        self._parameter_off: set[str] = set()

    @property
    def reachable(self) -> bool:
        return self._list.reachable

    def hold(self) -> Procedure[None]:
        # A best-effort switch answers ok for what it left out, so only the list confirms it.
        for attempt in range(SWITCH_TRIES):
            active = yield from self.commanding()
            if not (names := tuple(each.name for each in active if self._may_deactivate(each))):
                self._left_active = [each.name for each in active]
                return
            yield from self._deactivate(names, strict=attempt == 0)
        raise DriverError(f"the controller {', '.join(names)} stays active")

    def stop(self) -> Procedure[None]:
        return self.hold()

    def release(self) -> Procedure[None]:
        if self._memory.deactivated:
            # Someone may have given the joints to another controller meanwhile.
            if not (yield from self.commanding()):
                yield from self._activate(self._loaded.keys() & self._memory.deactivated)
            self._memory.deactivated = ()
        for name in sorted(self._parameter_off & self._loaded.keys()):
            yield from self._set_from_last_command(name, True)
        self._parameter_off.clear()

    def watch(self) -> Procedure[str]:
        names = tuple(each.name for each in (yield from self.commanding()))
        if names:
            self._memory.deactivated = ()
        if names and self.loaded_name not in names:
            raise DriverError(
                f"{', '.join(names)} commands the arm, and not {self.loaded_name}; "
                "give that as the device's controller, under names"
            )
        return "" if names else f"the controller {self.loaded_name} is not active"

    def commanding(self) -> Procedure[list[Any]]:
        """Give the state of each active controller that has any of the named one's joints."""
        answer = yield from ask(self._link, self._list)
        self._loaded = loaded = {each.name: each for each in answer.controller}
        name = self._name if self._name in loaded else OTHER_NAMES.get(self._name, "")
        joints = _joints(loaded[name].required_command_interfaces) if name in loaded else set()
        if not joints:
            others = [each.name for each in loaded.values() if each.required_command_interfaces]
            raise UnansweredError(
                f"no controller '{self._name}' that commands joints is loaded; "
                f"there is {', '.join(others) or 'none'}"
            )
        self.loaded_name = name
        active = (each for each in loaded.values() if each.state == "active")
        return [each for each in active if joints & _joints(each.claimed_interfaces)]

    def topic(self, controller: str, name: str) -> str:
        return posixpath.join(self._namespace, controller, name)

    def _may_deactivate(self, controller: Any) -> bool:
        return True

    def _deactivate(self, names: tuple[str, ...], strict: bool) -> Procedure[None]:
        """A strict switch is refused if a person was quicker, which leaves nothing to undo."""
        request = {"deactivate_controllers": names, **(_STRICT if strict else _BEST_EFFORT)}
        refused = False
        try:
            yield from ask(self._link, self._switch, request)
        except DriverError as error:
            refused = not isinstance(error, UnansweredError)
            if not (refused and strict):
                raise
        finally:
            # A switch that is unanswered, or that a stop cuts in on, may still be made.
            if not refused:
                self._memory.deactivated = names

    def _activate(self, names: set[str]) -> Procedure[None]:
        """A trajectory controller would go back to its last command, however the arm was moved."""
        for name in sorted(names):
            get = self._link.service(
                self.topic(name, "get_parameters"), "rcl_interfaces/srv/GetParameters"
            )
            answer = yield from ask(self._link, get, {"names": [_FROM_LAST_COMMAND]})
            if any(value.bool_value for value in answer.values):
                self._parameter_off.add(name)
                yield from self._set_from_last_command(name, False)
        if names:
            payload = {"activate_controllers": sorted(names), **_BEST_EFFORT}
            yield from ask(self._link, self._switch, payload)
            if not (yield from self.commanding()):
                raise DriverError(f"the controller {', '.join(sorted(names))} stays inactive")

    def _set_from_last_command(self, name: str, value: bool) -> Procedure[None]:
        channel = self._link.service(
            self.topic(name, "set_parameters"), "rcl_interfaces/srv/SetParameters"
        )
        parameter = {"name": _FROM_LAST_COMMAND, "value": {"type": 1, "bool_value": value}}
        [result] = (yield from ask(self._link, channel, {"parameters": [parameter]})).results
        if not result.successful:
            raise DriverError(f"{name} refuses to set {_FROM_LAST_COMMAND}: {result.reason}")


class Franka(Controllers):
    """It commands effort, but without a controller its driver has the robot hold its own pose."""

    JOINT_STATES = "franka/joint_states"


class TrajectoryController(Controllers):
    """Holds any hardware. A controller that commands effort stays active, or the arm goes limp.

    Its goals are cancelled instead, and a trajectory that came by topic is replaced.
    """

    SAMPLE_GAP_S, BRAKE_S, STILL_RAD = 0.05, 0.2, 1e-4

    def __init__(self, link: DriverLink, names: Mapping[str, str], memory: Memory) -> None:
        super().__init__(link, names, memory)
        self.state = link.feed(self.topic(self._name, "controller_state"), STATE_TYPE)
        self._trajectory = link.topic(self.topic(self._name, "joint_trajectory"), TRAJECTORY_TYPE)
        self._cancel = link.service(
            self.topic(self._name, "follow_joint_trajectory/_action/cancel_goal"),
            "action_msgs/srv/CancelGoal",
        )

    def hold(self) -> Procedure[None]:
        yield from super().hold()
        if not self._left_active:
            return
        if self._left_active != [self._name]:
            raise DriverError(f"{self._left_active[0]} commands effort, and is not {self._name}")
        # A goal whose trajectory is replaced would report success, so none may be there.
        yield from ask(self._link, self._cancel)
        if state := (yield from self._state_if_moving()):
            point = {
                "positions": state.reference.positions,
                "velocities": [0.0] * len(state.joint_names),
                "time_from_start": {"nanosec": round(self.BRAKE_S * 1e9)},
            }
            payload = {"joint_names": state.joint_names, "points": [point]}
            yield from ask(self._link, self._trajectory, payload)
            yield from ask(self._link, self._cancel)
            yield from sleep(self._link, self.BRAKE_S)

    def _may_deactivate(self, controller: Any) -> bool:
        return not any(name.endswith("/effort") for name in controller.claimed_interfaces)

    def _state_if_moving(self) -> Procedure[Any]:
        before = self.state.latest(STATE_MAX_AGE_S)
        yield from sleep(self._link, self.SAMPLE_GAP_S)
        if not (before and (after := self.state.latest(STATE_MAX_AGE_S))):
            raise UnansweredError(f"{self._name} publishes no controller_state")
        pairs = zip(before.reference.positions, after.reference.positions, strict=True)
        return after if any(abs(a - b) > self.STILL_RAD for a, b in pairs) else None


SHOWN_WITHIN_S = 0.25


class SpeedScaling(Driver):
    """Holds by the speed factor, and also deactivates the controller where that would not do.

    The factor fails with no such input, if the hardware overwrites it, and if trajectories
    come by topic: each new one restarts the controller's clock, unscaled.
    """

    def __init__(self, link: DriverLink, names: Mapping[str, str], memory: Memory) -> None:
        super().__init__(link, names, memory)
        self._controller = TrajectoryController(link, names, memory)
        self._streamed = link.feed(f"{names['controller']}/joint_trajectory", TRAJECTORY_TYPE)
        self._input = link.topic(
            f"{names['controller']}/speed_scaling_input",
            "control_msgs/msg/SpeedScalingFactor",
            latched=True,
        )

    def hold(self) -> Procedure[None]:
        if self._input.reachable and (factor := self._factor()):
            self._memory.speed_factor = factor
            yield from ask(self._link, self._input, {"factor": 0.0})
            if not self._streamed.latest(STREAM_GAP_S):
                yield from wait_until(self._link, lambda: self._factor() == 0, SHOWN_WITHIN_S)
        if self._factor() != 0 or self._streamed.latest(STREAM_GAP_S):
            yield from self._controller.hold()

    def stop(self) -> Procedure[None]:
        return self._controller.stop()

    def release(self) -> Procedure[None]:
        yield from self._controller.release()
        if self._memory.speed_factor is not None:
            yield from wait_until(self._link, lambda: self._factor() is not None, SHOWN_WITHIN_S)
            # A factor that someone has set since stays. It still replaces the latched 0.
            factor = self._factor() or self._memory.speed_factor
            yield from ask(self._link, self._input, {"factor": factor})
            # Or the next hold would take the 0 for someone else's.
            yield from wait_until(self._link, self._factor, SHOWN_WITHIN_S)
            self._memory.speed_factor = None

    def watch(self) -> Procedure[str]:
        if (warning := (yield from self._controller.watch())) or self._input.reachable:
            return warning
        return f"nothing takes {self._input.name}, so a hold ends the goal instead of pausing it"

    def _factor(self) -> float | None:
        state = self._controller.state.latest(STATE_MAX_AGE_S)
        return float(state.speed_scaling_factor) if state else None
