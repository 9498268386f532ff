"""From a cell's messages to incidents. One failure is one, however many frames show it."""

import math
from collections.abc import Callable, Iterable
from dataclasses import replace

from labrobfail_supervisor.core.clock import Now
from labrobfail_supervisor.core.signals import (
    Correction,
    CorrectionOutcome,
    CorrectionResult,
    Mode,
    OperatorAction,
    Source,
    Stop,
    StopStage,
)
from labrobfail_supervisor.core.taxonomy import FailureType, Severity
from labrobfail_supervisor.core.verdict import Response, Rule, State, Verdict
from labrobfail_supervisor.journal.cell_state import SILENT_S, CellState
from labrobfail_supervisor.journal.config import JournalConfig
from labrobfail_supervisor.journal.incident import Incident, IncidentKind, Note
from labrobfail_supervisor.journal.open_incident import (
    QUIET_S,
    STOPPING,
    OpenIncident,
    new_incident,
    wall_s,
)
from labrobfail_supervisor.journal.outages import KINDS, START_UP_S, Outages

SLOWEST_DETECTOR_S = 60.0
AT_ONCE_S = 2.0
FOR_A_FAILURE = ("critical_failure", "catastrophic_failure")
FOR_NO_REMEDY = ("no_correction_available", "attempts_exhausted")
FOR_A_WAIT = ("hold_timeout", "inspection_timeout")


class IncidentTracker:
    """What is to be written collects in `out`. Its `Now` has the system's time as the stamp.

    `when` gives the time at which the frame with a stamp came, or None. `unended` are the incidents
    that the last process left open.
    """

    def __init__(
        self,
        config: JournalConfig,
        when: Callable[[int], float | None],
        unended: Iterable[Incident],
        now: Now,
    ) -> None:
        self.cell = CellState()
        self.out: list[Incident | Note] = []
        self._when = when
        self._case: OpenIncident | None = None
        self._ended: OpenIncident | None = None
        self._stop_lapsed = True
        self._awake_s = self._ticked_s = now.monotonic_s
        lapses = []
        for case in (OpenIncident(incident, self.out, now) for incident in unended):
            case.opened_s = -math.inf
            if case.incident.kind in KINDS and case.incident.stage is None:
                lapses.append(case)
            else:
                self._take_up(case, now)
        self._lapses = Outages(config, self.cell, self.out, lapses, now)

    def receive(self, message: object, now: Now) -> None:
        self.cell.receive(message, now.monotonic_s)
        match message:
            case Verdict():
                self._on_verdict(message, now)
            case Correction():
                case = self._correcting(message.remedy.wording, "", now)
                case.note("correcting", message.remedy.wording, now, message.correction_id or None)
            case CorrectionResult() if self._case:
                self._case.change(correction_outcome=str(message.outcome))
                self._case.note(f"correction {message.outcome}", message.reason, now)
            case OperatorAction():
                about = self._case if message.action == "approve" else None
                self.out.append(note_of(message, about.incident.key if about else ""))
        self.tick(now)

    def open_case(self, key: str) -> OpenIncident | None:
        return self._case if self._case and self._case.incident.key == key else None

    def tick(self, now: Now) -> None:
        cell, now_s = self.cell, now.monotonic_s
        if now_s - self._ticked_s > SILENT_S:
            # It is this process that was stalled, and the cell's messages are still unread.
            self._awake_s = now_s
            self._lapses.forget()
        self._ticked_s, stop, permit = now_s, cell.stop(now_s), cell.fresh_permit(now_s)
        if stop:
            self._on_stop(stop, now)
        elif permit:
            self._mind_release(now)
            self._mind_proposal(now)
            self._mind_quiet(now)
        self._stop_lapsed = stop is None
        self._lapses.tick(self._held_for(), now)
        for case in filter(None, [self._case, *self._lapses.open.values()]):
            # Until its gate has spoken, a cell seems to enforce and to have none.
            if cell.gate and not case.incident.gated and now_s - case.opened_s < START_UP_S:
                shadow = cell.mode is Mode.SHADOW
                case.change(gated=True, mode=Mode.SHADOW if shadow else case.incident.mode)

    def _open(
        self, kind: IncidentKind, reason: str, where: tuple[str, str], now: Now
    ) -> OpenIncident:
        incident = new_incident(kind, reason, where, self.cell, wall_s(now))
        return self._take_up(OpenIncident(incident, self.out, now), now)

    def _take_up(self, case: OpenIncident, now: Now) -> OpenIncident:
        self.close(now)
        self._case = case
        return case

    def close(self, now: Now) -> None:
        if case := self._case:
            case.change(stage=case.incident.stage and StopStage.RELEASED)
            case.end(now if case.incident.stage else case.seen)
            self._case, self._ended, case.seen = None, case, now

    def _held_for(self) -> OpenIncident | None:
        """The failure for which the arm is held, if it is."""
        case, permit = self._case, self.cell.permit
        if case is None or permit is None or case.incident.stage:
            return None
        undecided = case.failing and case.incident.response is Response.HOLD
        return case if undecided or permit.correction_id or permit.proposal_id else None

    def _failure_case(
        self,
        reason: str,
        where: tuple[str, str],
        severity: Severity,
        kind: FailureType | None,
        now: Now,
    ) -> OpenIncident:
        """The one that something done about a failure belongs to.

        What is graver and of another type is another failure, with its own stakes and clip.
        """
        if case := self._case:
            was = case.incident
            here = where == (was.run_id, was.step_id)
            at_once = here and now.monotonic_s - case.opened_s < AT_ONCE_S
            other = severity.rank > was.severity.rank and kind not in (None, was.type)
            if was.stage or at_once or (case.acted and not other):
                return case
        return self._open(IncidentKind.FAILURE, reason, where, now)

    def _correcting(self, text: str, proposal: str, now: Now) -> OpenIncident:
        case = self._failure_case(text, self.cell.where, Severity.RECOVERABLE, None, now)
        case.escalate(Severity.RECOVERABLE, Response.CORRECT)
        case.change(correction=text, correction_outcome="", proposal=proposal)
        return case

    def _mind_proposal(self, now: Now) -> None:
        permit = self.cell.permit
        proposal, text = (permit.proposal_id, permit.proposal_text) if permit else (None, "")
        if proposal and not (self._case and proposal in self._case.proposed):
            case = self._correcting(text, proposal, now)
            case.proposed.add(proposal)
            case.change(occasion=case.incident.occasion + 1)
            case.note("waiting for approval", text, now)

    def _on_verdict(self, verdict: Verdict, now: Now) -> None:
        case, where = self._case, (verdict.run_id, verdict.step_id)
        self._lapses.on_verdict(verdict)
        if verdict.state is State.OK and case and verdict.detector in case.failing:
            case.failing.remove(verdict.detector)
            case.seen = now
        if verdict.state is not State.FAILURE or verdict.response is Response.NONE:
            return
        if verdict.response is not Response.ALERT:
            severity = verdict.severity or Severity.CRITICAL
            case = self._failure_case(verdict.reason, where, severity, verdict.failure_type, now)
        elif self._is_old_news(verdict, now):
            return
        if verdict.rule == Rule.SET_ASIDE:
            reason = f"{verdict.reason} (an operator has overridden this)"
            verdict = replace(verdict, severity=Severity.MINOR, reason=reason)
        case = case or self._open(IncidentKind.FAILURE, verdict.reason, where, now)
        case.add_verdict(verdict, self._when(verdict.onset_ns) or wall_s(now), self.cell, now)

    def _is_old_news(self, verdict: Verdict, now: Now) -> bool:
        """A late word on the failure that has just ended, or that failure under its override."""
        ended = self._ended
        if self._case or not (ended and ended.acted):
            return False
        if now.monotonic_s - ended.seen.monotonic_s > QUIET_S:
            return False
        if verdict.rule == Rule.SET_ASIDE:
            ended.seen = now
            return True
        return (verdict.run_id, verdict.step_id) == (ended.incident.run_id, ended.incident.step_id)

    def _on_stop(self, stop: Stop, now: Now) -> None:
        case, ids = self._case, set(stop.ids)
        if case and case.incident.stage and not ids & set(case.incident.stop_ids):
            # With no gap between them they are the gate's and the supervisor's, not yet joined.
            if self._stop_lapsed:
                self.close(now)
        elif case is None and self._ended and ids <= set(self._ended.incident.stop_ids):
            return
        self._case_of(stop, now).add_stop(stop, now)

    def _case_of(self, stop: Stop, now: Now) -> OpenIncident:
        """That of what led to the stop, or one of its own."""
        case, lapses = self._case, self._lapses.open
        where = (stop.run_id, stop.step_id) if stop.run_id else self.cell.where
        if case and case.incident.stage:
            return case
        if stop.rule in (*FOR_A_FAILURE, *FOR_NO_REMEDY):
            severity = Severity.RECOVERABLE if stop.rule in FOR_NO_REMEDY else stop.severity
            return self._failure_case(stop.reason, where, severity, stop.failure_type, now)
        for kind in (
            (IncidentKind.LOST_CONTACT, IncidentKind.HOLD) if stop.rule in FOR_A_WAIT else ()
        ):
            if kind in lapses and now.monotonic_s - lapses[kind].seen.monotonic_s < SILENT_S:
                return self._take_up(self._lapses.hand_over(kind), now)
        if case and case.acted:
            answers_it = stop.source is Source.OPERATOR and case.incident.response in STOPPING
            if answers_it or stop.rule in FOR_A_WAIT or stop.rule.startswith("correction_"):
                return case
        return self._open(IncidentKind.STOP, stop.reason, where, now)

    def _mind_release(self, now: Now) -> None:
        """With no release heard, it takes a while without the stop: topics come in any order."""
        if (case := self._case) and case.incident.stage:
            release = self.cell.release_of(case.incident.stop_ids)
            since_s = now.monotonic_s - max(case.seen.monotonic_s, self._awake_s)
            named = self.cell.permit and self.cell.permit.stop_id
            if release or (since_s > 2 * SILENT_S and not named):
                resumption = release.resumption if release else None
                operator = release.operator_name if release else ""
                case.change(stage=StopStage.RELEASED, resumption=resumption, operator=operator)
                case.note("released", str(resumption or "the cell has no stop any more"), now)
                self.close(now)

    def _mind_quiet(self, now: Now) -> None:
        if (case := self._case) is None or case.incident.stage:
            return
        incident, quiet_s = case.incident, now.monotonic_s - case.seen.monotonic_s
        moved_on = self.cell.where != (incident.run_id, incident.step_id)
        mended = incident.correction_outcome == CorrectionOutcome.APPLIED and moved_on
        patience_s = SLOWEST_DETECTOR_S if case.failing else QUIET_S
        if quiet_s > patience_s or (mended and incident.response not in STOPPING):
            self.close(now)


def note_of(action: OperatorAction, incident_key: str = "") -> Note:
    refusal = "" if action.accepted else action.reason or "refused"
    what = (action.action, action.detail, action.operator_name, refusal)
    return Note(
        action.stamp_ns / 1e9, *what, incident_key, action.stop_id, action.action_id or None
    )
