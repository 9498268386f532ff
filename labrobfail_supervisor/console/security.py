"""What every request must pass before any route sees it, and the headers on every answer."""

import asyncio
import re
import socket
import time
from collections.abc import Iterable
from dataclasses import replace
from ipaddress import ip_address
from urllib.parse import unquote, urlsplit

from starlette.datastructures import MutableHeaders
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from labrobfail_supervisor.console.auth import LONGEST_NAME, AccessRole, People, Person
from labrobfail_supervisor.network import is_loopback
from labrobfail_supervisor.protocol.steps import Protocol

SHARE = 0.25
SAVED_S = 0.1


class ViewerThrottle:
    """Lets requests begin one by one, and only while the event loop's thread has used under `SHARE`
    of a core. A lower priority would do that too, but for the stop as well.
    """

    def __init__(self) -> None:
        self._queue = asyncio.Lock()
        self._used_s: float | None = None
        self._free_at_s = 0.0

    async def turn(self) -> None:
        async with self._queue:
            used_s, now_s = time.thread_time(), time.monotonic()
            spent_s = used_s - (self._used_s or used_s)
            self._used_s = used_s
            # What was spent while nobody read is not held against the next reader for long.
            self._free_at_s = min(
                max(self._free_at_s, now_s - SAVED_S) + spent_s / SHARE, now_s + SAVED_S
            )
            await asyncio.sleep(max(self._free_at_s - now_s, 0))


LARGEST_BODY = 256 * 1024
LARGEST_ANNOUNCEMENT = 3 * Protocol.LARGEST_BYTES + LARGEST_BODY
"""JSON's escapes can make a protocol three times as long."""
BODY_WITHIN_S = 10.0
SESSION = "/api/session"
ACTING_FOR = "X-Acting-For"
_STOP = re.compile(r"/api/cells/[^/]+/stop")
_READING = ("GET", "HEAD")
_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src 'self' blob:; base-uri 'none'; "
    "form-action 'self'; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-store",
}


def cookie_name(request: Request) -> str:
    """Name the cookie after the port, since browsers share cookies between ports."""
    return f"labrobfail_{(request.scope.get('server') or ('', 0))[1]}"


class SecurityMiddleware:
    """Checks each request's origin, token and size.

    Only the page's own files and the sign-in need no token. A viewer may read, and stop the arm.
    """

    def __init__(self, app: ASGIApp, people: People | None, names: Iterable[str]) -> None:
        self._app, self._people, self._names = app, people, set(names)
        self._readers = ViewerThrottle()
        own = socket.gethostname().lower()
        self._own_names = {own, f"{own}.local"}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                for name, value in _HEADERS.items():
                    headers.setdefault(name, value)
            await send(message)

        request = Request(scope, receive)
        if request.method in _READING:
            await self._readers.turn()
        try:
            self._check_site(request)
            scope["person"] = _acting_for(self._admit(request), request)
            unread = [{"type": "http.request", "body": await _body(request)}]
        except HTTPException as refusal:
            headers = {"Connection": "close", **(refusal.headers or {})}
            answer = JSONResponse({"reason": refusal.detail}, refusal.status_code, headers)
            await answer(scope, receive, send_with_headers)
            return
        except ClientDisconnect:
            return

        async def receive_again() -> Message:
            return unread.pop() if unread else await receive()

        await self._app(scope, receive_again, send_with_headers)

    def _check_site(self, request: Request) -> None:
        headers = request.headers
        host, origin = headers.get("host", "").lower(), headers.get("origin")
        if not self._is_own(_host_name(f"//{host}")):
            raise HTTPException(403, "it is not known by that host name; add it to `names`")
        if self._people is None and ("x-forwarded-for" in headers or "forwarded" in headers):
            raise HTTPException(403, "behind a proxy it needs tokens; set `people`")
        elsewhere = origin is not None and origin.lower().partition("://")[2] != host
        # A proxy may have put its own idea of the host in place of the browser's.
        proxied = origin is not None and is_loopback(_host_name(f"//{host}"))
        named = proxied and _host_name(origin or "") in self._names
        embedded = headers.get("sec-fetch-site") in ("cross-site", "same-site")
        if (elsewhere and not named) or (embedded and request.scope["path"] != "/"):
            raise HTTPException(403, "a request from another site is refused")

    def _is_own(self, name: str) -> bool:
        """A name that a stranger's DNS could point here is the danger, which an address is not."""
        if self._people is None or is_loopback(name):
            return is_loopback(name)
        try:
            return bool(name in self._names or name in self._own_names or ip_address(name))
        except ValueError:
            return False

    def _admit(self, request: Request) -> Person | None:
        if self._people is None:
            return Person("", AccessRole.OPERATOR)
        scheme, _, token = request.headers.get("authorization", "").partition(" ")
        if scheme.lower() != "bearer":
            token = request.cookies.get(cookie_name(request), "")
        person, path = self._people.bearer(token.strip()), request.scope["path"]
        reading = request.method in _READING
        if (reading and (path == "/" or path.startswith("/static/"))) or path == SESSION:
            return person
        if person is None:
            raise HTTPException(401, "a valid token is needed", {"WWW-Authenticate": "Bearer"})
        if not (reading or _STOP.fullmatch(path) or person.role is AccessRole.OPERATOR):
            raise HTTPException(
                403, "this token is a viewer's, who may only watch and stop the arm"
            )
        return person


def _acting_for(person: Person | None, request: Request) -> Person | None:
    """Another console passes on who is acting. The name of its token is kept beside theirs."""
    name = unquote(request.headers.get(ACTING_FOR, ""))[:LONGEST_NAME].strip()
    if not (person and name):
        return person
    return replace(person, name=f"{name} (through {person.name})" if person.name else name)


def _host_name(url: str) -> str:
    try:
        return urlsplit(url).hostname or ""
    except ValueError:
        return ""


async def _body(request: Request) -> bytes:
    body, stated = b"", request.headers.get("content-length", "")
    largest = LARGEST_ANNOUNCEMENT if request.scope["path"].endswith("/steps") else LARGEST_BODY
    too_large = HTTPException(413, f"a request may have at most {largest} bytes")
    if stated.isdecimal() and int(stated) > largest:
        raise too_large
    try:
        async with asyncio.timeout(BODY_WITHIN_S):
            async for part in request.stream():
                if len(body := body + part) > largest:
                    raise too_large
    except TimeoutError:
        raise HTTPException(408, "the request did not arrive in time") from None
    as_json = request.headers.get("content-type", "").lower().startswith("application/json")
    if body and not as_json and not request.scope["path"].endswith("/stop"):
        raise HTTPException(415, "send JSON, with the header Content-Type: application/json")
    return body
