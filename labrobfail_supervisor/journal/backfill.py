"""Incidents that came and went while the journal was not listening, so without their evidence."""

import math
from dataclasses import replace

from labrobfail_supervisor.core.clock import Now
from labrobfail_supervisor.core.signals import Correction, Mode, Stop
from labrobfail_supervisor.core.taxonomy import Severity
from labrobfail_supervisor.core.verdict import Response
from labrobfail_supervisor.gating.sent_log import Sent
from labrobfail_supervisor.journal import history
from labrobfail_supervisor.journal.incident import Incident, IncidentKind, StepHazards
from labrobfail_supervisor.journal.incident_tracker import FAILURE_RULES, IncidentTracker
from labrobfail_supervisor.journal.open_incident import (
    LONGEST_REASON,
    OpenIncident,
    new_incident,
    wall_s,
)
from labrobfail_supervisor.journal.store import Journal

WHILE_DOWN = "while the journal was not listening"
ARRIVES_WITHIN_S, LONGEST_BACKLOG_S = 0.8, 60.0
_RECENT = "id > (SELECT max(id) - 200 FROM incidents)"


class Backfill:
    """Enters the corrections and lifted stops that the supervisor keeps for a late journal.

    They wait a moment, as they usually come by way of the tracker too. `written_at` is when the
    journal was last written before this start.
    """

    def __init__(self, tracker: IncidentTracker, journal: Journal, written_at: float) -> None:
        self._tracker, self._journal, self._written_at = tracker, journal, written_at
        self._waiting: list[tuple[Correction | Stop, Now]] = []
        self._due_s = self._asked_s = -math.inf

    def add(self, item: Correction | Stop, then: Now, now: Now) -> None:
        self._waiting.append((item, then))
        self._waiting.sort(key=lambda each: each[1].stamp_ns)
        self._due_s = now.monotonic_s + ARRIVES_WITHIN_S

    def add_earlier(self, sent: Sent, now: Now) -> None:
        """Add what an earlier supervisor sent, unless that was before this journal's time."""
        if sent.at_ns / 1e9 > self._written_at - LONGEST_BACKLOG_S:
            self.add(sent.message, replace(now, stamp_ns=sent.at_ns), now)

    def enter_next(self, now: Now) -> bool:
        """Enter one, or return False if none is due. All else must be in the journal first."""
        if now.monotonic_s - self._asked_s > ARRIVES_WITHIN_S / 2:
            # This process was stalled, and the cell's messages are still unread.
            self._due_s = now.monotonic_s + ARRIVES_WITHIN_S
        self._asked_s = now.monotonic_s
        if self._tracker.out or not self._waiting or now.monotonic_s < self._due_s:
            return False
        item, then = self._waiting[0]
        if isinstance(item, Stop):
            self._enter_stop(item, then, now)
        elif not self._journal.one("SELECT count(*) FROM notes WHERE key = ?", item.correction_id):
            self._enter_correction(item, then)
        del self._waiting[0]
        return True

    def _enter_correction(self, correction: Correction, then: Now) -> None:
        words = correction.remedy.wording
        if known := self._failure_before(correction, then):
            live = self._tracker.open_by_key(known.key)
            tracked = live or OpenIncident(known, self._tracker.out, then)
        else:
            reason = f"corrected {WHILE_DOWN}: {words}"
            tracked = self._open(IncidentKind.FAILURE, reason, correction, then)
            tracked.change(type=correction.failure_type, detector=correction.detector)
            tracked.end(then)
        tracked.escalate(Severity.RECOVERABLE, Response.CORRECT)
        tracked.change(correction=tracked.incident.correction or words)
        tracked.note("correcting", words, then, correction.correction_id)

    def _enter_stop(self, stop: Stop, lifted: Now, now: Now) -> None:
        began = replace(lifted, stamp_ns=min(stop.stamp_ns, lifted.stamp_ns))
        owners = {name: self._incident_of(name) for name in stop.ids}
        unknown = tuple(name for name, owner in owners.items() if owner is None)
        # A release may also name the stop of an earlier incident, for a gate that was down.
        unresumed = (owner for owner in owners.values() if owner and owner.resumption is None)
        known = owners[stop.stop_id] or next(unresumed, None)
        if known and known.ended_at and known.resumption and not unknown:
            return
        failure = stop.rule in FAILURE_RULES
        if known is None and (failure or stop.rule.startswith("correction_")):
            known = self._failure_before(stop, lifted)
        if known and (live := self._tracker.open_by_key(known.key)):
            if live.incident.stage and self._tracker.cell.stop(now.monotonic_s):
                live.change(stop_ids=(*live.incident.stop_ids, *unknown))
                return
            self._tracker.close(now)
        if known:
            tracked = OpenIncident(known, self._tracker.out, began)
        else:
            kind = IncidentKind.FAILURE if failure else IncidentKind.STOP
            tracked = self._open(kind, stop.reason, stop, began)
        tracked.add_stop(replace(stop, covers=unknown), began)
        if unknown:
            tracked.change(stop_reason=stop.reason[:LONGEST_REASON])
        tracked.change(gated=tracked.incident.gated or stop.confirmed)
        tracked.note("released", f"{stop.resumption}, {WHILE_DOWN}", lifted)
        tracked.end(lifted)

    def _open(
        self, kind: IncidentKind, reason: str, item: Correction | Stop, then: Now
    ) -> OpenIncident:
        """The cell may have another protocol and another mode by now."""
        cell, where = self._tracker.cell, (item.run_id, item.step_id)
        incident = new_incident(kind, reason, where, cell, wall_s(then))
        tracked = OpenIncident(incident, self._tracker.out, then)
        if not (cell.event and cell.event.run_id == item.run_id):
            tracked.change(stakes=StepHazards())
        if not (cell.mode is Mode.SHADOW and isinstance(item, Stop) and item.acts_in_shadow):
            tracked.change(mode=Mode.ENFORCE)
        return tracked

    def _incident_of(self, stop_id: str) -> Incident | None:
        return self._find("id = (SELECT incident FROM stops WHERE stop_id = ?)", stop_id)

    def _failure_before(self, item: Correction | Stop, then: Now) -> Incident | None:
        """The last incident of that run, if it is a failure of that step that was not stopped."""
        where = f"{_RECENT} AND run_id = ? AND opened_at <= ? ORDER BY opened_at DESC LIMIT 1"
        last = self._find(where, item.run_id, wall_s(then)) if item.run_id else None
        if last is None or last.kind is not IncidentKind.FAILURE or last.stage:
            return None
        return last if last.step_id == item.step_id and last.acted else None

    def _find(self, where: str, *values: object) -> Incident | None:
        return next((each.incident for each in history.select(self._journal, where, *values)), None)
