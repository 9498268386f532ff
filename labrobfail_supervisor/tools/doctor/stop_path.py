"""The checks of all that lies between a decision and an arm at rest. None changes anything."""

from collections.abc import Iterator, Mapping, Sequence

from labrobfail_supervisor.core.errors import InputError
from labrobfail_supervisor.core.signals import GateKind, GateState, Mode, Permit
from labrobfail_supervisor.gating.calls import Call, Device
from labrobfail_supervisor.gating.config import GuardConfig
from labrobfail_supervisor.gating.standalone import pour_refusal
from labrobfail_supervisor.protocol.steps import Protocol
from labrobfail_supervisor.recordings.fields import TOPICS
from labrobfail_supervisor.ros.device_caller import DeviceCaller, RosCall
from labrobfail_supervisor.tools.cli_node import CliNode
from labrobfail_supervisor.tools.doctor.check import Check
from labrobfail_supervisor.tools.doctor.drivers import DriverChecks
from labrobfail_supervisor.tools.doctor.listener import Listener

SLOWEST_JOINTS_HZ = 10
LAUNCH = "ros2 launch labrobfail_supervisor supervisor.launch.py"


class StopPath:
    """Make it before listening, so that its lines have time to find their other ends."""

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
                fix = "source the driver's workspace, or correct the call in the config"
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
