"""What people say of incidents, kept as a labels file that `teach` and `finetune` read."""

from typing import Any

import yaml

from labrobfail_supervisor.core.correction_text import CALL_A_PERSON, LONGEST_SENTENCE
from labrobfail_supervisor.core.errors import InputError
from labrobfail_supervisor.files import write_atomically
from labrobfail_supervisor.journal import history
from labrobfail_supervisor.journal.incident import (
    IncidentKind,
    Judgement,
    Note,
    OperatorLabel,
    Record,
)
from labrobfail_supervisor.journal.store import CLIPS, Journal
from labrobfail_supervisor.recordings.labels import LABELS

PROTOCOL = "protocol.json"
_HEADING = "# Written by the journal whenever a label changes. To edit it, take a copy.\n"


def set_label(journal: Journal, record: Record, label: OperatorLabel) -> None:
    """Label an incident, within a `change`. It replaces any earlier; the timeline keeps both."""
    incident = record.incident
    if label.judgement is Judgement.FALSE_ALARM:
        label = label.model_copy(update={"type": None, "severity": None, "correction": ""})
    else:
        judgement = Judgement.MISSED if incident.kind is IncidentKind.MISSED else label.judgement
        known = {
            "type": label.type or incident.type,
            "severity": label.severity or incident.severity,
        }
        label = label.model_copy(update={"judgement": judgement, **known})
        if label.type is None and incident.kind is IncidentKind.FAILURE:
            raise InputError("the supervisor could not name this failure; say which type it was")
    journal.db.execute(
        "INSERT OR REPLACE INTO labels VALUES (?, ?)", (record.id, label.model_dump_json())
    )
    journal.db.execute(
        "UPDATE incidents SET judgement = ? WHERE id = ?", (label.judgement, record.id)
    )
    detail = ": ".join(filter(None, [label.judgement, label.type, label.note]))
    journal.note(Note(label.at, "label", detail, label.by, incident_key=incident.key))
    write_labels(journal)


def write_labels(journal: Journal, only_if_of: int | None = None) -> None:
    """Rewrite the labels file, within a `change`, which keeps a second writer out.

    With `only_if_of`, it does so only if the incident with that number has a label.
    """
    if only_if_of and not journal.one("SELECT 1 FROM labels WHERE incident = ?", only_if_of):
        return
    labelled = history.select(journal, "clip != '' AND judgement IS NOT NULL ORDER BY id")
    recordings = [each for record in labelled if (each := _recording(journal, record))]
    if not recordings:
        (journal.folder / LABELS).unlink(missing_ok=True)
        return
    text = yaml.safe_dump({"format": 1, "recordings": recordings}, sort_keys=False)
    write_atomically(journal.folder / LABELS, (_HEADING + text).encode())


def _recording(journal: Journal, record: Record) -> dict[str, Any] | None:
    """A needless hold or a lost connection says nothing of how a good run looks."""
    incident, label, run = record.incident, record.label, f"{CLIPS}/{record.clip}"
    if label is None or not (journal.folder / run).is_dir():
        return None
    has_protocol = (journal.folder / run / PROTOCOL).exists()
    recording = {"run": run, **({"protocol": f"{run}/{PROTOCOL}"} if has_protocol else {})}
    if label.judgement is Judgement.FALSE_ALARM:
        return {**recording, "failure": None} if incident.kind is IncidentKind.FAILURE else None
    if label.type is None:
        return None
    own = incident.correction if label.type is incident.type and not incident.stage else ""
    failure = {
        "type": str(label.type),
        "severity": str(label.severity),
        "onset_s": round(max(incident.onset_at - record.clip_at, 0.0), 2),
        "correction": (label.correction or own or CALL_A_PERSON)[:LONGEST_SENTENCE],
    }
    return {**recording, "failure": failure}
