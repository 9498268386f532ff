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


def set_label(journal: Journal, number: int, told: OperatorLabel) -> None:
    """Label an incident, within a `change`. What `told` does not set stays as it was."""
    record = history.record(journal, number)
    assert record is not None
    incident, given = record.incident, {name: getattr(told, name) for name in told.model_fields_set}
    label = record.label.model_copy(update=given) if record.label else told
    if label.is_failure:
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
    details = [label.type, label.severity, label.correction] if label.is_failure else []
    detail = ": ".join(filter(None, [label.judgement, *details, label.note]))
    journal.note(Note(label.at, "label", detail, label.by, incident_key=incident.key))
    write_labels(journal)


def write_labels(journal: Journal, only_if_of: int | None = None) -> None:
    """Rewrite the labels file, within a `change`, which keeps a second writer out.

    With `only_if_of`, it does so only if the incident with that number has a label.
    """
    if only_if_of and not journal.one("SELECT 1 FROM labels WHERE incident = ?", only_if_of):
        return
    if recordings := [recording for _, recording in labelled_clips(journal)]:
        write_atomically(journal.folder / LABELS, (_HEADING + as_yaml(recordings)).encode())
    else:
        (journal.folder / LABELS).unlink(missing_ok=True)


def labelled_clips(journal: Journal) -> list[tuple[Record, dict[str, Any]]]:
    """Return each incident that can teach something, with its entry in the labels file."""
    labelled = history.select(journal, "clip != '' AND judgement IS NOT NULL ORDER BY id")
    return [(record, each) for record in labelled if (each := _recording(journal, record))]


def as_yaml(recordings: list[dict[str, Any]]) -> str:
    return yaml.safe_dump({"format": 1, "recordings": recordings}, sort_keys=False)


def _recording(journal: Journal, record: Record) -> dict[str, Any] | None:
    """A needless hold or a lost connection says nothing of how a good run looks."""
    incident, label, run = record.incident, record.label, f"{CLIPS}/{record.clip}"
    if label is None or not (journal.folder / run).is_dir():
        return None
    has_protocol = (journal.folder / run / PROTOCOL).exists()
    recording = {"run": run, **({"protocol": f"{run}/{PROTOCOL}"} if has_protocol else {})}
    if label.judgement is Judgement.FALSE_ALARM:
        return {**recording, "failure": None} if incident.kind is IncidentKind.FAILURE else None
    if label.type is None or not label.is_failure:
        return None
    own = incident.correction if label.type is incident.type and not incident.stage else ""
    failure = {
        "type": str(label.type),
        "severity": str(label.severity),
        "onset_s": round(max(incident.onset_at - record.clip_at, 0.0), 2),
        "correction": (label.correction or own or CALL_A_PERSON)[:LONGEST_SENTENCE],
    }
    return {**recording, "failure": failure}
