"""Incidents that came and went while the journal was not listening, so without their evidence."""

import math
from dataclasses import replace

from labrobfail_supervisor.core.clock import Now
from labrobfail_supervisor.core.signals import Correction, Mode, Stop
from labrobfail_supervisor.core.taxonomy import Severity
from labrobfail_supervisor.core.verdict import Response
from labrobfail_supervisor.journal import history
from labrobfail_supervisor.journal.incident import Incident, IncidentKind, StepHazards
from labrobfail_supervisor.journal.incident_tracker import (
    FOR_A_FAILURE,
    FOR_NO_REMEDY,
    IncidentTracker,
)
from labrobfail_supervisor.journal.open_incident import (
    LONGEST_REASON,
    OpenIncident,
    new_incident,
    wall_s,
)
from labrobfail_supervisor.journal.store import Journal

UNHEARD = "while the journal was not listening"
HEARD_WITHIN_S = 0.8
_RECENT = "id > (SELECT max(id) - 200 FROM incidents)"


class Backfill:
    """The corrections and the lifted stops that a supervisor keeps, each with when it was sent.

    They wait a moment, as they usually come by way of the clerk too.
    """

    def __init__(self, clerk: IncidentTracker, journal: Journal) -> None:
        self._clerk, self._journal = clerk, journal
        self._waiting: list[tuple[Correction | Stop, Now]] = []
        self._due_s = self._asked_s = -math.inf

    def add(self, over: Correction | Stop, then: Now, now: Now) -> None:
        self._waiting.append((over, then))
        self._waiting.sort(key=lambda each: each[1].stamp_ns)
        self._due_s = now.monotonic_s + HEARD_WITHIN_S

    def enter_next(self, now: Now) -> bool:
        """False if none is due. It looks only in the journal, so all else must be written first."""
        if now.monotonic_s - self._asked_s > HEARD_WITHIN_S / 2:
            # This process was stalled, and the cell's messages are still unread.
            self._due_s = now.monotonic_s + HEARD_WITHIN_S
        self._asked_s = now.monotonic_s
        if self._clerk.out or not self._waiting or now.monotonic_s < self._due_s:
            return False
        over, then = self._waiting[0]
        if isinstance(over, Stop):
            self._enter_stop(over, then, now)
        elif not self._journal.one("SELECT count(*) FROM notes WHERE key = ?", over.correction_id):
            self._enter_correction(over, then)
        del self._waiting[0]
        return True

    def _enter_correction(self, correction: Correction, then: Now) -> None:
        words = correction.remedy.wording
        if known := self._failure_before(correction, then):
            case = self._clerk.open_case(known.key) or OpenIncident(known, self._clerk.out, then)
        else:
            case = self._new_case(
                IncidentKind.FAILURE, f"corrected {UNHEARD}: {words}", correction, then
            )
            case.change(type=correction.failure_type, detector=correction.detector)
            case.end(then)
        case.escalate(Severity.RECOVERABLE, Response.CORRECT)
        case.change(correction=case.incident.correction or words)
        case.note("correcting", words, then, correction.correction_id)

    def _enter_stop(self, stop: Stop, lifted: Now, now: Now) -> None:
        began = replace(lifted, stamp_ns=min(stop.stamp_ns, lifted.stamp_ns))
        homes = {name: self._incident_of(name) for name in stop.ids}
        unknown = tuple(name for name, home in homes.items() if home is None)
        # A release may also name the stop of an earlier incident, for a gate that was down.
        unresumed = (home for home in homes.values() if home and home.resumption is None)
        known = homes[stop.stop_id] or next(unresumed, None)
        if known and known.ended_at and known.resumption and not unknown:
            return
        failure = stop.rule in (*FOR_A_FAILURE, *FOR_NO_REMEDY)
        if known is None and (failure or stop.rule.startswith("correction_")):
            known = self._failure_before(stop, lifted)
        if known and (live := self._clerk.open_case(known.key)):
            if live.incident.stage and self._clerk.cell.stop(now.monotonic_s):
                live.change(stop_ids=(*live.incident.stop_ids, *unknown))
                return
            self._clerk.close(now)
        if known:
            case = OpenIncident(known, self._clerk.out, began)
        else:
            case = self._new_case(
                IncidentKind.FAILURE if failure else IncidentKind.STOP, stop.reason, stop, began
            )
        case.add_stop(replace(stop, covers=unknown), began)
        if unknown:
            case.change(stop_reason=stop.reason[:LONGEST_REASON])
        case.change(gated=case.incident.gated or stop.confirmed)
        case.note("released", f"{stop.resumption}, {UNHEARD}", lifted)
        case.end(lifted)

    def _new_case(
        self, kind: IncidentKind, reason: str, over: Correction | Stop, then: Now
    ) -> OpenIncident:
        """The cell may have another protocol and another mode by now."""
        cell, where = self._clerk.cell, (over.run_id, over.step_id)
        case = OpenIncident(
            new_incident(kind, reason, where, cell, wall_s(then)), self._clerk.out, then
        )
        if not (cell.event and cell.event.run_id == over.run_id):
            case.change(stakes=StepHazards())
        if not (cell.mode is Mode.SHADOW and isinstance(over, Stop) and over.acts_in_shadow):
            case.change(mode=Mode.ENFORCE)
        return case

    def _incident_of(self, stop_id: str) -> Incident | None:
        return self._find("id = (SELECT incident FROM stops WHERE stop_id = ?)", stop_id)

    def _failure_before(self, over: Correction | Stop, then: Now) -> Incident | None:
        """The last incident of that run, if it is a failure of that step that was not stopped."""
        where = f"{_RECENT} AND run_id = ? AND opened_at <= ? ORDER BY opened_at DESC LIMIT 1"
        last = self._find(where, over.run_id, wall_s(then)) if over.run_id else None
        if (
            last
            and last.kind is IncidentKind.FAILURE
            and last.step_id == over.step_id
            and not last.stage
        ):
            return last if last.response not in (Response.NONE, Response.ALERT) else None
        return None

    def _find(self, where: str, *values: object) -> Incident | None:
        return next((each.incident for each in history.select(self._journal, where, *values)), None)
