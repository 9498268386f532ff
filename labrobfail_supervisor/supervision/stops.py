"""The supervisor's stops: latching them, publishing them, and seeing that the arm obeys."""

import math
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

from labrobfail_supervisor.core.clock import Now
from labrobfail_supervisor.core.signals import (
    LONGEST_SAFE_STOP_S,
    STILL_MOVING,
    GateKind,
    Source,
    Stop,
)
from labrobfail_supervisor.core.taxonomy import Severity
from labrobfail_supervisor.core.verdict import Rule
from labrobfail_supervisor.gating.latch import Latch
from labrobfail_supervisor.supervision.arm_monitor import ArmMonitor, StopCalls
from labrobfail_supervisor.supervision.detector_runner import DetectorReport
from labrobfail_supervisor.supervision.progress import Progress

GATE_START_S = 10.0
REPEAT_S = 0.1
TURNS_BACK_WITHIN_S = 0.5
"""A live executor rests no longer than this before it turns a stopped pour upright."""
SILENT_REASON = "the gate has fallen silent"


class Stops:
    """Latches the supervisor's stops, and confirms that the arm has come to rest.

    `on_latched` is called whenever a stop takes hold. `gate_expected` is true if a gate is
    configured, which may take `GATE_START_S` to connect. `causes` are the rules and the failure
    types of all the stops in force, of which the latch shows only one.
    """

    def __init__(
        self,
        ids: Iterator[str],
        arm: ArmMonitor,
        progress: Progress,
        gate_expected: bool,
        on_latched: Callable[[], None],
    ) -> None:
        self.latch = Latch()
        self.maintenance = False
        self.causes: dict[str, None] = {}
        self._ids, self._arm, self._progress, self._on_latched = ids, arm, progress, on_latched
        self._gate_due_s = math.inf if gate_expected else -math.inf
        self._stopped_for: set[tuple[str, Severity]] = set()
        self._from_early_verdicts: dict[tuple[str, Severity], str] = {}
        self._alarmed = False
        self._silent_in_pour_s: float | None = None
        self._published: tuple[Stop | None, float] = None, -math.inf

    @property
    def acting(self) -> Stop | None:
        """The latched stop, unless it is one that a gate in shadow mode ignores."""
        stop = self.latch.stop
        return stop if stop and self._arm.acts_on(stop) else None

    @property
    def for_devices(self) -> Stop | None:
        """The stop, if its calls go to the gate's devices too, which only a latched gate frees."""
        stop = self.acting
        return stop if stop and (self._arm.gate or stop.source is Source.OPERATOR) else None

    def trip(self, rule: str, reason: str, now: Now, **fields: Any) -> str:
        """Latch a new stop, and return its id. `fields` are any others of `Stop`."""
        run_id, step_id = self._progress.where
        stop = Stop(now.stamp_ns, next(self._ids), Source.SUPERVISOR, rule, reason)
        self.adopt(replace(stop, run_id=run_id, step_id=step_id, **fields))
        return stop.stop_id

    def adopt(self, stop: Stop) -> None:
        """Latch a stop that already exists, such as the gate's."""
        if self.latch.stop is None:
            self.causes.clear()
        self.latch.trip(stop)
        if self.latch.stop:
            self.causes |= dict.fromkeys(filter(None, [stop.rule, stop.failure_type]))
            self._on_latched()

    def start_latched(self, why: str, now: Now) -> None:
        self.trip("unclean_start", f"the supervisor starts latched: {why}", now)

    def request(self, operator: str, reason: str, gentle: bool, now: Now) -> None:
        """Latch an operator's stop. A `gentle` one lets the step make its safe stop."""
        fields = {"source": Source.OPERATOR, "freeze": not gentle, "operator_name": operator}
        self.trip("operator_stop", reason or "an operator asked for a stop", now, **fields)

    def stop_for(self, report: DetectorReport, rule: Rule, now: Now) -> None:
        """Latch for a failure. One failure is one stop, however many frames show it."""
        verdict, emergency = report.verdict, rule is Rule.CATASTROPHIC_FAILURE
        severity = Severity.CATASTROPHIC if emergency else Severity.CRITICAL
        key, reason = (verdict.detector, severity), f"{verdict.detector}: {verdict.reason}"
        if not report.early:
            self.latch.explain(self._from_early_verdicts.pop(key, ""), reason, verdict.failure_type)
        if key in self._stopped_for:
            return
        self._stopped_for.add(key)
        freeze = emergency and not self._has_safe_stop
        fields = {"severity": severity, "failure_type": verdict.failure_type, "freeze": freeze}
        stop_id = self.trip(rule.value, reason, now, **fields)
        if report.early:
            self._from_early_verdicts[key] = stop_id

    def reset(self, operator: str, causes: list[str]) -> None:
        """Declare the cause gone. Raises RefusedError if there are `causes` that still stand."""
        self.latch.reset(operator, causes)
        self._stopped_for.clear()
        self._alarmed = False
        self._arm.allow_motion()

    def check_gate(self, now: Now) -> list[StopCalls]:
        """Latch if the gate has just gone silent in a run. Outside one, only make the calls.

        An executor that is only cut off turns a pour upright, and a freeze would leave the
        vessel tilted. So there the freeze waits until the arm stays at rest, or has had its time.
        """
        arm, gate, now_s = self._arm, self._arm.gate, now.monotonic_s
        if arm.gate_fell_silent(now_s) and gate and not arm.shadow:
            if gate.knows_runs and not gate.run_id:
                return [StopCalls(SILENT_REASON)]
            pouring = gate.kind is GateKind.EXECUTOR and self._has_safe_stop
            self._silent_in_pour_s = now_s if pouring else None
            self.trip("gate_silent", SILENT_REASON, now, freeze=not pouring)
        elif not arm.gate_silent:
            self._silent_in_pour_s = None
        elif (since_s := self._silent_in_pour_s) is not None:
            rested_s = now_s - max(since_s, arm.standstill.moved_s)
            stays = arm.standstill.at_rest(now_s) and rested_s >= TURNS_BACK_WITHIN_S
            if stays or now_s - since_s >= LONGEST_SAFE_STOP_S:
                self._silent_in_pour_s = None
                self.trip("gate_silent", SILENT_REASON, now, freeze=True)
        return []

    def check_arm(self, now: Now) -> list[StopCalls]:
        """Confirm the stop from joint states, make the stop calls, and raise the alarm."""
        stop, arm, now_s = self.acting, self._arm, now.monotonic_s
        self._gate_due_s = min(self._gate_due_s, now_s + GATE_START_S)
        # A gate that is still starting may yet say that it is in shadow mode.
        starting = arm.gate is None and now_s < self._gate_due_s
        if stop is None or (starting and not stop.acts_in_shadow):
            arm.allow_motion()
            return []
        arm.expect_rest(stop, self._has_safe_stop, now_s, hand_guided=self.maintenance)
        if not stop.confirmed and self._silent_in_pour_s is None and arm.at_rest(now_s):
            self.latch.confirm()
        if arm.still_moving() and not self._alarmed:
            self._alarmed = True
            # With no gate, nothing has tried to stop the arm. One in shadow mode may yet start.
            gated = arm.gate and not arm.program_ended
            source = Source.ARM if gated or stop.acts_in_shadow else Source.SUPERVISOR
            reason = f"the arm moves on after the stop ({stop.reason})"
            self.trip(
                STILL_MOVING,
                reason,
                now,
                source=source,
                severity=Severity.CATASTROPHIC,
                freeze=True,
            )
        stop = self.latch.stop
        return [StopCalls(stop.reason)] if stop and arm.calls_due(stop, now_s) else []

    def to_publish(self, now_s: float) -> list[Stop]:
        """Return the latch if it has changed, and again while the gate shows that it missed it.

        DDS repairs a loss by itself, but without our profile it may take three seconds.
        """
        latest, (published, published_s) = self.latch.latest, self._published
        if latest is None:
            return []
        if latest == published and not (now_s - published_s >= REPEAT_S and self._missed(latest)):
            return []
        self._published = latest, now_s
        return [latest]

    def _missed(self, latest: Stop) -> bool:
        if self._arm.gate is None or self._arm.gate_silent:
            return False
        shown = self._arm.gate.stop
        if latest.released:
            return shown is not None and shown.stop_id in latest.covers
        return self._arm.acts_on(latest) and (shown is None or (latest.freeze and not shown.freeze))

    @property
    def _has_safe_stop(self) -> bool:
        # With the step unknown, let the gate decide: only it can know that a vessel is tilted.
        gate, step = self._arm.gate, self._progress.step
        if step and (gate is None or gate.knows_runs):
            return step.safe_stop == "upright"
        return gate is not None and (gate.kind is GateKind.EXECUTOR or gate.has_safe_stop)
