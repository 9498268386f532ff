"""The service's ROS node. It watches the cell's processes, and answers the console."""

import math
import time
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from diagnostic_msgs.msg import DiagnosticArray
from rclpy.node import Node
from std_msgs.msg import String

from labrobfail_supervisor import __version__
from labrobfail_supervisor.core.errors import InputError
from labrobfail_supervisor.core.health import Health, Level
from labrobfail_supervisor.core.rounding import duration
from labrobfail_supervisor.core.signals import GateState, OperatorAction, Permit, Stop
from labrobfail_supervisor.journal.cell_state import CellCondition, CellState
from labrobfail_supervisor.protocol.service_state import (
    CONFIGURED,
    SERVICE_TOPIC,
    SWITCH_SERVICE,
    ServiceState,
)
from labrobfail_supervisor.ros import messages, runtime
from labrobfail_supervisor.ros.messages import LATCHED_QOS, SENSOR_QOS
from labrobfail_supervisor.srv import Switch
from labrobfail_supervisor.tools.service.last_resort import LastResort
from labrobfail_supervisor.tools.service.restarting import Restarting
from labrobfail_supervisor.tools.service.running_cell import RunningCell
from labrobfail_supervisor.tools.service.switching import Switching
from labrobfail_supervisor.tools.service.systemd import notify

HUNG_AFTER_S, LISTENED_S = 15.0, 2.0
RESTART_SHOWN_S = 600.0
SETTLED_S = 3.0
"""A state is logged once it has lasted this long, unless the cell has just become ready."""


class ServiceNode(Node):  # type: ignore[misc]
    """Restarts what ends or hangs. It lifts no stop, and a node that crashed starts latched."""

    def __init__(self, running: RunningCell, tell: Callable[[str], None]) -> None:
        super().__init__("service", namespace="/" + running.plan.namespace)
        self._running, self._tell, self._cell = running, tell, CellState()
        self._actions = messages.Publishers(self, OperatorAction)
        self._switching = Switching(running, self._cell, self._report)
        self._state = self.create_publisher(String, SERVICE_TOPIC, LATCHED_QOS)
        self._diagnostics = self.create_publisher(DiagnosticArray, "/diagnostics", 10)
        self._started = False
        self._heard_s: dict[str, float] = {}
        self._checked_s = self._awake_s = -math.inf
        self._restarts: dict[str, tuple[str, float]] = {}
        self._readiness, self._readiness_s, self._logged = "", 0.0, ""
        for kind, qos in ((Permit, SENSOR_QOS), (GateState, SENSOR_QOS), (Stop, None)):
            messages.subscribe(self, kind, self._take, lambda error: None, qos)
        self.create_subscription(DiagnosticArray, "/diagnostics", self._on_diagnostics, 50)
        if running.plan.gate != "executor":
            config = running.plan.config(running.choices)
            LastResort(self, config, running.plan.state_dir, self._cell, running.ended_since, tell)
        self.create_service(Switch, SWITCH_SERVICE, self._serve_switch)
        runtime.steady_timer(self, 0.1, self._tick)
        runtime.steady_timer(self, 1.0, self._publish)

    @property
    def busy(self) -> bool:
        return self._switching.under_way

    def finish(self) -> None:
        notify("STOPPING=1")
        self._tell("ending")
        self._switching.give_up()
        self._running.end()

    def _take(self, message: object) -> None:
        self._cell.receive(message, time.monotonic())

    def _tick(self) -> None:
        for process in self._running.processes:
            if process in self._running.processes and process.poll():
                self._on_ending(process)
        if self._switching.under_way:
            self._publish()
            self._switching.tick()
            self._publish()
        else:
            self._kill_if_hung()
        self._log_readiness()

    def _on_ending(self, process: Restarting) -> None:
        what, of_core = f"the {process.name} {process.ending}", process.name in self._running.core
        if of_core and self._switching.on_ending(process.name, what):
            return
        # A model that was chosen in the console can be put right there, so the console stays up.
        stays_up = process.name == "supervisor" and self._running.choices.model
        if process.mistaken and not (self._started or stays_up):
            raise InputError(what)
        self._tell(f"{what}; starting it again")
        self._restarts[process.name] = process.ending, time.monotonic()
        if process.mistaken:
            notify("READY=1")

    def _on_diagnostics(self, message: Any) -> None:
        for part in messages.read_diagnostics(message).get(self.get_namespace(), ()):
            if part.name in ("journal", "console"):
                self._heard_s[part.name] = time.monotonic()

    def _kill_if_hung(self) -> None:
        """Only while another is heard, as otherwise it may be this node that is deaf."""
        cell, now_s = self._cell, time.monotonic()
        heard_s = self._heard_s | {
            "supervisor": cell.permit_s,
            self._running.plan.gate: cell.gate_s,
        }
        if now_s - self._checked_s > LISTENED_S:
            # This process was itself stalled or busy, and their messages are still unread.
            self._awake_s = now_s
        self._checked_s = now_s
        if now_s - max(heard_s.values()) > LISTENED_S or now_s - self._awake_s < LISTENED_S:
            return
        for process in self._running.processes:
            last_s = heard_s.get(process.name, -math.inf)
            if (
                process.started_s + 1 < last_s < now_s - HUNG_AFTER_S
                and process.popen.poll() is None
            ):
                self._tell(f"the {process.name} has been silent for {HUNG_AFTER_S:g} s; killing it")
                process.popen.kill()
                process.popen.wait()

    def _log_readiness(self) -> None:
        cell, now_s = self._cell, time.monotonic()
        condition, reason = cell.condition(now_s)
        gated = cell.fresh_gate(now_s) or not self._running.plan.gate
        if ready := condition is CellCondition.RUNNING and bool(gated):
            readiness = "; ".join(filter(None, [f"ready, in {cell.mode} mode", reason]))
        else:
            readiness = f"not ready ({condition.replace('_', ' ')}): {reason}"
        if readiness != self._readiness:
            self._readiness, self._readiness_s = readiness, now_s
        at_once = ready and not (reason or self._logged.startswith("ready"))
        if readiness != self._logged and (at_once or now_s - self._readiness_s > SETTLED_S):
            self._logged = readiness
            self._tell(readiness)
            notify(f"STATUS={' '.join(readiness.split())}")
        if not self._started and cell.fresh_permit(now_s) and gated:
            self._started = True
            notify("READY=1")

    def _publish(self) -> None:
        plan, choices = self._running.plan, self._running.choices
        state = ServiceState(
            version=__version__,
            config=str(plan.path),
            model=choices.model.name if choices.model else CONFIGURED,
            configured_model=str(plan.configured_model or ""),
            mode=plan.mode(choices) if plan.gate else "",
            other_mode_refusal=plan.other_mode_refusal(choices),
            switching=self._switching.under_way,
            error=self._switching.error,
            starts_runs=plan.starts_runs,
        )
        self._state.publish(String(data=state.model_dump_json()))
        self._diagnostics.publish(messages.diagnostics(self, [self._health()]))
        notify("WATCHDOG=1")

    def _health(self) -> Health:
        plan, now_s, values = self._running.plan, time.monotonic(), {"version": __version__}
        if down := [each for each in self._running.processes if not each.running]:
            message = "; ".join(f"the {each.name} {each.ending}" for each in down)
            return Health("service", Level.ERROR, message, values)
        warnings = [
            f"the {name} was restarted {duration(now_s - at_s)} ago, as it {ending}"
            for name, (ending, at_s) in self._restarts.items()
            if now_s - at_s < RESTART_SHOWN_S
        ]
        if not plan.judges_pictures(self._running.choices):
            warnings.append("there is no model yet, so nothing judges the pictures")
        level = Level.WARN if warnings else Level.OK
        return Health("service", level, "; ".join(warnings) or f"version {__version__}", values)

    def _serve_switch(self, request: Any, response: Any) -> Any:
        model = f"to the {CONFIGURED} model" if request.model == CONFIGURED else ""
        model = model or (request.model and f"to model {request.model}")
        detail = ", ".join(filter(None, [model, request.mode and f"to {request.mode} mode"]))
        name = request.operator_name
        action = OperatorAction(time.time_ns(), runtime.unique_name("act"), "switch", name, detail)
        try:
            runtime.require_timely(request)
            self._switching.request(action, request.model, request.mode)
            response.accepted = True
        except InputError as error:
            response.reason = str(error)
            self._report(replace(action, accepted=False, reason=response.reason))
        return response

    def _report(self, action: OperatorAction) -> None:
        self._actions.publish(action)
        outcome = "done" if action.accepted else f"refused: {action.reason}"
        self._tell(f"switch {action.detail}, by '{action.operator_name}': {outcome}")
        if action.accepted:
            self._tell(f"model: {self._running.plan.model(self._running.choices) or 'none'}")
