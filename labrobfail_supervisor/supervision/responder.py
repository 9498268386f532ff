"""Carrying out the response table: corrections in flight, stops, and the operator's acts."""

import math
from collections import Counter
from collections.abc import Hashable
from dataclasses import replace
from itertools import count

from labrobfail_supervisor.core.clock import Now
from labrobfail_supervisor.core.latch import Latch, RefusedError
from labrobfail_supervisor.core.protocol import Step
from labrobfail_supervisor.core.response import SET_ASIDE, Decision, Situation, decide
from labrobfail_supervisor.core.signals import (
    FOR_MAINTENANCE,
    STILL_MOVING,
    Correction,
    CorrectionResult,
    GateState,
    Mode,
    Outcome,
    Resumption,
    Source,
    Stage,
    StepEvent,
    Stop,
)
from labrobfail_supervisor.core.taxonomy import FailureType, Severity
from labrobfail_supervisor.core.verdict import Response, Verdict
from labrobfail_supervisor.supervision.arm_watch import ArmWatch, StopCalls
from labrobfail_supervisor.supervision.config import SupervisorConfig
from labrobfail_supervisor.supervision.herald import StopHerald
from labrobfail_supervisor.supervision.watch import Finding

LONGEST_OVERRIDE_S = 8 * 3600.0
GATE_START_S = 10.0


def _finding_of(verdict: Verdict) -> Hashable:
    """What an override sets aside. Anything graver, or of another type, still acts."""
    return verdict.detector, verdict.failure_type, verdict.severity


class Responder:
    """Its messages collect in `out`. The pipeline keeps `event` and `step` up to date."""

    def __init__(self, name: str, config: SupervisorConfig, gate_mode: Mode = Mode.ENFORCE) -> None:
        rules = config.detectors.rules
        self.arm = ArmWatch(config.gate_timeout_s, rules.gripper_joint if rules else "", gate_mode)
        self.latch = Latch()
        self.maintenance = False
        self.correction: Correction | None = None
        self.proposal: Correction | None = None
        self.event: StepEvent | None = None
        self.step: Step | None = None
        self.out: list[Stop | Correction | StopCalls] = []
        self._config = config.corrections
        self._ids = (f"{name}-{number}" for number in count(1))
        self._attempts: Counter[tuple[str, str]] = Counter()
        self._overrides: dict[Hashable, float] = {}
        self._overriders: dict[Hashable, str] = {}
        self._stopped_for: set[tuple[str, Severity]] = set()
        self._unexplained: dict[tuple[str, Severity], str] = {}
        self._seen: set[Hashable] = set()
        self._cleared: set[Hashable] = set()
        self.corrected_s = self._reset_s = self._correction_sent_s = -math.inf
        self._herald = StopHerald(self.arm)
        self._alarmed = False
        self._gate_due_s = math.inf if config.gate_config else -math.inf

    @property
    def acting_stop(self) -> Stop | None:
        """The latched stop, unless it is one that a gate in shadow mode ignores."""
        stop = self.latch.stop
        return stop if stop and self.arm.heeds(stop) else None

    @property
    def stops_devices(self) -> bool:
        """Only a latched gate would release its devices again, and one unheard may be in shadow."""
        stop = self.acting_stop
        return stop is not None and (self.arm.gate is not None or stop.source is Source.OPERATOR)

    def restore(self, latch: Latch, maintenance: bool) -> None:
        self.latch, self.maintenance = latch, maintenance

    def start_latched(self, why: str, now: Now) -> None:
        self._trip(self._stop("unclean_start", f"the supervisor starts latched: {why}", now))

    def overridden(self, verdict: Verdict, now: Now) -> bool:
        return now.monotonic_s < self._overrides.get(_finding_of(verdict), -math.inf)

    def overrides(self, now: Now) -> list[str]:
        """Those in force, in words."""
        return [
            f"{self._overriders[key]} for {math.ceil((until_s - now.monotonic_s) / 60)} min more"
            for key, until_s in self._overrides.items()
            if until_s > now.monotonic_s
        ]

    def set_aside(self, finding: Finding, now: Now) -> bool:
        """A late verdict on what a person has since cleared is old news; any other still counts."""
        # A warning has no type yet, so it waits for its verdict if any type would be set aside.
        kinds = list(FailureType) if finding.early else [finding.verdict.failure_type]
        late = finding.evidence_s < self._reset_s
        return any(
            (late and _finding_of(verdict) in self._cleared) or self.overridden(verdict, now)
            for verdict in (replace(finding.verdict, failure_type=kind) for kind in kinds)
        )

    def is_current(self, finding: Finding) -> bool:
        return (
            (finding.verdict.run_id, finding.verdict.step_id) == self.where()
            and finding.evidence_s > self.corrected_s
            and not (self.correction or self.proposal or self.latch.stop)
        )

    def on_failure(self, finding: Finding, advisory: bool, now: Now) -> Verdict:
        """Act on a confirmed failure. Gives the verdict, marked with the response."""
        verdict, step = finding.verdict, (finding.verdict.run_id, finding.verdict.step_id)
        if self.set_aside(finding, now):
            extra = {**verdict.extra, "rule": SET_ASIDE}
            return replace(verdict, response=Response.ALERT, extra=extra)
        situation = Situation(
            advisory,
            current=self.is_current(finding),
            in_run=self.event is not None,
            attempts_left=self._config.attempts - self._attempts[step],
        )
        decision = decide(verdict, situation)
        if not self.arm.shadow:
            if decision.response is Response.CORRECT:
                self._correct(verdict, now)
            elif decision.response is not Response.ALERT:
                self._stop_for(finding, decision, now)
        extra = {**verdict.extra, "rule": decision.rule}
        return replace(verdict, response=decision.response, extra=extra)

    def on_result(self, result: CorrectionResult, now: Now) -> None:
        if self.correction is None or result.correction_id != self.correction.correction_id:
            return
        self.correction, self.corrected_s = None, now.monotonic_s
        if result.outcome is not Outcome.APPLIED:
            reason = f"the correction was {result.outcome}: {result.reason}"
            self._trip(self._stop(f"correction_{result.outcome}", reason, now))

    def on_gate_state(self, state: GateState, now: Now) -> None:
        self.arm.on_gate_state(state, now.monotonic_s)
        if state.stop:
            self._trip(state.stop)

    def tick(self, now: Now) -> None:
        if self.arm.gate_fell_silent(now.monotonic_s) and not self.arm.shadow:
            reason = "the executor's gate has fallen silent"
            if (gate := self.arm.gate) and (gate.run_id or gate.kind == "guard"):
                self._trip(replace(self._stop("gate_silent", reason, now), freeze=True))
            else:
                self.out.append(StopCalls(reason))
        if self.correction and now.monotonic_s - self._correction_sent_s > self._config.deadline_s:
            reason = f"the executor did not finish a correction in {self._config.deadline_s:g} s"
            self._trip(self._stop("correction_timeout", reason, now))
        if self.proposal and self.proposal.run_id != self.where()[0]:
            self.proposal = None
        self._supervise_stop(now)
        if self.latch.latest and self._herald.is_due(self.latch.latest, now.monotonic_s):
            self.out.insert(0, self.latch.latest)

    def request_stop(self, operator: str, reason: str, gentle: bool, now: Now) -> None:
        stop = self._stop("operator_stop", reason or "an operator asked for a stop", now)
        self._trip(replace(stop, source=Source.OPERATOR, freeze=not gentle, operator_name=operator))

    def reset(
        self,
        operator: str,
        reason: str,
        override_s: float,
        standing: list[Verdict],
        blind_spots: list[str],
        now: Now,
    ) -> None:
        """`standing` are the failures still seen. `override_s` sets them aside that long."""
        if override_s and not (operator.strip() and reason.strip()):
            raise RefusedError("an override needs the operator's name and a reason")
        if not 0 <= override_s <= LONGEST_OVERRIDE_S:
            raise RefusedError(f"an override lasts from 0 to {LONGEST_OVERRIDE_S:g} s")
        standing = [verdict for verdict in standing if not self.overridden(verdict, now)]
        silent = ["the executor's gate is silent, so start it again"] if self.arm.gate_lost else []
        found = [f"{verdict.detector}: {verdict.reason}" for verdict in standing]
        causes = [] if override_s else [*found, *blind_spots, *silent]
        if self.arm.stillness.moved_s > now.monotonic_s - self.arm.stillness.SETTLE_S:
            causes.append("the arm is moving")
        self.latch.reset(operator, causes)
        for verdict in standing:
            self._overrides[_finding_of(verdict)] = now.monotonic_s + override_s
            what = f"{verdict.failure_type or 'an anomaly'} from {verdict.detector}"
            self._overriders[_finding_of(verdict)] = f"{operator} has overridden {what}"
        self._stopped_for.clear()
        self._cleared, self._seen = self._seen, set()
        self._reset_s, self._alarmed = now.monotonic_s, False
        self.arm.allow_motion()

    def resume(self, operator: str, resumption: Resumption, now: Now) -> None:
        if resumption is Resumption.ABORT:
            if self.acting_stop is None:
                self.request_stop(operator, "an operator aborted the run", True, now)
            self.latch.abort(self.where()[0] or (self.arm.gate.run_id if self.arm.gate else ""))
            if self.maintenance or (self.latch.stop and self.latch.stop.stage is not Stage.RESET):
                return
        if self.maintenance:
            raise RefusedError("leave maintenance mode first")
        self.latch.release(operator, resumption)
        self.corrected_s = now.monotonic_s
        self.arm.allow_motion()

    def decide_proposal(
        self, operator: str, correction_id: str, approved: bool, reason: str, now: Now
    ) -> None:
        """The id is asked for so that nobody approves another than the one that they read."""
        if self.proposal is None:
            raise RefusedError("no correction waits for approval")
        if correction_id != self.proposal.correction_id:
            raise RefusedError(f"the correction that waits is {self.proposal.correction_id}")
        proposal, self.proposal = self.proposal, None
        if approved:
            self._send(proposal, now)
            return
        why = ": ".join(filter(None, ["an operator rejected the correction", reason]))
        stop = self._stop("correction_declined", why, now)
        self._trip(replace(stop, failure_type=proposal.failure_type, operator_name=operator))

    def set_maintenance(self, operator: str, wanted: bool, now: Now) -> None:
        if wanted and not self.maintenance:
            self.request_stop(operator, FOR_MAINTENANCE, True, now)
        elif not (wanted or self.maintenance):
            self._overrides.clear()
        self.maintenance = wanted

    @property
    def _has_safe_stop(self) -> bool:
        # With the step unknown, let the gate decide: only it can know that a vessel is tilted.
        kind = self.arm.gate.kind if self.arm.gate else ""
        if self.step and kind != "guard":
            return self.step.safe_stop == "upright"
        return kind == "executor" or bool(self.arm.gate and "safe_stop" in self.arm.gate.extra)

    def where(self) -> tuple[str, str]:
        return (self.event.run_id, self.event.step_id) if self.event else ("", "")

    def _stop(self, rule: str, reason: str, now: Now) -> Stop:
        run_id, step_id = self.where()
        stop_id = next(self._ids)
        return Stop(
            now.stamp_ns, stop_id, Source.SUPERVISOR, rule, reason, run_id=run_id, step_id=step_id
        )

    def _trip(self, stop: Stop) -> None:
        self.latch.trip(stop)
        if self.latch.stop:
            self.correction = self.proposal = None

    def _stop_for(self, finding: Finding, decision: Decision, now: Now) -> None:
        """One failure is one stop, however many frames show it."""
        verdict = finding.verdict
        key, reason = (verdict.detector, decision.severity), f"{verdict.detector}: {verdict.reason}"
        if not finding.early:
            self._seen.add(_finding_of(verdict))
            self.latch.explain(self._unexplained.pop(key, ""), reason, verdict.failure_type)
        if key in self._stopped_for:
            return
        self._stopped_for.add(key)
        stop = self._stop(decision.rule, reason, now)
        if finding.early:
            self._unexplained[key] = stop.stop_id
        freeze = decision.response is Response.EMERGENCY_STOP and not self._has_safe_stop
        self._trip(
            replace(
                stop, severity=decision.severity, failure_type=verdict.failure_type, freeze=freeze
            )
        )

    def _correct(self, verdict: Verdict, now: Now) -> None:
        assert verdict.remedy is not None
        step = self.where()
        self._attempts = Counter({k: n for k, n in self._attempts.items() if k[0] == step[0]})
        self._attempts[step] += 1
        correction = Correction(
            0,
            next(self._ids),
            *step,
            verdict.remedy,
            expires_ns=0,
            attempt=self._attempts[step],
            failure_type=verdict.failure_type,
            detector=verdict.detector,
        )
        if self._config.needs_approval(verdict.remedy.action):
            self.proposal = correction
        else:
            self._send(correction, now)

    def _send(self, correction: Correction, now: Now) -> None:
        expires_ns = now.stamp_ns + round(self._config.valid_s * 1e9)
        self.correction = replace(correction, stamp_ns=now.stamp_ns, expires_ns=expires_ns)
        self._correction_sent_s = now.monotonic_s
        self.out.append(self.correction)

    def _supervise_stop(self, now: Now) -> None:
        """Confirm the stop from joint states, make the stop calls, and raise the alarm."""
        stop, now_s = self.acting_stop, now.monotonic_s
        self._gate_due_s = min(self._gate_due_s, now_s + GATE_START_S)
        # A gate that is still starting may yet say that it is in shadow mode.
        starting = self.arm.gate is None and now_s < self._gate_due_s
        if stop is None or (starting and not stop.acts_in_shadow):
            self.arm.allow_motion()
            return
        self.arm.expect_rest(stop, self._has_safe_stop, now_s, hand_guided=self.maintenance)
        if not stop.confirmed and self.arm.at_rest(now_s):
            self.latch.confirm()
        if self.arm.moving_on() and not self._alarmed:
            self._alarmed = True
            alarm = self._stop(
                STILL_MOVING, f"the arm moves on after the stop ({stop.reason})", now
            )
            # With no gate, nothing has tried to stop the arm. One in shadow mode may yet start.
            gated = self.arm.gate and not self.arm.program_ended
            source = Source.ARM if gated or stop.acts_in_shadow else Source.SUPERVISOR
            alarm = replace(alarm, source=source, severity=Severity.CATASTROPHIC, freeze=True)
            self._trip(alarm)
        if (stop := self.latch.stop) and self.arm.calls_due(stop, now_s):
            self.out.append(StopCalls(stop.reason))
