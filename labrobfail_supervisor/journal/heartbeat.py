"""Calling a dead-man URL for as long as all is well, so that someone else notices silence."""

import time
from http.client import HTTPException
from threading import Event, Thread
from urllib.parse import urlsplit
from urllib.request import Request

from labrobfail_supervisor.core.errors import InputError
from labrobfail_supervisor.journal.config import NotifyConfig, with_secrets
from labrobfail_supervisor.network import open_url

TIMEOUT_S = 10.0
ALIVE_FOR_S = 2.0
RETRY_S = 5.0


def heartbeat_url(config: NotifyConfig) -> str:
    url = with_secrets(config.heartbeat_url, "notify.heartbeat_url")
    try:
        parts = urlsplit(url)
        usable = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        usable = False
    if url and not usable:
        raise InputError("notify.heartbeat_url must be a URL that begins with http:// or https://")
    return url


class Heartbeat:
    """Fetches the URL only while `keep_alive` is being called, so a hung process falls silent."""

    def __init__(self, config: NotifyConfig) -> None:
        self.error = ""
        self._url, self._period_s = heartbeat_url(config), config.heartbeat_s
        self._alive_s, self._closed = -ALIVE_FOR_S, Event()
        if self._url:
            Thread(target=self._serve, daemon=True, name="heartbeat").start()

    def keep_alive(self) -> None:
        self._alive_s = time.monotonic()

    def close(self) -> None:
        self._closed.set()

    def _serve(self) -> None:
        pause_s = 0.0
        while not self._closed.wait(pause_s):
            if time.monotonic() - self._alive_s > ALIVE_FOR_S:
                pause_s = 0.25
                continue
            try:
                open_url(Request(self._url), TIMEOUT_S).close()
                self.error, pause_s = "", self._period_s
            except (OSError, HTTPException, ValueError) as error:
                cause = getattr(error, "reason", type(error).__name__)
                self.error = f"the heartbeat does not get through: {cause}"
                pause_s = min(self._period_s, RETRY_S)
