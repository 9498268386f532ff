"""Reading a server's HTTP response, up to a limit."""

import json
from collections.abc import AsyncIterator
from typing import Any

import httpx2

from labrobfail_supervisor.core.errors import InputError

LARGEST_REPLY_BYTES = 16 * 2**20


class RefusalError(Exception):
    def __init__(self, status: int, body: bytes) -> None:
        self.status = status
        try:
            found = json.loads(body)
            self.detail = message_of(
                found.get("error", found) if isinstance(found, dict) else found
            )
        except (ValueError, RecursionError):
            self.detail = body.decode(errors="replace").strip()


async def _pieces(response: httpx2.Response) -> AsyncIterator[bytes]:
    size_bytes = 0
    async for piece in response.aiter_bytes():
        if (size_bytes := size_bytes + len(piece)) > LARGEST_REPLY_BYTES:
            raise InputError(f"the reply is over the limit of {LARGEST_REPLY_BYTES >> 20} MiB")
        yield piece


async def read_body(response: httpx2.Response) -> bytes:
    return b"".join([piece async for piece in _pieces(response)])


async def require_success(response: httpx2.Response) -> None:
    if not response.is_success:
        raise RefusalError(response.status_code, await read_body(response))


async def events(response: httpx2.Response) -> AsyncIterator[Any]:
    """Yield the JSON of each server-sent event."""
    # EventSource limits each event, but not the whole reply.
    limited = httpx2.Response(
        response.status_code,
        headers={"content-type": "text/event-stream"},
        content=_pieces(response),
        request=response.request,
    )
    async for event in httpx2.EventSource(limited, max_event_size=None):
        if event.data.strip() not in ("", "[DONE]"):
            yield event.json()


async def whole(response: httpx2.Response) -> AsyncIterator[Any]:
    """Yield the one JSON reply of a server that does not stream."""
    reply = json.loads(await read_body(response))
    if "error" not in reply and not reply["choices"]:
        raise ValueError("it has no choices")
    yield reply


def message_of(body: object) -> object:
    return body.get("message", body) if isinstance(body, dict) else body
