"""Wording and sending notifications. Each contact has a thread, so none delays another."""

import logging
import re
import sqlite3
import time
from threading import Event, Thread
from typing import Any

from labrobfail_supervisor.core.errors import InputError
from labrobfail_supervisor.core.signals import Mode
from labrobfail_supervisor.core.taxonomy import Severity
from labrobfail_supervisor.journal import descriptions, history, outbox
from labrobfail_supervisor.journal.chat_formats import Message, arguments_for, prepare
from labrobfail_supervisor.journal.config import NotifyConfig, with_secrets
from labrobfail_supervisor.journal.incident import Record
from labrobfail_supervisor.journal.outbox import Notification, Purpose
from labrobfail_supervisor.journal.store import TITLE, Journal
from labrobfail_supervisor.network import exempt_from_proxy

# Chat services take some marks for links, pictures and calls to a whole channel, and no one way
# of escaping them works in all. These look the same to a person and mean nothing to a service.
_LOOKALIKES = str.maketrans("<>[]@`*&", "\u2039\u203a\uff3b\uff3d\uff20\u02cb\u2217\uff06")
_CONTROLS = re.compile("[\x00-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069]+")


def inert(text: str) -> str:
    """Return the text on one line, with nothing in it that a chat service would act on."""
    plain = _CONTROLS.sub(" ", text).translate(_LOOKALIKES)
    return re.sub(r"(?i)(?<=:)(?=//)|(?<=\bwww)(?=\.)", "\u200b", plain)


def compose(
    notice: Notification, record: Record | None, cell: str, cell_title: str, console_url: str
) -> Message:
    """Word a notification. `cell` is the cell's name in URLs."""
    if record is None:
        subject = "shadow mode digest" if notice.purpose is Purpose.DIGEST else "test notification"
        return Message(inert(f"{cell_title}: {subject}"), [inert(notice.text)], console_url)
    incident = record.incident
    unanswered = "Still unacknowledged: " * (notice.purpose is Purpose.REMINDER)
    over = "Over: " * incident.lifted
    headline = descriptions.headline(incident)
    title = f"{over or unanswered}{incident.severity.upper()} in {cell_title}: {headline}"
    parts = {
        "When": [descriptions.local_time(incident.onset_at)],
        "How bad": [descriptions.SEVERITIES[incident.severity]],
        "Step": [", ".join(filter(None, [incident.stakes.protocol, incident.step_id]))],
        "Why": descriptions.why(incident),
        "What was done": [descriptions.what_was_done(incident)],
        "Affected": list(map(descriptions.affected, incident.stakes.affected)),
        "Running then" if incident.ended_at else "Still running": descriptions.running(incident),
        "Do now": descriptions.to_do(incident),
        "Ended": [descriptions.local_time(incident.ended_at) if incident.ended_at else ""],
    }
    lines = [inert(f"{name}: {text}") for name, texts in parts.items() for text in texts if text]
    link = f"{console_url.rstrip('/')}/#incident/{cell}/{record.id}" if console_url else ""
    return Message(inert(title), lines, link)


POLL_S = 0.25
_log = logging.getLogger(__name__)


def services_of(config: NotifyConfig) -> dict[str, Any]:
    """Make Apprise's object for each contact. No error repeats a URL, which may be secret."""
    if not config.contacts:
        return {}
    try:
        import apprise
    except ModuleNotFoundError:
        raise InputError("notifications need Apprise; install the 'console' extra") from None
    logging.getLogger("apprise").setLevel(logging.CRITICAL)
    # Its icons would be fetched from the internet by whoever reads the message.
    services, asset = {}, apprise.AppriseAsset(app_id="labrobfail", image_url_mask="")
    for name, contact in config.contacts.items():
        key, services[name] = f"notify.contacts.{name}.url", apprise.Apprise(asset=asset)
        if not services[name].add(with_secrets(contact.url, key)):
            raise InputError(f"{key} is no URL that Apprise knows; a webhook is json://HOST/PATH")
        for service in services[name]:
            exempt_from_proxy(f"//{service.host}")
            prepare(service)
    return services


class Notifier:
    def __init__(self, journal: Journal, config: NotifyConfig, cell: str) -> None:
        self._journal, self._config, self._cell = journal, config, cell
        self._closed = Event()
        self._threads = [
            Thread(target=self._serve, args=each, daemon=True, name="notifier")
            for each in services_of(config).items()
        ]
        for thread in self._threads:
            thread.start()

    def close(self) -> None:
        self._closed.set()
        for thread in self._threads:
            thread.join(timeout=1)

    def _serve(self, contact: str, service: Any) -> None:
        sent: set[int] = set()
        while not self._closed.wait(POLL_S):
            try:
                if notice := outbox.next_due(self._journal, contact, time.time()):
                    # If the disk is full it cannot be marked, and must not go out again and again.
                    outcome = notice.id in sent or self._send(notice, service)
                    sent |= {notice.id} if outcome else set()
                    outbox.mark(self._journal, notice, outcome, time.time())
                    sent.discard(notice.id)
            except sqlite3.Error as error:
                _log.warning("cannot use the outbox: %s", error)
                self._closed.wait(5)

    def _send(self, notice: Notification, service: Any) -> bool | None:
        from apprise.attachment.memory import AttachMemory

        record = history.record(self._journal, notice.incident) if notice.incident else None
        if record:
            answered = record.acknowledged_at or record.incident.ended_at
            needless = notice.purpose is Purpose.REMINDER and answered
            if record.incident.mode is Mode.SHADOW or needless:
                return None
        cell_title = self._journal.fact(TITLE) or self._cell
        message = compose(notice, record, self._cell, cell_title, self._config.console_url)
        jpeg = history.picture(self._journal, record.id) if record else None
        grave = record and record.incident.severity.rank >= Severity.CRITICAL.rank
        kind = "failure" if grave else "warning" if record else "info"
        picture = jpeg and AttachMemory(jpeg, name="onset.jpg", mimetype="image/jpeg")
        # A service may refuse pictures, or this one. The words must get through all the same.
        for attach in [picture, None] if picture and notice.attempts >= 2 else [picture]:
            if service.notify(
                **arguments_for(service[0], message), notify_type=kind, attach=attach
            ):
                return True
        return False
