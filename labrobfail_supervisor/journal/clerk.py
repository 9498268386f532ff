"""From a cell's messages to incidents. One failure is one, however many frames show it."""

import math
from collections.abc import Callable, Iterable

from labrobfail_supervisor.core.alarms import AlarmCount
from labrobfail_supervisor.core.clock import Now
from labrobfail_supervisor.core.response import SET_ASIDE
from labrobfail_supervisor.core.signals import (
    Correction,
    CorrectionResult,
    Mode,
    OperatorAction,
    Outcome,
    Source,
    Stage,
    Stop,
)
from labrobfail_supervisor.core.taxonomy import Severity
from labrobfail_supervisor.core.verdict import Response, State, Verdict
from labrobfail_supervisor.journal.case import STOPPING, Case, new_incident, wall_s
from labrobfail_supervisor.journal.cell import SILENT_S, Cell
from labrobfail_supervisor.journal.config import JournalConfig
from labrobfail_supervisor.journal.incident import Incident, Kind, Note

QUIET_S = AlarmCount.QUIET_S
START_UP_S = 30.0
SLOWEST_DETECTOR_S = 60.0
FOR_A_FAILURE = (
    "critical_failure",
    "catastrophic_failure",
    "no_correction_available",
    "attempts_exhausted",
)


class Clerk:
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
        self.cell = Cell()
        self.out: list[Incident | Note] = []
        self._config, self._when = config, when
        self._case: Case | None = None
        self._silence: Case | None = None
        self._ended: Case | None = None
        self._sender, self._held_s, self._stop_lapsed = "", math.inf, True
        self._settled_s = self._contact_due_s = now.monotonic_s + START_UP_S
        self._awake_s = self._ticked_s = now.monotonic_s
        for incident in unended:
            case = Case(incident, self.out, now)
            case.opened_s = -math.inf
            if incident.kind is Kind.LOST_CONTACT and incident.stage is None:
                self._silence = case
            else:
                self._close(now)
                self._case = case

    def receive(self, message: object, now: Now) -> None:
        self.cell.receive(message, now.monotonic_s)
        match message:
            case Verdict(state=State.FAILURE) if message.response is not Response.NONE:
                self._on_failure(message, now)
            case Verdict(state=State.OK) if self._case and message.detector in self._case.failing:
                self._case.failing.remove(message.detector)
                self._case.seen = now
            case Correction():
                case = self._failure_case(message.remedy.wording, self.cell.where, now)
                case.escalate(Severity.RECOVERABLE, Response.CORRECT)
                case.change(correction=message.remedy.wording, correction_outcome="", proposal="")
                case.note("correcting", message.remedy.wording, now)
            case CorrectionResult() if self._case:
                self._case.change(correction_outcome=str(message.outcome))
                self._case.note(f"correction {message.outcome}", message.reason, now)
            case OperatorAction():
                self._on_action(message)
        self.tick(now)

    def tick(self, now: Now) -> None:
        if now.monotonic_s - self._ticked_s > SILENT_S:
            # It is this process that was stalled, and the cell's messages are still unread.
            self._awake_s = now.monotonic_s
        self._ticked_s = now.monotonic_s
        self._mind_contact(now)
        if stop := self.cell.stop(now.monotonic_s):
            self._held_s = math.inf
            self._on_stop(stop, now)
        elif self.cell.fresh_permit(now.monotonic_s):
            self._mind_release(now)
            self._mind_hold(now)
            self._mind_quiet(now)
        else:
            self._held_s = math.inf
        self._stop_lapsed = stop is None
        if (case := self._case) and self.cell.mode is Mode.SHADOW and not case.incident.at_rest:
            # Until its gate has spoken, a cell seems to enforce.
            young = now.monotonic_s - case.opened_s < START_UP_S
            case.change(mode=Mode.SHADOW if young else case.incident.mode)

    def _open(self, kind: Kind, reason: str, where: tuple[str, str], now: Now) -> Case:
        self._close(now)
        incident = new_incident(kind, reason, where, self.cell, wall_s(now))
        self._case = Case(incident, self.out, now)
        return self._case

    def _close(self, now: Now) -> None:
        if case := self._case:
            case.change(stage=case.incident.stage and Stage.RELEASED)
            case.end(now if case.incident.stage else case.seen)
            self._case, self._ended, case.seen = None, case, now

    def _failure_case(self, reason: str, where: tuple[str, str], now: Now) -> Case:
        """The one that something done about a failure belongs to."""
        case = self._case
        if case and (case.incident.stage or self._is_one_failure(case, now)):
            return case
        return self._open(Kind.FAILURE, reason, where, now)

    def _is_one_failure(self, case: Case, now: Now) -> bool:
        """An alert that has long been standing must not hide what is acted on later."""
        recent = now.monotonic_s - case.opened_s < QUIET_S
        return case.incident.kind is Kind.FAILURE and (case.acted or recent)

    def _on_failure(self, verdict: Verdict, now: Now) -> None:
        case, ended, where = self._case, self._ended, (verdict.run_id, verdict.step_id)
        if verdict.extra.get("rule") == SET_ASIDE:
            return
        if verdict.response is not Response.ALERT:
            case = self._failure_case(verdict.reason, where, now)
        elif case is None or case.incident.kind is not Kind.FAILURE:
            late = ended and ended.acted and now.monotonic_s - ended.seen.monotonic_s < QUIET_S
            if late and ended and where == (ended.incident.run_id, ended.incident.step_id):
                return
            case = self._failure_case(verdict.reason, where, now)
        case.add_verdict(verdict, self._when(verdict.onset_ns) or wall_s(now), now)

    def _on_stop(self, stop: Stop, now: Now) -> None:
        case, ids = self._case, {*stop.covers, stop.stop_id}
        if case and case.incident.stage and not ids & set(case.incident.stop_ids):
            # With no gap between them they are the gate's and the supervisor's, not yet joined.
            if self._stop_lapsed:
                self._close(now)
        elif case is None and self._ended and ids <= set(self._ended.incident.stop_ids):
            return
        where, case = (stop.run_id, stop.step_id) if stop.run_id else self.cell.where, self._case
        holding = case and case.incident.kind is Kind.HOLD
        if stop.rule in FOR_A_FAILURE or (case and not holding and self._is_one_failure(case, now)):
            case = self._failure_case(stop.reason, where, now)
        elif case and (case.incident.stage or (holding and stop.source is Source.GATE)):
            pass
        elif self._silence:
            self._close(now)
            self._case = case = self._silence
        else:
            case = self._open(Kind.STOP, stop.reason, where, now)
        case.add_stop(stop, now)

    def _on_action(self, action: OperatorAction) -> None:
        about_case = self._case and action.action == "approve"
        self.out.append(
            Note(
                action.stamp_ns / 1e9,
                action.action,
                action.detail,
                action.operator_name,
                "" if action.accepted else action.reason or "refused",
                self._case.incident.key if self._case and about_case else "",
                action.stop_id,
                action.action_id or None,
            )
        )

    def _mind_contact(self, now: Now) -> None:
        cell, now_s = self.cell, now.monotonic_s
        if cell.fresh_permit(now_s):
            if self._silence:
                self._silence.note("contact is back", "", now)
                if self._silence is not self._case:
                    self._silence.end(now)
            self._silence, self._contact_due_s = None, -math.inf
            return
        due_s = max(cell.permit_s, self._awake_s) + self._config.lost_after_s
        if cell.roster.leaving and (cell.idle or not cell.where[0]):
            # It was ended on purpose, with no run under way. The next one needs time to start.
            self._contact_due_s = now_s + START_UP_S
        if now_s > max(due_s, self._contact_due_s) and not self._silence:
            reason = cell.condition(now_s)[1]
            incident = new_incident(Kind.LOST_CONTACT, reason, cell.where, cell, wall_s(now))
            self._silence = Case(incident, self.out, now)
            self._silence.escalate(Severity.CRITICAL, Response.NONE, calls=True)

    def _mind_release(self, now: Now) -> None:
        """With no release heard, it takes a while without the stop: topics come in any order."""
        if (case := self._case) and case.incident.stage:
            release = self.cell.release_of(case.incident.stop_ids)
            since_s = now.monotonic_s - max(case.seen.monotonic_s, self._awake_s)
            if release or (since_s > 2 * SILENT_S and not self.cell.hold(now.monotonic_s)):
                resumption = release.resumption if release else None
                operator = release.operator_name if release else ""
                case.change(stage=Stage.RELEASED, resumption=resumption, operator=operator)
                case.note("released", str(resumption or "the cell has no stop any more"), now)
                self._close(now)

    def _mind_hold(self, now: Now) -> None:
        cell, now_s, case = self.cell, now.monotonic_s, self._case
        permit, reason = cell.fresh_permit(now_s), cell.hold(now_s)
        assert permit is not None
        if permit.sender != self._sender:
            self._sender, self._settled_s = permit.sender, now_s + START_UP_S
        if not reason:
            self._settled_s, self._held_s = -math.inf, math.inf
            return
        if proposal := permit.extra.get("proposal"):
            text = permit.extra.get("proposal_text", "")
            case = self._failure_case(text, cell.where, now)
            case.escalate(Severity.RECOVERABLE, Response.CORRECT)
            if case.change(proposal=proposal, correction=text, correction_outcome=""):
                case.change(occasion=case.incident.occasion + 1)
                case.note("waiting for approval", text, now)
        self._held_s = min(self._held_s, now_s)
        held_for_s = now_s - self._held_s
        if now_s < self._settled_s or held_for_s < self._config.hold_after_s:
            return
        if case is None or not case.acted:
            case = self._open(Kind.HOLD, reason, cell.where, now)
            case.change(onset_at=wall_s(now) - min(held_for_s, self._config.hold_after_s))
        if case.incident.stage is None:
            # With no run there is nothing to save, and a dark lab at night must wake nobody.
            long = held_for_s > self._config.long_hold_s and not cell.idle
            usual = Severity.MINOR if cell.idle else Severity.RECOVERABLE
            case.escalate(Severity.CRITICAL if long else usual, Response.HOLD, calls=long)
            case.seen = now

    def _mind_quiet(self, now: Now) -> None:
        if (case := self._case) is None or case.incident.stage:
            return
        incident, quiet_s = case.incident, now.monotonic_s - case.seen.monotonic_s
        moved_on = self.cell.where != (incident.run_id, incident.step_id)
        mended = incident.correction_outcome == Outcome.APPLIED and moved_on
        if quiet_s > (SLOWEST_DETECTOR_S if case.failing else QUIET_S) or (
            mended and incident.response not in STOPPING
        ):
            self._close(now)
