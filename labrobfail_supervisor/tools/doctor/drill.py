"""The drills: a hold and its release, and then a stop, which is left for a person to lift."""

import time

from std_srvs.srv import Trigger

from labrobfail_supervisor.core.signals import STILL_MOVING, GateState, Motion, Stop
from labrobfail_supervisor.gating.gate import DRILL_HOLD_S, DRILL_REASON
from labrobfail_supervisor.ros.gate_wiring import HOLD_DRILL
from labrobfail_supervisor.srv import RequestStop
from labrobfail_supervisor.tools.cli_node import DISCOVERY_S, CliNode
from labrobfail_supervisor.tools.doctor.check import Check
from labrobfail_supervisor.tools.doctor.listener import Listener

WITHIN_S = 5.0
SETTLE_AFTER_S = 2.5
"""Long enough for a refused call to show in the diagnostics, and a runaway in the alarm."""
GOES_ON_WITHIN_S = 10.0
TITLE, HOLD_TITLE = "stop drill", "hold drill"
LIFT = "to lift it, call supervisor/acknowledge, reset and resume"


def hold_drill(cli: CliNode, listener: Listener) -> Check:
    """Have the gate hold for a moment. It confirms that hold as any other, and latches if not."""

    def gate_is(motion: Motion) -> bool:
        return (gate := listener.last(GateState)) is not None and gate.motion is motion

    def held() -> bool:
        return (gate := listener.last(GateState)) is not None and gate.reason == DRILL_REASON

    client, standstill = cli.node.create_client(Trigger, HOLD_DRILL), listener.standstill
    if not cli.wait(client.service_is_ready, DISCOVERY_S):
        return Check(HOLD_TITLE, "error", "there is no gate to ask", "start one")
    cli.wait(lambda: False, 1.0)
    if not cli.wait(lambda: gate_is(Motion.RUNNING), WITHIN_S):
        return Check(HOLD_TITLE, "error", "the gate is not open", "see the findings above")
    asked_s = time.monotonic()
    values: dict[str, object] = {"was_moving": standstill.moved_s > asked_s - standstill.SETTLE_S}
    client.call_async(Trigger.Request())
    if not cli.wait(lambda: held() or gate_is(Motion.STOPPED), WITHIN_S):
        return Check(HOLD_TITLE, "error", f"the gate did not hold in {WITHIN_S:g} s", "drill again")
    cli.wait(lambda: not held() or time.monotonic() > asked_s + DRILL_HOLD_S - 0.2, WITHIN_S)
    at_rest, rest_s = standstill.at_rest(time.monotonic()), max(standstill.moved_s - asked_s, 0.0)
    cli.wait(lambda: not held(), WITHIN_S)
    released_s = time.monotonic()

    def went_on() -> bool:
        return standstill.moved_s > released_s

    timeout_s = GOES_ON_WITHIN_S if values["was_moving"] else SETTLE_AFTER_S
    cli.wait(lambda: went_on() or gate_is(Motion.STOPPED), timeout_s)
    fix = "check the device's preset and names"
    if (gate := listener.last(GateState)) and gate.stop:
        return Check(HOLD_TITLE, "error", gate.stop.reason, f"{fix}; {LIFT}", values)
    if faults := "; ".join(filter(None, listener.faults.values())):
        return Check(HOLD_TITLE, "error", faults, fix, values)
    if not at_rest:
        message = "joint states did not show the arm at rest"
        return Check(HOLD_TITLE, "error", message, f"{fix}, and joint_states", values)
    if not values["was_moving"]:
        fix = "drill again while the arm makes slow, harmless moves"
        return Check(HOLD_TITLE, "warning", "the arm was at rest anyway", fix, values)
    values |= {"rest_s": round(rest_s, 3), "went_on": went_on()}
    message = f"the arm was at rest after {1000 * rest_s:.0f} ms"
    if not went_on():
        message += f", but did not move within {GOES_ON_WITHIN_S:g} s of the release"
        fix = "a hold may end the goal, so drill again with a program that then sends another"
        return Check(HOLD_TITLE, "warning", message, fix, values)
    return Check(HOLD_TITLE, "ok", f"{message}, and moved again after the release", "", values)


def stop_drill(cli: CliNode, listener: Listener) -> Check:
    def stop() -> Stop | None:
        return last if (last := listener.last(Stop)) and not last.released else None

    client = cli.node.create_client(RequestStop, "supervisor/request_stop")
    if not cli.wait(client.service_is_ready, DISCOVERY_S):
        return Check(TITLE, "error", "there is no supervisor to ask", "launch it first")
    # A request from a client that the supervisor has not discovered yet would be lost.
    cli.wait(lambda: False, 1.0)
    if latched := stop():
        return Check(TITLE, "error", f"a stop is latched already: {latched.reason}", LIFT)
    asked_s = time.monotonic()
    was_moving = listener.standstill.moved_s > asked_s - listener.standstill.SETTLE_S
    client.call_async(RequestStop.Request(operator_name="doctor", reason="a stop drill"))
    if not cli.wait(lambda: (gate := listener.last(GateState)) and gate.stop, WITHIN_S):
        return Check(TITLE, "error", f"no gate obeyed within {WITHIN_S:g} s", f"start one; {LIFT}")
    values = {"gate_s": round(time.monotonic() - asked_s, 3), "was_moving": was_moving}
    cli.wait(lambda: (now := stop()) and now.confirmed, WITHIN_S)
    cli.wait(lambda: False, SETTLE_AFTER_S)
    outcome, fix = stop(), f"check the device's preset and names; {LIFT}"
    if outcome and outcome.rule == STILL_MOVING:
        return Check(TITLE, "error", "the arm moved on after the stop", fix, values)
    if faults := "; ".join(filter(None, listener.faults.values())):
        return Check(TITLE, "error", faults, fix, values)
    if not (outcome and outcome.confirmed):
        message = "joint states did not show the arm at rest"
        return Check(TITLE, "error", message, f"check joint_states; {LIFT}", values)
    message = f"the gate latched after {1000 * values['gate_s']:.0f} ms"
    if not was_moving:
        fix = f"{LIFT}; then drill again while the arm makes a slow, harmless move"
        return Check(TITLE, "warning", f"{message}, but the arm was at rest anyway", fix, values)
    values["rest_s"] = round(max(listener.standstill.moved_s - asked_s, 0.0), 3)
    message += f" and the arm was at rest after {1000 * values['rest_s']:.0f} ms; {LIFT}"
    return Check(TITLE, "ok", message, "", values)
