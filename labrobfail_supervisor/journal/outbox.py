"""Who is to be told what. It waits in the journal, so that a restart loses none of it."""

import json
from dataclasses import dataclass
from enum import StrEnum
from typing import Any

from labrobfail_supervisor.core.errors import InputError
from labrobfail_supervisor.core.signals import Mode
from labrobfail_supervisor.journal.config import NotifyConfig
from labrobfail_supervisor.journal.incident import Incident
from labrobfail_supervisor.journal.shadow import summarise
from labrobfail_supervisor.journal.store import Journal

ALERT_DELAY_S = 1.0
"""The stop, the verdict and the picture come apart, and should go as one."""
LONGEST_PAUSE_S = 30.0
GIVE_UP_S = 24 * 3600.0
CONTACTS = "contacts"
_DIGEST_AT = "digest_at"


class Purpose(StrEnum):
    ALERT = "alert"
    REMINDER = "reminder"
    DIGEST = "digest"
    TEST = "test"


@dataclass(frozen=True)
class Notification:
    id: int
    incident: int | None
    purpose: Purpose
    text: str
    made_at: float
    attempts: int


def post_alert(
    journal: Journal, config: NotifyConfig, number: int, incident: Incident, at: float
) -> None:
    """Queue an alert, once for each occasion. One that still waits will tell of the latest."""
    for name, contact in config.contacts.items():
        concerned = incident.proposal or incident.severity.rank >= contact.severity.rank
        if concerned and not contact.second and incident.mode is not Mode.SHADOW:
            mine = (number, name, Purpose.ALERT)
            where = "WHERE incident = ? AND contact = ? AND purpose = ?"
            journal.db.execute(
                f"UPDATE outbox SET occasion = ? {where} AND state = 'waiting' AND due_at > ?",
                (incident.occasion, *mine, at),
            )
            if journal.one(f"SELECT max(occasion) FROM outbox {where}", *mine) < incident.occasion:
                _post(journal, name, Purpose.ALERT, at, number, incident.occasion)


def post_reminders(journal: Journal, config: NotifyConfig, at: float) -> None:
    """Queue reminders to everyone, while a person is called for and none has answered."""
    for number, opened_at in journal.db.execute(
        """SELECT id, opened_at FROM incidents INDEXED BY unended
           WHERE ended_at IS NULL AND calls AND acknowledged_at IS NULL AND mode != 'shadow'"""
    ).fetchall():
        last_at = journal.one("SELECT max(made_at) FROM outbox WHERE incident = ?", number)
        for name in config.contacts if at - (last_at or opened_at) > config.remind_after_s else ():
            waiting = (
                "SELECT 1 FROM outbox WHERE incident = ? AND contact = ? AND state = 'waiting'"
            )
            if not journal.one(waiting, number, name):
                _post(journal, name, Purpose.REMINDER, at, number)


def post_digest(journal: Journal, config: NotifyConfig, at: float) -> None:
    since = float(journal.fact(_DIGEST_AT) or 0)
    if at - since < config.digest_h * 3600:
        return
    with journal.change():
        journal.set_fact(_DIGEST_AT, at)
        if since and (summary := summarise(journal, since)).hours:
            for name in (name for name, contact in config.contacts.items() if not contact.second):
                _post(journal, name, Purpose.DIGEST, at, text=summary.text)


def post_test(journal: Journal, by: str, at: float) -> list[str]:
    """Queue a test for every contact, and return their names."""
    if not (names := list(json.loads(journal.fact(CONTACTS) or "[]"))):
        raise InputError("the journal's config names no contact under notify.contacts")
    for name in names:
        _post(journal, name, Purpose.TEST, at, text=f"{by or 'Someone'} pressed the test button.")
    return names


def next_due(journal: Journal, contact: str, at: float) -> Notification | None:
    """Return the contact's next notification. A time far ahead means a clock set back: due."""
    rows = journal.db.execute(
        """SELECT id, incident, purpose, text, made_at, attempts FROM outbox
           WHERE state = 'waiting' AND contact = ? AND due_at NOT BETWEEN ? AND ?
           ORDER BY attempts, id LIMIT 1""",
        (contact, at, at + 2 * LONGEST_PAUSE_S),
    ).fetchall()
    return Notification(**{**rows[0], "purpose": Purpose(rows[0]["purpose"])}) if rows else None


def mark(journal: Journal, notification: Notification, sent: bool | None, at: float) -> None:
    """Record an attempt to send. With None, the notification is no longer needed."""
    failed = "failed" if at - notification.made_at > GIVE_UP_S else "waiting"
    state = {True: "sent", False: failed, None: "withdrawn"}[sent]
    due_at = at + min(2.0 ** min(notification.attempts, 10), LONGEST_PAUSE_S)
    journal.db.execute(
        "UPDATE outbox SET state = ?, due_at = ?, attempts = attempts + ? WHERE id = ?",
        (state, due_at, sent is not None, notification.id),
    )


def undelivered(journal: Journal) -> set[str]:
    """Return the contacts whose notifications have not got through."""
    query = "SELECT contact FROM outbox WHERE state = 'waiting' AND attempts"
    return {row[0] for row in journal.db.execute(query).fetchall()}


def latest(journal: Journal, limit: int) -> list[dict[str, Any]]:
    query = """SELECT id, made_at AS at, contact, purpose, incident, state, attempts FROM outbox
               ORDER BY id DESC LIMIT ?"""
    return list(map(dict, journal.db.execute(query, (limit,)).fetchall()))


def _post(
    journal: Journal,
    contact: str,
    purpose: Purpose,
    at: float,
    incident: int | None = None,
    occasion: int = 0,
    text: str = "",
) -> None:
    due_at = at + ALERT_DELAY_S * (purpose is Purpose.ALERT)
    journal.db.execute(
        """INSERT INTO outbox (contact, incident, purpose, occasion, text, made_at, due_at)
           VALUES (?, ?, ?, ?, ?, ?, ?)""",
        (contact, incident, purpose, occasion, text, at, due_at),
    )
