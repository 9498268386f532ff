"""The stop drill: an operator's stop, timed to standstill. It is left for a person to lift."""

import time

from labrobfail_supervisor.core.signals import STILL_MOVING, GateState, Stage, Stop
from labrobfail_supervisor.ros.doctor.check import Check
from labrobfail_supervisor.ros.doctor.listener import Listener
from labrobfail_supervisor.ros.visit import DISCOVERY_S, Visit
from labrobfail_supervisor.srv import RequestStop

WITHIN_S = 5.0
AFTERMATH_S = 2.5
"""Long enough for a refused call to show in the diagnostics, and a runaway in the alarm."""
TITLE = "stop drill"
LIFT = "to lift it, call supervisor/acknowledge, reset and resume"


def stop_drill(stay: Visit, heard: Listener) -> Check:
    def stop() -> Stop | None:
        return last if (last := heard.last(Stop)) and last.stage is not Stage.RELEASED else None

    client = stay.node.create_client(RequestStop, "supervisor/request_stop")
    if not stay.wait(client.service_is_ready, DISCOVERY_S):
        return Check(TITLE, "error", "there is no supervisor to ask", "launch it first")
    # A request from a client that the supervisor has not discovered yet would be lost.
    stay.wait(lambda: False, 1.0)
    if latched := stop():
        return Check(TITLE, "error", f"a stop is latched already: {latched.reason}", LIFT)
    asked_s = time.monotonic()
    was_moving = heard.stillness.moved_s > asked_s - heard.stillness.SETTLE_S
    client.call_async(RequestStop.Request(operator_name="doctor", reason="a stop drill"))
    if not stay.wait(lambda: (gate := heard.last(GateState)) and gate.stop, WITHIN_S):
        return Check(TITLE, "error", f"no gate obeyed within {WITHIN_S:g} s", f"start one; {LIFT}")
    values = {"gate_s": round(time.monotonic() - asked_s, 3), "was_moving": was_moving}
    stay.wait(lambda: (now := stop()) and now.confirmed, WITHIN_S)
    stay.wait(lambda: False, AFTERMATH_S)
    outcome, fix = stop(), f"check the device's preset and names; {LIFT}"
    if outcome and outcome.rule == STILL_MOVING:
        return Check(TITLE, "error", "the arm moved on after the stop", fix, values)
    if faults := "; ".join(filter(None, heard.faults.values())):
        return Check(TITLE, "error", faults, fix, values)
    if not (outcome and outcome.confirmed):
        message = "joint states did not show the arm at rest"
        return Check(TITLE, "error", message, f"check joint_states; {LIFT}", values)
    message = f"the gate latched after {1000 * values['gate_s']:.0f} ms"
    if not was_moving:
        fix = f"{LIFT}; then drill again while the arm makes a slow, harmless move"
        return Check(TITLE, "warning", f"{message}, but the arm was at rest anyway", fix, values)
    values["rest_s"] = round(max(heard.stillness.moved_s - asked_s, 0.0), 3)
    message += f" and the arm was at rest after {1000 * values['rest_s']:.0f} ms; {LIFT}"
    return Check(TITLE, "ok", message, "", values)
