"""Cells on other machines, each reached through the console that runs beside it."""

import json
import math
import ssl
import time
from collections.abc import Mapping
from contextlib import suppress
from threading import Event
from typing import Any
from urllib.parse import quote

import httpx2
from pydantic import TypeAdapter, ValidationError
from starlette.background import BackgroundTask
from starlette.requests import Request
from starlette.responses import JSONResponse, Response, StreamingResponse
from starlette.types import ASGIApp, Receive, Scope, Send

from labrobfail_supervisor.console.cell_reply import CellReply
from labrobfail_supervisor.console.config import RemoteCellConfig
from labrobfail_supervisor.console.security import ACTING_FOR
from labrobfail_supervisor.core.errors import InputError, not_one_of
from labrobfail_supervisor.journal.cell_state import CellCondition
from labrobfail_supervisor.journal.config import with_secrets
from labrobfail_supervisor.network import is_local

ASK_EVERY_S = 0.1
LOST_AFTER_S = 1.5
STOP_WITHIN_S = 4.0
LONGEST_ANSWER_S = 610.0
"""An inspection may take ten minutes."""
_PASSED_BACK = ("content-type", "content-disposition", "content-security-policy", "x-age")
_STATE = TypeAdapter(CellReply)
_UNKNOWN: Any = {
    **dict.fromkeys(CellReply.__annotations__),
    **{key: [] for key in ("steps", "cameras", "health", "alerts")},
    **{"run_id": "", "step_id": "", "recording": False, "starts_runs": False},
}


class RemoteCell:
    """Follows one cell's state, and passes requests on to its console."""

    def __init__(self, name: str, config: RemoteCellConfig) -> None:
        self._name, self._url, self._own_name = name, config.url.rstrip("/"), config.cell
        self._last: CellReply | None = None
        self._asked_s, self._trouble = -math.inf, "has not answered yet"
        key = f"remote_cells.{name}"
        token = with_secrets(config.token, f"{key}.token").strip()
        if not (token.isascii() and token.isprintable()):
            raise InputError(f"{key}.token is not one that `labrobfail token` gave")
        try:
            self._settings: dict[str, Any] = {
                "base_url": httpx2.URL(f"{self._url}/api/cells/"),
                "headers": {"Authorization": f"Bearer {token}"} if token else {},
                "verify": ssl.create_default_context(cafile=config.ca_file),
                "trust_env": not is_local(self._url),
            }
        except (OSError, httpx2.InvalidURL) as error:
            raise InputError(f"{key}: cannot use its url or its ca_file: {error}") from error
        # No limit, or a stop might wait for a connection behind the viewers.
        self._client = httpx2.AsyncClient(**self._settings, limits=httpx2.Limits())

    def follow(self, closed: Event) -> None:
        with httpx2.Client(**self._settings, timeout=LOST_AFTER_S) as client:
            while not closed.is_set():
                asked_s = time.monotonic()
                try:
                    self._last, self._asked_s = self._ask(client), asked_s
                    self._trouble = "is slow to answer"
                except InputError as error:
                    self._trouble = str(error)
                except (httpx2.HTTPError, OSError) as error:
                    self._trouble = f"does not answer ({error or type(error).__name__})"
                closed.wait(max(asked_s + ASK_EVERY_S - time.monotonic(), 0.02))

    def state(self) -> CellReply:
        """Return the cell's state. What was last heard is never passed off as the present."""
        last = self._last
        title = last["title"] if last and last["title"] != last["name"] else self._name
        if last and time.monotonic() - self._asked_s < LOST_AFTER_S:
            return {**last, "name": self._name, "title": title}
        unknown: CellReply = _UNKNOWN
        return {
            **unknown,
            "name": self._name,
            "title": title,
            "state": CellCondition.NO_CONTACT,
            "reason": f"its console at {self._url} {self._trouble}; the arm may be moving",
            "alerts": last["alerts"] if last else [],
            "run": last["run"] if last else None,
        }

    async def forward(self, request: Request, route: str) -> Response:
        if not route:
            return JSONResponse(self.state())
        if not self._own_name or {".", ".."} & set(route.split("/")):
            return self._unreachable(self._trouble, route)
        body = await request.body()
        headers = {"Content-Type": request.headers.get("content-type", "")}
        headers[ACTING_FOR] = quote(
            request.scope["person"].name or _typed_name(body), errors="replace"
        )
        asked = self._client.build_request(
            request.method,
            quote(f"{self._own_name}/{route}"),
            params=request.url.query,
            content=body,
            headers=headers,
            timeout=httpx2.Timeout(
                STOP_WITHIN_S if route == "stop" else LONGEST_ANSWER_S, connect=3
            ),
        )
        try:
            answer = await self._client.send(asked, stream=True)
        except httpx2.HTTPError:
            return self._unreachable("does not answer", route)
        if answer.status_code == 401:
            await answer.aclose()
            return self._unreachable("does not accept this console's token", route)
        passed = {name: answer.headers[name] for name in _PASSED_BACK if name in answer.headers}
        closing = BackgroundTask(answer.aclose)
        return StreamingResponse(answer.aiter_bytes(), answer.status_code, passed, None, closing)

    def _ask(self, client: httpx2.Client) -> CellReply:
        answer = client.get(f"{self._url}/api/cells")
        if answer.status_code == 401:
            raise InputError("does not accept this console's token")
        try:
            said = answer.json()
            if answer.is_error:
                raise InputError(f"refuses: {said['reason']}")
            states = {each["name"]: each for each in said}
            alone = next(iter(states)) if len(states) == 1 else self._name
            # Once found it stays the same cell, whatever that console shows later.
            if (name := self._own_name or alone) not in states:
                raise InputError(
                    f"has no such cell; set `cell`: {not_one_of('cell', name, states)}"
                )
            state, self._own_name = _STATE.validate_python(states[name]), name
        except (json.JSONDecodeError, UnicodeError, KeyError, TypeError, ValidationError):
            raise InputError("is not a console of this release") from None
        return state

    def _unreachable(self, trouble: str, route: str) -> Response:
        reason = f"the cell's console at {self._url} {trouble}"
        return JSONResponse(
            {"reason": reason + "; use the hardware e-stop" * (route == "stop")}, 503
        )


def _typed_name(body: bytes) -> str:
    with suppress(ValueError, AttributeError, RecursionError):
        return name if isinstance(name := json.loads(body).get("operator"), str) else ""
    return ""


class Forwarder:
    """Sends a request for a remote cell to that cell, and any other to `app`."""

    def __init__(self, app: ASGIApp, cells: Mapping[str, RemoteCell]) -> None:
        self._app, self._cells = app, cells

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        name, _, route = scope["path"].removeprefix("/api/cells/").partition("/")
        if cell := self._cells.get(name):
            answer = await cell.forward(Request(scope, receive), route)
            await answer(scope, receive, send)
        else:
            await self._app(scope, receive, send)
