"""Carrying out what `decision.py` decides, and what an operator asks for."""

from dataclasses import replace
from itertools import count

from labrobfail_supervisor.core.clock import Now
from labrobfail_supervisor.core.signals import (
    FOR_ABORT,
    FOR_MAINTENANCE,
    Correction,
    CorrectionOutcome,
    CorrectionResult,
    GateState,
    Mode,
    Obstacle,
    Resumption,
    Stop,
    StopStage,
)
from labrobfail_supervisor.core.verdict import Response, Rule, Verdict
from labrobfail_supervisor.gating.latch import RefusedError
from labrobfail_supervisor.supervision.arm_monitor import ArmMonitor, StopCalls
from labrobfail_supervisor.supervision.config import SupervisorConfig
from labrobfail_supervisor.supervision.corrections import Corrections
from labrobfail_supervisor.supervision.decision import RESPONSES, Situation
from labrobfail_supervisor.supervision.detector_runner import DetectorReport
from labrobfail_supervisor.supervision.overrides import LONGEST_OVERRIDE_S, Overrides
from labrobfail_supervisor.supervision.progress import Progress
from labrobfail_supervisor.supervision.stops import Stops


class Responder:
    """Joins the stops, the corrections and the overrides, each of which has its own state."""

    def __init__(
        self, name: str, config: SupervisorConfig, progress: Progress, mode: Mode = Mode.ENFORCE
    ) -> None:
        """`mode` is what the gate is taken to be in until it is connected."""
        rules, ids = config.detectors.rules, (f"{name}-{number}" for number in count(1))
        self.arm = ArmMonitor(config.gate_timeout_s, rules.gripper_joint if rules else "", mode)
        self.overrides = Overrides()
        self.corrections = Corrections(ids, config.corrections)
        expected = bool(config.gate_config)
        self.stops = Stops(ids, self.arm, progress, expected, self.corrections.withdraw)
        self._progress, self._deadline_s = progress, config.corrections.deadline_s

    def situation(self, report: DetectorReport, now: Now) -> Situation:
        """Return the part of a verdict's situation that does not depend on its detector."""
        where, corrections = (report.verdict.run_id, report.verdict.step_id), self.corrections
        corrected = corrections.busy or report.evidence_s <= corrections.settled_s
        return Situation(
            set_aside=self.overrides.sets_aside(report, now.monotonic_s),
            current=where == self._progress.where and not (corrected or self.stops.latch.stop),
            in_run=self._progress.event is not None,
            attempts_left=corrections.attempts_left(where),
            being_corrected=corrected,
        )

    def carry_out(self, report: DetectorReport, rule: Rule, now: Now) -> Verdict:
        """Correct or stop as the rule says, and return the verdict marked with its response.

        In shadow mode it is only marked. A hold needs nothing here: the permit is withheld.
        """
        verdict, response = report.verdict, RESPONSES[rule]
        if response is Response.CORRECT and not self.arm.shadow:
            self.corrections.begin(verdict, self._progress.where, now)
        elif response in (Response.STOP, Response.EMERGENCY_STOP) and not self.arm.shadow:
            if not report.early:
                self.overrides.note_stop(verdict)
            self.stops.stop_for(report, rule, now)
        extra = {**verdict.extra, "rule": rule.value} if rule.is_final else verdict.extra
        return replace(verdict, response=response, extra=extra)

    def on_result(self, result: CorrectionResult, now: Now) -> None:
        finished = self.corrections.finish(result.correction_id, now.monotonic_s)
        if finished and result.outcome is not CorrectionOutcome.APPLIED:
            reason = f"the correction was {result.outcome}: {result.reason}"
            self.stops.trip(f"correction_{result.outcome}", reason, now)

    def on_gate_state(self, state: GateState, now: Now) -> None:
        self.arm.on_gate_state(state, now.monotonic_s)
        if state.stop:
            self.stops.adopt(state.stop)

    def tick(self, now: Now) -> list[Stop | Correction | StopCalls]:
        """Check the deadlines, and return what is to be sent. A stop comes first."""
        calls = self.stops.check_gate(now)
        if self.corrections.overdue(now.monotonic_s):
            reason = f"the executor did not finish a correction in {self._deadline_s:g} s"
            self.stops.trip("correction_timeout", reason, now)
        self.corrections.withdraw_proposal_unless_of(self._progress.where[0])
        calls += self.stops.check_arm(now)
        return [*self.stops.to_publish(now.monotonic_s), *self.corrections.to_publish(), *calls]

    def reset(
        self,
        operator: str,
        reason: str,
        override_s: float,
        standing: list[Verdict],
        reasons_to_hold: list[str],
        now: Now,
    ) -> None:
        """Declare a stop's cause gone, or override the `standing` failures for `override_s`."""
        if override_s and not (operator.strip() and reason.strip()):
            raise RefusedError("an override needs the operator's name and a reason")
        if not 0 <= override_s <= LONGEST_OVERRIDE_S:
            raise RefusedError(f"an override lasts from 0 to {LONGEST_OVERRIDE_S:g} s")
        now_s, obstacles = now.monotonic_s, self._obstacles(standing, reasons_to_hold, now)
        causes = [why for kind, why in obstacles if kind is Obstacle.MOVING or not override_s]
        self.stops.reset(operator, causes)
        standing = [verdict for verdict in standing if not self.overrides.covers(verdict, now_s)]
        self.overrides.reset(operator, standing, override_s, now_s)

    def way_on(
        self, standing: list[Verdict], reasons_to_hold: list[str], now: Now
    ) -> dict[str, str]:
        """Return the keys of a permit that tell an operator what would come of going on."""
        extra, where = dict[str, str](), self._progress.where
        if obstacles := self._obstacles(standing, reasons_to_hold, now):
            extra["obstacle"] = first = obstacles[0][0]
            extra["obstacle_text"] = "; ".join(why for kind, why in obstacles if kind is first)
        if self._progress.event and self.corrections.attempts_left(where) <= 0:
            extra["out_of_attempts"] = "true"
        return extra

    def _obstacles(
        self, standing: list[Verdict], reasons_to_hold: list[str], now: Now
    ) -> list[tuple[Obstacle, str]]:
        now_s, standstill, found = now.monotonic_s, self.arm.standstill, []
        if self.arm.gate_lost:
            found.append((Obstacle.GATE_SILENT, "the gate is silent, so start it again"))
        if standstill.moved_s > now_s - standstill.SETTLE_S:
            found.append((Obstacle.MOVING, "the arm is moving"))
        found += [(Obstacle.CANNOT_SEE, reason) for reason in reasons_to_hold]
        return found + [
            (Obstacle.FAILURE, f"{verdict.detector}: {verdict.reason}")
            for verdict in standing
            if not self.overrides.covers(verdict, now_s)
        ]

    def resume(self, operator: str, resumption: Resumption, now: Now) -> None:
        """Release a stop that has been reset. An abort ends the run even before that."""
        stops, gate = self.stops, self.arm.gate
        if resumption is Resumption.ABORT:
            if stops.acting is None:
                stops.request(operator, FOR_ABORT, True, now)
            stops.latch.abort(self._progress.where[0] or (gate.run_id if gate else ""))
            stop = stops.latch.stop
            if stops.maintenance or (stop and stop.stage is not StopStage.RESET):
                return
        if stops.maintenance:
            raise RefusedError("leave maintenance mode first")
        stops.latch.release(operator, resumption)
        self.corrections.settled_s = now.monotonic_s
        self.arm.allow_motion()

    def decide_proposal(
        self, operator: str, correction_id: str, approved: bool, reason: str, now: Now
    ) -> None:
        """Send the correction that waits for approval, or latch a stop in its place."""
        proposal = self.corrections.take_proposal(correction_id)
        if approved:
            self.corrections.send(proposal, now)
            return
        why = ": ".join(filter(None, ["an operator rejected the correction", reason]))
        kind = proposal.failure_type
        self.stops.trip("correction_declined", why, now, failure_type=kind, operator_name=operator)

    def set_maintenance(self, operator: str, wanted: bool, now: Now) -> None:
        """Enter or leave maintenance mode. Leaving it while not in it ends every override."""
        if wanted and not self.stops.maintenance:
            self.stops.request(operator, FOR_MAINTENANCE, True, now)
        elif not (wanted or self.stops.maintenance):
            self.overrides.end_all()
        self.stops.maintenance = wanted
