"""The checks of all that lies between a decision and an arm at rest. None changes anything."""

import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from typing import TypeVar

from labrobfail_supervisor.core.errors import InputError
from labrobfail_supervisor.core.signals import GateKind, GateState, Mode, Permit
from labrobfail_supervisor.gating.calls import Call, Device
from labrobfail_supervisor.gating.config import GuardConfig
from labrobfail_supervisor.gating.drivers.driver import Driver, Memory
from labrobfail_supervisor.gating.drivers.link import DriverError, Procedure, ask
from labrobfail_supervisor.gating.standalone import pour_refusal
from labrobfail_supervisor.protocol.steps import Protocol
from labrobfail_supervisor.recordings.fields import TOPICS
from labrobfail_supervisor.ros.device_caller import DeviceCaller, RosCall
from labrobfail_supervisor.ros.driver_link import Drivers, RosLink
from labrobfail_supervisor.tools.cli_node import CliNode
from labrobfail_supervisor.tools.doctor.check import Check
from labrobfail_supervisor.tools.doctor.listener import Listener

T = TypeVar("T")

PAUSING_PRESETS = {"ur", "joint_trajectory_pause"}
MONITORING = "trajectory_execution.execution_duration_monitoring"
SETTLE_S = 0.5


class DriverChecks:
    """Asks each driver for its state. Make it before listening, to give discovery time."""

    def __init__(self, cli: CliNode, devices: Mapping[str, Device]) -> None:
        self._cli, self._links = cli, Drivers(cli.node)
        self._drivers: dict[str, Driver] = {}
        self._broken: list[Check] = []
        for name, device in devices.items():
            try:
                if driver := self._links.add(name, device, Memory()):
                    self._drivers[name] = driver
            except InputError as error:
                fix = "source the driver's workspace"
                self._broken.append(Check(f"devices.{name} driver", "error", str(error), fix))
        self._link = RosLink(cli.node, "move_group")
        self._move_group = None
        if PAUSING_PRESETS & {device.preset for device in devices.values()}:
            self._move_group = self._link.service(
                "move_group/get_parameters", "rcl_interfaces/srv/GetParameters"
            )

    def checks(self) -> Iterator[Check]:
        yield from self._broken
        if self._drivers:
            self._cli.wait(self._poll, SETTLE_S)
        for name, driver in self._drivers.items():
            title = f"devices.{name} driver"
            try:
                warning = self._run(driver.watch())
            except DriverError as error:
                fix = "start the driver, or set the device's names"
                yield Check(title, "error", str(error), fix)
            else:
                fix = warning and "unless the gate is holding the arm, put that right at the driver"
                yield Check(title, "warning" if warning else "ok", warning or "it can be held", fix)
        if self._moveit_times_goals():
            message = "move_group will end a goal that a hold has paused for over half a second"
            yield Check("MoveIt", "error", message, f"set its parameter {MONITORING} to false")

    def _moveit_times_goals(self) -> bool:
        """It does by default, and so if the parameter is not declared."""
        if self._move_group and self._move_group.reachable:
            with suppress(DriverError):
                answer = self._run(ask(self._link, self._move_group, {"names": [MONITORING]}))
                return not any(value.type and not value.bool_value for value in answer.values)
        return False

    def _poll(self) -> None:
        self._links.poll(time.monotonic())
        self._link.poll(time.monotonic())

    def _run(self, procedure: Procedure[T]) -> T:
        while True:
            self._poll()
            try:
                next(procedure)
            except StopIteration as end:
                return end.value  # type: ignore[no-any-return]
            self._cli.wait(lambda: False, 0.01)


SLOWEST_JOINTS_HZ = 10
LAUNCH = "ros2 launch labrobfail_supervisor supervisor.launch.py"


class StopPath:
    """Checks that each stop call has a receiver. Make it before listening, for discovery."""

    def __init__(
        self,
        cli: CliNode,
        own: Sequence[Call],
        devices: Mapping[str, Device],
        safe_stop: Call | None,
    ) -> None:
        calls = {f"stop_calls[{index}]": [call] for index, call in enumerate(own)}
        calls |= {f"devices.{n}": [*d.hold, *d.stop, *d.release] for n, d in devices.items()}
        calls |= {"safe_stop": [safe_stop]} if safe_stop else {}
        self._drivers = DriverChecks(cli, devices)
        self._channels: dict[str, list[RosCall]] = {}
        self._broken: list[Check] = []
        for where, each in calls.items():
            try:
                self._channels[where] = [DeviceCaller(cli.node).add(where, call) for call in each]
            except InputError as error:
                fix = "source the driver's workspace, or fix the call in the config"
                self._broken.append(Check(where, "error", str(error), fix))

    def checks(self, listener: Listener) -> Iterator[Check]:
        yield from self._broken
        for where, channels in self._channels.items():
            lost = [channel for channel in channels if not channel.reachable]
            problems = (channel.missing or f"nothing takes {channel.call.name}" for channel in lost)
            fix = "start the driver, source its workspace, or set the device's names"
            if lost:
                vital = any(not channel.call.optional for channel in lost)
                message = "; ".join(dict.fromkeys(problems))
                yield Check(where, "error" if vital else "warning", message, fix)
            elif channels:
                names = ", ".join(dict.fromkeys(channel.call.name for channel in channels))
                yield Check(where, "ok", f"something takes {names}")
        yield from self._drivers.checks()
        if not (self._channels or self._broken):
            message = "none of the arm's own stop calls is known here"
            fix = "list the arm under devices in the gate's config, and give --gate-config"
            yield Check("stop calls", "warning", message, fix)
        for name, fault in listener.faults.items():
            if fault:
                yield Check(name, "error", fault, "start the driver, or set the device's names")


def check_joints(cli: CliNode, listener: Listener, guarded: Sequence[str], now_s: float) -> Check:
    topic, times_s = cli.node.resolve_topic_name(listener.joint_topic), listener.joint_times_s
    if len(times_s) < 2:
        others = [t for t, kind in cli.published().items() if kind.endswith("/JointState")]
        fix = f"set joint_states to {' or '.join(others)}" if others else "start the arm's driver"
        return Check("joint states", "warning", f"none on {topic}, so no stop is confirmed", fix)
    rate_hz = (len(times_s) - 1) / (times_s[-1] - times_s[0])
    names = list(listener.standstill.joints(now_s).positions)
    message = f"{topic} at {rate_hz:.0f} Hz: {', '.join(names)}"
    values = {"rate_hz": round(rate_hz, 1), "joints": names}
    if lacking := ", ".join(name for name in guarded if name not in names):
        fix = f"take {lacking} out of the guard's joints, or the arm is held for ever"
        return Check("joint states", "error", message, fix, values)
    if rate_hz < SLOWEST_JOINTS_HZ or not listener.standstill.fresh(now_s):
        fix = f"publish every joint at {SLOWEST_JOINTS_HZ} Hz or more"
        return Check("joint states", "error", message, fix, values)
    return Check("joint states", "ok", message, "", values)


def check_source(cli: CliNode, listener: Listener, topic: str) -> Iterator[Check]:
    """Give an error unless the joint states that the gate watches come from the arm itself."""
    topic = cli.resolve(topic)
    title, published = f"joint states on {topic}", cli.published().items()
    others = [name for name, kind in published if kind.endswith("/JointState") and name != topic]
    fix = f"set the gate's joint_states to the arm's own topic: {' or '.join(others) or 'none'}"
    nodes = [each.node_name for each in cli.node.get_publishers_info_by_topic(topic)]
    if relay := next((name for name in nodes if name.startswith("joint_state_publisher")), ""):
        message = f"{relay} repeats old values there, so a dead arm would seem at rest"
        yield Check(title, "error", message, fix)
    elif not nodes and topic != cli.resolve(listener.joint_topic):
        yield Check(title, "error", "nothing publishes there, so the gate holds for ever", fix)


def check_pours(
    guard: GuardConfig, protocol: Protocol | None, listener: Listener
) -> Iterator[Check]:
    gate = listener.last(GateState)
    if (refusal := pour_refusal(guard, protocol)) and (gate is None or gate.kind is GateKind.GUARD):
        enforcing = gate is not None and gate.mode is not Mode.SHADOW
        problem, _, fix = refusal.partition(". ")
        yield Check("safe_stop", "error" if enforcing else "warning", problem, fix)


def check_nodes(cli: CliNode, listener: Listener) -> Iterator[Check]:
    permit, gate = listener.last(Permit), listener.last(GateState)
    for title, kind in (("supervisor", Permit), ("gate", GateState)):
        if (count := cli.node.count_publishers(TOPICS[kind][0])) > 1:
            fix = "end all but one, or give each cell a namespace"
            yield Check(title, "error", f"{count} are running in one cell", fix)
    if permit is None:
        yield Check("supervisor", "warning", "it is not running", f"{LAUNCH} config:=FILE")
    elif not permit.allowed:
        yield Check("supervisor", "warning", f"no permit: {permit.reason}", "remove that cause")
    else:
        yield Check("supervisor", "ok", "it is watching")
    if gate is None:
        fix = "launch with guard:=true or executor:=true, or start the program that has a Gate"
        yield Check("gate", "warning", "none is running, so nothing obeys a permit", fix)
    elif gate.stop:
        fix = "call supervisor/acknowledge, reset and resume"
        yield Check("gate", "warning", f"the {gate.kind} gate is latched: {gate.reason}", fix)
    else:
        effect = "; only an operator's stop acts" if gate.mode is Mode.SHADOW else ""
        message = f"the {gate.kind} gate is {gate.motion}, in {gate.mode} mode{effect}"
        yield Check("gate", "ok", message, "", {"mode": gate.mode})
