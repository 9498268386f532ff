"""Sending the outbox through Apprise. Each contact has a thread, so none delays another."""

import logging
import sqlite3
import time
from threading import Event, Thread
from typing import Any

from labrobfail_supervisor.core.errors import InputError
from labrobfail_supervisor.core.signals import Mode
from labrobfail_supervisor.core.taxonomy import Severity
from labrobfail_supervisor.journal import history, outbox
from labrobfail_supervisor.journal.config import NotifyConfig, with_secrets
from labrobfail_supervisor.journal.notification_text import compose
from labrobfail_supervisor.journal.outbox import Notification, Purpose
from labrobfail_supervisor.journal.store import Journal
from labrobfail_supervisor.network import exempt_from_proxy

POLL_S = 0.25
_log = logging.getLogger(__name__)


def services_of(config: NotifyConfig) -> dict[str, Any]:
    """Apprise's object for each contact. An error never repeats a URL, which may hold a secret."""
    if not config.contacts:
        return {}
    try:
        import apprise
    except ModuleNotFoundError:
        raise InputError("notifications need Apprise; install the 'console' extra") from None
    logging.getLogger("apprise").setLevel(logging.CRITICAL)
    services = {}
    for name, contact in config.contacts.items():
        key, services[name] = f"notify.contacts.{name}.url", apprise.Apprise()
        if not services[name].add(with_secrets(contact.url, key)):
            raise InputError(f"{key} is no URL that Apprise knows; a webhook is json://HOST/PATH")
        for service in services[name]:
            exempt_from_proxy(f"//{service.host}")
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
                if notification := outbox.next_due(self._journal, contact, time.time()):
                    # If the disk is full it cannot be marked, and must not go out again and again.
                    outcome = notification.id in sent or self._send(notification, service)
                    sent |= {notification.id} if outcome else set()
                    outbox.mark(self._journal, notification, outcome, time.time())
                    sent.discard(notification.id)
            except sqlite3.Error as error:
                _log.warning("cannot use the outbox: %s", error)
                self._closed.wait(5)

    def _send(self, notification: Notification, service: Any) -> bool | None:
        from apprise.attachment.memory import AttachMemory

        record = (
            history.record(self._journal, notification.incident) if notification.incident else None
        )
        if record:
            answered = record.acknowledged_at or record.incident.ended_at
            if record.incident.mode is Mode.SHADOW or (
                notification.purpose is Purpose.REMINDER and answered
            ):
                return None
        title, body = compose(notification, record, self._cell, self._config.console_url)
        jpeg = history.picture(self._journal, record.id) if record else None
        grave = record and record.incident.severity.rank >= Severity.CRITICAL.rank
        kind = "failure" if grave else "warning" if record else "info"
        picture = jpeg and AttachMemory(jpeg, name="onset.jpg", mimetype="image/jpeg")
        # A service may refuse pictures, or this one. The words must get through all the same.
        for attach in [picture, None] if picture and notification.attempts >= 2 else [picture]:
            if service.notify(body, title, kind, body_format="text", attach=attach):
                return True
        return False
