"""The words of a notification."""

import re

from labrobfail_supervisor.journal import descriptions
from labrobfail_supervisor.journal.incident import Record
from labrobfail_supervisor.journal.outbox import Notification, Purpose

# Chat services take some marks for links, pictures and calls to a whole channel, and no one way
# of escaping them works in all. These look the same to a person and mean nothing to a service.
_LOOKALIKES = str.maketrans("<>[]@`*&", "\u2039\u203a\uff3b\uff3d\uff20\u02cb\u2217\uff06")
_CONTROLS = re.compile("[\x00-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069]+")


def inert(text: str) -> str:
    """On one line, and with nothing in it that a service would act on."""
    plain = _CONTROLS.sub(" ", text).translate(_LOOKALIKES)
    return re.sub(r"(?i)(?<=:)(?=//)|(?<=\bwww)(?=\.)", "\u200b", plain)


def compose(
    notification: Notification, record: Record | None, cell: str, console_url: str
) -> tuple[str, str]:
    """The title and the body."""
    if record is None:
        subject = (
            "shadow mode digest" if notification.purpose is Purpose.DIGEST else "test notification"
        )
        return inert(f"{cell}: {subject}"), "\n".join(
            filter(None, [inert(notification.text), console_url])
        )
    incident, described = record.incident, descriptions.as_json(record)
    unanswered = "Still unacknowledged: " * (notification.purpose is Purpose.REMINDER)
    over = "Over: " * incident.lifted
    title = f"{over or unanswered}{incident.severity.upper()} in {cell}: {described['headline']}"
    parts = {
        "When": [descriptions.local_time(incident.onset_at)],
        "How bad": [described["how_bad"]],
        "Step": [", ".join(filter(None, [described["protocol"], incident.step_id]))],
        "Why": described["why"],
        "What was done": [described["did"]],
        "Affected": described["affected"],
        "Still running": described["running"],
        "Do now": described["to_do"],
        "Ended": [descriptions.local_time(incident.ended_at) if incident.ended_at else ""],
    }
    lines = [inert(f"{name}: {text}") for name, texts in parts.items() for text in texts if text]
    link = f"{console_url.rstrip('/')}/#incident/{cell}/{record.id}" if console_url else ""
    return inert(title), "\n".join(filter(None, [*lines, link]))
