"""Reading a server's HTTP response, up to a limit."""

import json
import re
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


async def _lines(response: httpx2.Response) -> AsyncIterator[bytes]:
    unfinished = bytearray()
    async for piece in _pieces(response):
        *endings, beginning = re.split(rb"[\r\n]", piece)
        for ending in endings:
            yield bytes(unfinished + ending)
            unfinished.clear()
        unfinished += beginning
    yield bytes(unfinished)


async def events(response: httpx2.Response) -> AsyncIterator[Any]:
    async for line in _lines(response):
        if line.startswith(b"data:") and (data := line[5:].strip()) != b"[DONE]":
            yield json.loads(data)


async def whole(response: httpx2.Response) -> AsyncIterator[Any]:
    """From a server that does not stream."""
    reply = json.loads(await read_body(response))
    if "error" not in reply and not reply["choices"]:
        raise ValueError("it has no choices")
    yield reply


def message_of(body: object) -> object:
    return body.get("message", body) if isinstance(body, dict) else body
