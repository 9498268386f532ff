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
LONGEST_GAP_S = 30.0
"""After a longer absence of the journal, what it sees is not taken for what it saw before."""
NO_CORRECTION_RULES = (Rule.NO_CORRECTION_AVAILABLE, Rule.ATTEMPTS_EXHAUSTED)
FAILURE_RULES = (Rule.CRITICAL_FAILURE, Rule.CATASTROPHIC_FAILURE, *NO_CORRECTION_RULES)
TIMEOUT_RULES = ("hold_timeout", "inspection_timeout")


class IncidentTracker:
    """Opens, updates and ends incidents, and collects what is to be written in `out`.

    `when` gives the time at which the frame with a stamp came, or None. `unended` are the incidents
    that the last process left open, and `alive_at` is when that process was last known to run. Its
    `Now` has the system's time as the stamp.
    """

    def __init__(
        self,
        config: JournalConfig,
        when: Callable[[int], float | None],
        unended: Iterable[Incident],
        alive_at: float,
        now: Now,
    ) -> None:
        self.cell = CellState()
        self.out: list[Incident | Note] = []
        self._when = when
        self._current: OpenIncident | None = None
        self._ended: OpenIncident | None = None
        self._stop_absent = True
        self._awake_s = self._ticked_s = now.monotonic_s
        self._absence, self._dated_stop = (alive_at or wall_s(now), wall_s(now)), ""
        outages = []
        for tracked in (OpenIncident(incident, self.out, now) for incident in unended):
            tracked.opened_s, incident = -math.inf, tracked.incident
            lasts = incident.stage or incident.kind is IncidentKind.LOST_CONTACT
            if wall_s(now) - alive_at > LONGEST_GAP_S and not lasts:
                tracked.end(replace(now, stamp_ns=round(alive_at * 1e9)))
            elif tracked.incident.kind in KINDS and tracked.incident.stage is None:
                outages.append(tracked)
            else:
                self._make_current(tracked, now)
        self._outages = Outages(config, self.cell, self.out, outages, now)

    def receive(self, message: object, now: Now) -> None:
        self.cell.receive(message, now.monotonic_s)
        match message:
            case Verdict():
                self._on_verdict(message, now)
            case Correction():
                text, key = message.remedy.wording, message.correction_id or None
                where = (message.run_id, message.step_id)
                self._correcting(text, "", where, now).note("correcting", text, now, key)
            case CorrectionResult() if self._current and self._is_of(message.run_id):
                self._current.change(correction_outcome=str(message.outcome))
                self._current.note(f"correction {message.outcome}", message.reason, now)
            case OperatorAction():
                about = self._current if message.action == "approve" else None
                self.out.append(note_of(message, about.incident.key if about else ""))
                stopped = message.action == "request_stop" and self._current
                if stopped and message.stop_id in stopped.incident.stop_ids:
                    stopped.add_stop_by(message.operator_name)
        self.tick(now)

    def open_by_key(self, key: str) -> OpenIncident | None:
        return self._current if self._current and self._current.incident.key == key else None

    def tick(self, now: Now) -> None:
        cell, now_s = self.cell, now.monotonic_s
        if now_s - self._ticked_s > SILENT_S:
            # It is this process that was stalled, and the cell's messages are still unread.
            since = wall_s(now) - (now_s - self._ticked_s)
            # After a slow start, what it missed while it was down is still unread too.
            continued = self._ticked_s - self._awake_s < START_UP_S
            self._absence = self._absence[0] if continued else since, wall_s(now)
            self._awake_s = now_s
            self._outages.forget()
        self._ticked_s, stop, permit = now_s, cell.stop(now_s), cell.fresh_permit(now_s)
        if stop:
            self._on_stop(stop, now)
        elif permit:
            self._close_if_released(now)
            # A verdict can overtake the permit that names its run, and a slow one can lag it.
            if self._current and now_s - self._current.seen.monotonic_s > SILENT_S:
                self._close_unless_of(cell.where[0], now)
            self._note_proposal(now)
            self._close_if_quiet(now)
        self._stop_absent = stop is None
        self._outages.tick(self._held_for(), now)
        for tracked in filter(None, [self._current, *self._outages.open.values()]):
            tracked.check_abated(now)
            tracked.follow_the_run(cell)
            # Until its gate has reported, a cell seems to enforce and to have none.
            if cell.gate and not tracked.incident.gated and now_s - tracked.opened_s < START_UP_S:
                shadow = cell.mode is Mode.SHADOW
                tracked.change(gated=True, mode=Mode.SHADOW if shadow else tracked.incident.mode)

    def _open(
        self, kind: IncidentKind, reason: str, where: tuple[str, str], now: Now
    ) -> OpenIncident:
        incident = new_incident(kind, reason, where, self.cell, wall_s(now))
        return self._make_current(OpenIncident(incident, self.out, now), now)

    def _make_current(self, tracked: OpenIncident, now: Now) -> OpenIncident:
        self.close(now)
        self._current = tracked
        return tracked

    def close(self, now: Now) -> None:
        if tracked := self._current:
            tracked.change(stage=tracked.incident.stage and StopStage.RELEASED)
            tracked.end(now if tracked.incident.stage else tracked.seen)
            self._current, self._ended, tracked.seen = None, tracked, now

    def _is_of(self, run_id: str) -> bool:
        """Whether the open incident may be of that run. What comes between runs is of the last."""
        return self._current is not None and run_id in ("", self._current.incident.run_id)

    def _close_unless_of(self, run_id: str, now: Now) -> None:
        """File nothing of one run under another's incident, unless its stop is still in force."""
        if self._current and not self._is_of(run_id):
            stop, own = self.cell.stop(now.monotonic_s), self._current.incident.stop_ids
            if not (stop and set(stop.ids) & set(own)):
                self.close(now)

    def _held_for(self) -> OpenIncident | None:
        """The failure for which the arm is held, if it is."""
        tracked, permit = self._current, self.cell.permit
        if tracked is None or permit is None or tracked.incident.stage:
            return None
        undecided = tracked.failing and tracked.incident.response is Response.HOLD
        return tracked if undecided or permit.correction_id or permit.proposal_id else None

    def _for_failure(
        self,
        reason: str,
        where: tuple[str, str],
        severity: Severity,
        kind: FailureType | None,
        now: Now,
    ) -> OpenIncident:
        """Return the incident that a response to a failure belongs to.

        What is graver and of another type is another failure, with its own hazards and clip.
        """
        self._close_unless_of(where[0], now)
        if tracked := self._current:
            was = tracked.incident
            here = where == (was.run_id, was.step_id)
            at_once = here and now.monotonic_s - tracked.opened_s < AT_ONCE_S
            other = severity.rank > was.severity.rank and kind not in (None, was.type)
            if was.stage or at_once or (tracked.incident.acted and not other):
                return tracked
        return self._open(IncidentKind.FAILURE, reason, where, now)

    def _correcting(
        self, text: str, proposal: str, where: tuple[str, str], now: Now
    ) -> OpenIncident:
        tracked = self._for_failure(text, where, Severity.RECOVERABLE, None, now)
        tracked.escalate(Severity.RECOVERABLE, Response.CORRECT)
        tracked.change(correction=text, correction_outcome="", proposal=proposal)
        return tracked

    def _note_proposal(self, now: Now) -> None:
        permit = self.cell.permit
        proposal, text = (permit.proposal_id, permit.proposal_text) if permit else (None, "")
        if self._current and proposal != self._current.incident.proposal:
            # An approved one's correction may still be on its way, and then puts this right.
            self._current.withdraw_proposal()
        if proposal and not (self._current and proposal in self._current.proposed):
            tracked = self._correcting(text, proposal, self.cell.where, now)
            tracked.proposed.add(proposal)
            tracked.change(occasion=tracked.incident.occasion + 1)
            tracked.note("waiting for approval", text, now)

    def _on_verdict(self, verdict: Verdict, now: Now) -> None:
        if verdict.run_id == self.cell.where[0]:
            self._close_unless_of(verdict.run_id, now)
        tracked, where = self._current, (verdict.run_id, verdict.step_id)
        self._outages.on_verdict(verdict)
        if verdict.state is State.OK and tracked and verdict.detector in tracked.failing:
            tracked.failing.remove(verdict.detector)
            tracked.seen = now
        if verdict.state is not State.FAILURE or verdict.response is Response.NONE:
            return
        if verdict.response is not Response.ALERT:
            severity = verdict.severity or Severity.CRITICAL
            tracked = self._for_failure(verdict.reason, where, severity, verdict.failure_type, now)
        elif self._repeats_ended_failure(verdict, now):
            return
        if verdict.rule == Rule.SET_ASIDE:
            reason = f"{verdict.reason} (an operator has overridden this)"
            verdict = replace(verdict, severity=Severity.MINOR, reason=reason)
        tracked = tracked or self._open(IncidentKind.FAILURE, verdict.reason, where, now)
        tracked.add_verdict(verdict, self._when(verdict.onset_ns) or wall_s(now), self.cell, now)

    def _repeats_ended_failure(self, verdict: Verdict, now: Now) -> bool:
        """Whether it is a late verdict on the failure that just ended, or that one overridden."""
        ended = self._ended
        if self._current or not (ended and ended.incident.acted):
            return False
        if now.monotonic_s - ended.seen.monotonic_s > QUIET_S:
            return False
        if verdict.rule == Rule.SET_ASIDE:
            ended.seen = now
            return True
        return (verdict.run_id, verdict.step_id) == (ended.incident.run_id, ended.incident.step_id)

    def _on_stop(self, stop: Stop, now: Now) -> None:
        self._close_unless_of(stop.run_id, now)
        tracked, ids = self._current, set(stop.ids)
        if tracked and tracked.incident.stage and not ids & set(tracked.incident.stop_ids):
            # With no gap between them they are the gate's and the supervisor's, not yet joined.
            if self._stop_absent:
                self.close(now)
        elif tracked is None and self._ended and ids <= set(self._ended.incident.stop_ids):
            return
        tracked = self._for_stop(stop, now)
        tracked.add_stop(stop, now)
        if stop.stop_id != self._dated_stop:
            self._dated_stop, at = stop.stop_id, self._latched_in_absence(stop)
            if at and at < tracked.incident.onset_at:
                tracked.begin_with(stop, at, stop.rule in FAILURE_RULES, self.cell, now)

    def _latched_in_absence(self, stop: Stop) -> float | None:
        """When it latched, if the journal was not listening. It may be on a simulator's clock."""
        since, until = self._absence
        times = (stop.stamp_ns / 1e9, self._when(stop.stamp_ns))
        return next((at for at in times if at and since - SILENT_S < at < until), None)

    def _for_stop(self, stop: Stop, now: Now) -> OpenIncident:
        """Return the incident that led to the stop, or a new one."""
        tracked, outages = self._current, self._outages.open
        where = self.cell.where_of(stop)
        if tracked and tracked.incident.stage:
            return tracked
        if stop.rule in FAILURE_RULES:
            severity = Severity.RECOVERABLE if stop.rule in NO_CORRECTION_RULES else stop.severity
            return self._for_failure(stop.reason, where, severity, stop.failure_type, now)
        waits = (IncidentKind.LOST_CONTACT, IncidentKind.HOLD) if stop.rule in TIMEOUT_RULES else ()
        for kind in waits:
            if kind in outages and now.monotonic_s - outages[kind].seen.monotonic_s < SILENT_S:
                return self._make_current(self._outages.hand_over(kind), now)
        if tracked and tracked.incident.acted:
            answers_it = stop.source is Source.OPERATOR and tracked.incident.response in STOPPING
            if answers_it or stop.rule in TIMEOUT_RULES or stop.rule.startswith("correction_"):
                return tracked
        return self._open(IncidentKind.STOP, stop.reason, where, now)

    def _close_if_released(self, now: Now) -> None:
        """Without a release message, the stop must stay away a while: topics have no order."""
        if (tracked := self._current) and tracked.incident.stage:
            release = self.cell.release_of(tracked.incident.stop_ids)
            since_s = now.monotonic_s - max(tracked.seen.monotonic_s, self._awake_s)
            named = self.cell.permit and self.cell.permit.stop_id
            if release or (since_s > 2 * SILENT_S and not named):
                resumption = release.resumption if release else None
                operator = release.operator_name if release else ""
                tracked.change(stage=StopStage.RELEASED, resumption=resumption, operator=operator)
                tracked.note("released", str(resumption or "the cell has no stop any more"), now)
                self.close(now)

    def _close_if_quiet(self, now: Now) -> None:
        if (tracked := self._current) is None or tracked.incident.stage:
            return
        incident, quiet_s = tracked.incident, now.monotonic_s - tracked.seen.monotonic_s
        moved_on = self.cell.where != (incident.run_id, incident.step_id)
        corrected = incident.correction_outcome == CorrectionOutcome.APPLIED and moved_on
        timeout_s = SLOWEST_DETECTOR_S if tracked.failing else QUIET_S
        if quiet_s > timeout_s or (corrected and incident.response not in STOPPING):
            self.close(now)


def note_of(action: OperatorAction, incident_key: str = "") -> Note:
    refusal = "" if action.accepted else action.reason or "refused"
    what = (action.action, action.detail, action.operator_name, refusal)
    return Note(
        action.stamp_ns / 1e9, *what, incident_key, action.stop_id, action.action_id or None
    )
