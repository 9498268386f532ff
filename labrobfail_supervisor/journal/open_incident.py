"""An open incident, and how each verdict and stop changes it."""

import re
from typing import Any
from uuid import uuid4

from labrobfail_supervisor.core.alarms import AlarmCount
from labrobfail_supervisor.core.clock import Now
from labrobfail_supervisor.core.signals import (
    FOR_ABORT,
    FOR_MAINTENANCE,
    STILL_MOVING,
    Source,
    Stop,
    StopStage,
)
from labrobfail_supervisor.core.taxonomy import Severity
from labrobfail_supervisor.core.verdict import Response, Verdict
from labrobfail_supervisor.journal.cell_state import SILENT_S, CellState
from labrobfail_supervisor.journal.incident import (
    NOT_APPROVED,
    Incident,
    IncidentKind,
    Note,
    StepHazards,
)
from labrobfail_supervisor.journal.step_hazards import hazards_of

QUIET_S = AlarmCount.QUIET_S
YOUNG_S = 5.0
"""Until then a verdict may still move its onset, its place and its hazards."""
LONGEST_REASON = 1000
MOST_FINDINGS = 20
STOPPING = (Response.STOP, Response.EMERGENCY_STOP)
_OUTRANKING = (STILL_MOVING, "collision")


def wall_s(now: Now) -> float:
    return now.stamp_ns / 1e9


def new_incident(
    kind: IncidentKind, reason: str, where: tuple[str, str], cell: CellState, at: float
) -> Incident:
    return Incident(
        key=uuid4().hex,
        kind=kind,
        mode=cell.mode,
        opened_at=at,
        onset_at=at,
        reason=reason[:LONGEST_REASON],
        run_id=where[0],
        step_id=where[1],
        stakes=_hazards(reason, where, cell),
        gated=cell.gate is not None,
    )


def _hazards(reason: str, where: tuple[str, str], cell: CellState) -> StepHazards:
    holding = cell.event.holding if cell.event and cell.event.run_id == where[0] else ""
    return hazards_of(cell.setup.protocol, where[1], holding, reason, cell.may_have_acted(where))


class OpenIncident:
    """Updates one incident, and collects what is to be written in `out`.

    `seen` is when there was last a sign of it, and `failing` are the detectors that have seen it
    and have not said `ok` since.
    """

    def __init__(self, incident: Incident, out: list[Incident | Note], now: Now) -> None:
        self.incident, self.seen, self.opened_s = incident, now, now.monotonic_s
        self.failing: set[str] = set()
        self.proposed = {incident.proposal}
        self._out, self._noted = out, set[tuple[str, str]]()
        self._hazards_at: object = None

    def change(self, **fields: Any) -> None:
        changed = self.incident.model_copy(update=fields)
        if changed != self.incident:
            self.incident = changed
            self._out.append(changed)

    def note(self, what: str, detail: str, now: Now, key: str | None = None) -> None:
        self._out.append(Note(wall_s(now), what, detail, incident_key=self.incident.key, key=key))

    def escalate(self, severity: Severity, response: Response, calls: bool = False) -> None:
        was, order = self.incident, list(Response)
        graver = severity.rank > was.severity.rank or (calls and not was.calls)
        self.change(
            severity=max(severity, was.severity, key=lambda grade: grade.rank),
            response=max(response, was.response, key=order.index),
            calls=calls or was.calls,
            occasion=was.occasion + (graver or not was.occasion),
        )

    def add_verdict(self, verdict: Verdict, onset_at: float, cell: CellState, now: Now) -> None:
        """Add a finding. The gravest describes the incident; for another stop, a catastrophe."""
        was, severity = self.incident, verdict.severity or Severity.CRITICAL
        reason, graver = verdict.reason[:LONGEST_REASON], severity.rank > was.severity.rank
        self.seen = now
        self.failing.add(verdict.detector)
        if was.kind is IncidentKind.FAILURE:
            names_it = was.type is None and verdict.failure_type is not None
            describes = graver or names_it or not was.detector
        else:
            # The stop that this verdict causes may have come first, and raised the severity.
            grave = severity is Severity.CATASTROPHIC and was.stop_rule not in _OUTRANKING
            describes = grave and not was.reason.startswith(FOR_MAINTENANCE)
        if describes or verdict.detector not in was.evidence:
            self.change(evidence={**was.evidence, verdict.detector: reason})
        # Its numbers change from frame to frame.
        gist = verdict.detector, re.sub(r"[\d.]+", "", reason)
        if describes or (gist not in self._noted and len(self._noted) < MOST_FINDINGS):
            self._noted.add(gist)
            self.note("seen", f"{verdict.detector}: {reason}", now)
        if describes:
            named = {"type": verdict.failure_type or was.type, "detector": verdict.detector}
            self.change(kind=IncidentKind.FAILURE, reason=reason, **named)
        if describes and was.kind is not IncidentKind.FAILURE:
            self.opened_s = now.monotonic_s
            self.change(found_at=wall_s(now), onset_at=onset_at)
        if self.incident.kind is not IncidentKind.FAILURE:
            return
        self.escalate(severity, verdict.response)
        if now.monotonic_s - self.opened_s > YOUNG_S:
            return
        if describes:
            where = {"run_id": verdict.run_id, "step_id": verdict.step_id}
            self.change(stakes=_hazards(reason, (verdict.run_id, verdict.step_id), cell), **where)
        if len(verdict.region) == 4 and (describes or not was.region):
            self.change(view=verdict.view, region=verdict.region, onset_at=onset_at)
        elif not was.region:
            self.change(onset_at=min(onset_at, self.incident.onset_at))

    def add_stop(self, stop: Stop, now: Now) -> None:
        """Add a stop. The first names the incident, unless the arm itself raises an alarm."""
        was, reason, self.seen = self.incident, stop.reason[:LONGEST_REASON], now
        by_hand, latched = stop.source is Source.OPERATOR, stop.stage is StopStage.LATCHED
        first, again = was.stage is None, latched and was.stage not in (None, StopStage.LATCHED)
        added_by_hand = by_hand and stop.stop_id not in was.stop_ids
        # The timeline has a person's stop under their name.
        if (first or again) and not by_hand:
            self.note("stopped", reason, now)
        if stop.confirmed and not was.at_rest:
            self.note("at rest", "the joints have shown that the arm stands still", now)
        if first or stop.source is Source.ARM or (stop.rule == was.stop_rule and not by_hand):
            self.change(stop_rule=stop.rule, stop_reason=reason, type=was.type or stop.failure_type)
        if first and by_hand:
            self.change(stopped_by=stop.operator_name if latched else "")
        elif added_by_hand and latched and not reason.startswith((FOR_MAINTENANCE, FOR_ABORT)):
            self.add_stop_by(stop.operator_name)
        self.withdraw_proposal()
        self.change(
            stop_ids=tuple(dict.fromkeys((*was.stop_ids, *stop.ids))),
            stage=stop.stage,
            at_rest=stop.confirmed,
            resumption=stop.resumption,
            operator=stop.operator_name,
        )
        if by_hand and stop.reason.startswith(FOR_MAINTENANCE):
            self.escalate(Severity.MINOR, Response.STOP)
            return
        # A later stop that freezes the arm may be a person's, and not the supervisor's doing.
        frozen = stop.freeze and (first or was.stopped_by is not None)
        urgent = frozen or stop.severity is Severity.CATASTROPHIC
        self.escalate(stop.severity, STOPPING[urgent], calls=True)
        # A person who adds a stop of their own has been told already.
        news = (first and was.response not in STOPPING) or (again and not added_by_hand)
        if news and self.incident.occasion == was.occasion:
            self.change(occasion=was.occasion + 1)

    def begin_with(self, stop: Stop, at: float, failure: bool, cell: CellState, now: Now) -> None:
        """Date it from a stop that was heard late. A failure's names it, though heard second."""
        was, reason = self.incident, stop.reason[:LONGEST_REASON]
        self.change(onset_at=at, found_at=wall_s(now))
        if failure and was.kind is not IncidentKind.FAILURE:
            where = cell.where_of(stop)
            self.note("stopped", reason, now)
            self.change(kind=IncidentKind.FAILURE, reason=reason, type=stop.failure_type)
            self.change(stop_rule=stop.rule, stop_reason=reason, occasion=was.occasion + 1)
            self.change(run_id=where[0], step_id=where[1], stakes=_hazards(reason, where, cell))

    def follow_the_run(self, cell: CellState) -> None:
        """While the arm goes on through a failure that still shows, keep its hazards up to date."""
        was, (run_id, step_id) = self.incident, (where := cell.where)
        at = where, cell.may_have_acted(where)
        goes_on = self.failing and step_id and run_id == was.run_id and not was.stage
        if goes_on and at != self._hazards_at:
            self._hazards_at = at
            earlier = " ".join(each.labware for each in was.stakes.affected)
            stakes = _hazards(f"{earlier} {was.reason}", where, cell)
            own = {"step_description": was.stakes.step_description}
            self.change(stakes=stakes.model_copy(update=own))

    def check_abated(self, now: Now) -> None:
        was = self.incident
        stands = self.failing or was.stage or was.proposal or was.kind is IncidentKind.LOST_CONTACT
        correcting = was.correction and not was.correction_outcome
        quiet = now.monotonic_s - self.seen.monotonic_s > SILENT_S
        self.change(abated=quiet and not (stands or correcting))

    def add_stop_by(self, operator: str) -> None:
        """Note a person's stop on top of one that was not a person's."""
        if self.incident.stopped_by is None and self.incident.also_stopped_by is None:
            self.change(also_stopped_by=operator)

    def withdraw_proposal(self) -> None:
        if self.incident.proposal:
            self.change(proposal="", correction_outcome=NOT_APPROVED)

    def end(self, now: Now) -> None:
        self.withdraw_proposal()
        self.change(ended_at=max(wall_s(now), self.incident.opened_at))
