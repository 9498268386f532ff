"""The routes by which an operator writes to the journal."""

import time
from typing import Literal

from fastapi import APIRouter, HTTPException, Request
from pydantic import Field

from labrobfail_supervisor.console.dependencies import (
    ACCEPTED,
    OperatorRequest,
    OptionalOperator,
    Text,
    ThisCell,
    ThisJournal,
    ThisRecord,
    require_running_journal,
)
from labrobfail_supervisor.console.replies import Answer, Created, TestSent
from labrobfail_supervisor.core.correction_text import LONGEST_SENTENCE
from labrobfail_supervisor.core.taxonomy import FailureType, Severity
from labrobfail_supervisor.journal import history, outbox, run_history
from labrobfail_supervisor.journal.incident import (
    Incident,
    IncidentKind,
    Judgement,
    Note,
    OperatorLabel,
    StepHazards,
)
from labrobfail_supervisor.journal.labelling import set_label
from labrobfail_supervisor.journal.open_incident import new_incident
from labrobfail_supervisor.journal.store import Journal

REPEATED_WITHIN_S = 5.0
router = APIRouter(prefix="/api/cells/{cell}")


class FailureDetails(OperatorRequest):
    """`correction` is what the arm should have done, as in a labels file.

    A key that is left out keeps the value of an earlier label.
    """

    type: FailureType | None = None
    severity: Severity | None = None
    correction: str = Field(default="", max_length=LONGEST_SENTENCE)
    note: Text = ""

    def as_label(self, judgement: str, request: Request) -> OperatorLabel:
        told = self.model_dump(
            include={"type", "severity", "correction", "note"}, exclude_unset=True
        )
        return OperatorLabel(
            judgement=Judgement(judgement), by=self.by(request), at=time.time(), **told
        )


class LabelRequest(FailureDetails):
    label: Literal["confirmed", "false_alarm"]


class MissedRequest(FailureDetails):
    type: FailureType
    severity: Severity = Severity.CRITICAL
    seconds_ago: float = Field(default=0.0, ge=0, le=30 * 86_400)


@router.post("/incidents/{number}/acknowledge")
def acknowledge(
    journal: ThisJournal, record: ThisRecord, request: Request, act: OptionalOperator
) -> Answer:
    """Take an alert off the page and end its reminders. A stop has its own acknowledgement."""
    by, at = act.by(request), time.time()
    with journal.change():
        journal.acknowledge(record.id, by, at)
        journal.note(Note(at, "acknowledge", "the alert", by, incident_key=record.incident.key))
    return ACCEPTED


@router.post("/incidents/{number}/label")
def label(journal: ThisJournal, record: ThisRecord, request: Request, act: LabelRequest) -> Answer:
    """Say whether the supervisor was right."""
    with journal.change():
        set_label(journal, record.id, act.as_label(act.label, request))
    return ACCEPTED


@router.post("/incidents/{number}/withdraw")
def withdraw(
    journal: ThisJournal, record: ThisRecord, request: Request, act: OptionalOperator
) -> Answer:
    """Take back the report of a missed failure. It stays in the history, and counts for nothing."""
    if record.incident.kind is not IncidentKind.MISSED:
        raise HTTPException(
            409, "only a person's report can be withdrawn; label this a false alarm"
        )
    label = OperatorLabel(judgement=Judgement.WITHDRAWN, by=act.by(request), at=time.time())
    with journal.change():
        set_label(journal, record.id, label)
    return ACCEPTED


@router.post("/missed")
def missed(
    cell_view: ThisCell, journal: ThisJournal, request: Request, act: MissedRequest
) -> Created:
    """Report a failure that raised no alert. It gets a clip if that time is still in memory.

    The same report again within a few seconds is taken for the first.
    """
    told = act.as_label(Judgement.MISSED, request)
    reason = act.note or f"reported by {told.by}"
    incident = new_incident(IncidentKind.MISSED, reason, ("", ""), cell_view.cell, told.at)
    facts: dict[str, object] = {"type": act.type, "severity": act.severity}
    facts["onset_at"] = told.at - act.seconds_ago
    # What the cell does now says nothing of what was at stake then.
    protocol = incident.stakes.protocol
    if then := run_history.record(journal, journal.run_at(told.at - act.seconds_ago)):
        facts |= {"run_id": then.run.run_id, "mode": then.run.mode}
        protocol = then.run.protocol
    facts |= {"ended_at": told.at, "stakes": StepHazards(protocol=protocol)}
    incident = incident.model_copy(update=facts)
    with journal.change():
        if (number := _same_report(journal, incident, told.by)) is None:
            number = journal.save(incident)
            journal.acknowledge(number, told.by, told.at)
            set_label(journal, number, told)
    return {**ACCEPTED, "id": number}


def _same_report(journal: Journal, new: Incident, by: str) -> int | None:
    recent = "judgement = 'missed' AND onset_at > ? AND opened_at > ? AND acknowledged_by = ?"
    times = (new.onset_at - REPEATED_WITHIN_S, new.opened_at - REPEATED_WITHIN_S)
    for each in history.select(journal, recent, *times, by):
        old = each.incident
        same = (old.type, old.severity, old.reason) == (new.type, new.severity, new.reason)
        if same and abs(old.onset_at - new.onset_at) < REPEATED_WITHIN_S:
            return each.id
    return None


@router.post("/notifications/test")
def send_test(
    cell_view: ThisCell, journal: ThisJournal, request: Request, act: OptionalOperator
) -> TestSent:
    """Send every contact a test. `notifications` then says whether it got through."""
    require_running_journal(cell_view)
    by, at = act.by(request, required=False), time.time()
    with journal.change():
        contacts = outbox.post_test(journal, by, at)
        journal.note(Note(at, "test notification", ", ".join(contacts), by))
    return {**ACCEPTED, "contacts": contacts}
