"""The client of an OpenAI-compatible server. Every error is an InputError that names its cause."""

import asyncio
import base64
import json
import os
import re
import ssl
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any, TypeVar
from urllib.parse import urlsplit

import httpx2

from labrobfail_supervisor.core.errors import InputError
from labrobfail_supervisor.detectors.vlm.prompt_format import PromptFormat, format_among
from labrobfail_supervisor.detectors.vlm.prompt_images import Part
from labrobfail_supervisor.network import is_local

LARGEST_REPLY_BYTES = 16 * 2**20
T = TypeVar("T")
_SHORTEST_SECRET = 6
_NO_LISTING = (400, 401, 403, 404, 405, 501)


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


class CallError(InputError):
    """A failed call. It is `transient` if the same request may well succeed a moment later."""

    def __init__(self, message: str, transient: bool) -> None:
        super().__init__(message)
        self.transient = transient


@cache
def _ssl_context(verify: Path | bool) -> ssl.SSLContext:
    """Loading the certificates takes longer than all the rest of making a request."""
    if isinstance(verify, bool):
        return httpx2.create_ssl_context(verify)
    try:
        return ssl.create_default_context(cafile=verify.expanduser())
    except OSError as error:
        raise InputError(f"cannot read the certificates in {verify}: {error}") from error


@dataclass
class Completion:
    """A reply, or as much of it as has come. `tokens` have the log probabilities."""

    text: str = ""
    tokens: list[dict[str, Any]] = field(default_factory=list)
    finish_reason: str | None = None
    model: str = ""

    def add(self, chunk: Any, key: str) -> None:
        if "error" in chunk:
            raise InputError(f"the server broke off its reply: {message_of(chunk['error'])}")
        self.model = chunk.get("model") or self.model
        for choice in chunk["choices"][:1]:
            self.text += (choice.get(key) or {}).get("content") or ""
            self.tokens += (choice.get("logprobs") or {}).get("content") or []
            self.finish_reason = choice.get("finish_reason") or self.finish_reason


def chat_request(parts: Sequence[Part], name: str, schema: dict[str, Any]) -> dict[str, Any]:
    form = {"type": "json_schema", "json_schema": {"name": name, "schema": schema}}
    return {**free_request(parts), "response_format": form}


def free_request(parts: Sequence[Part]) -> dict[str, Any]:
    def content(part: Part) -> dict[str, Any]:
        if isinstance(part, str):
            return {"type": "text", "text": part}
        data_url = "data:image/jpeg;base64," + base64.b64encode(part).decode()
        return {"type": "image_url", "image_url": {"url": data_url}}

    return {
        "messages": [{"role": "user", "content": list(map(content, parts))}],
        "temperature": 0.0,
        "chat_template_kwargs": {"enable_thinking": False},
    }


class Client:
    """Streams chat completions from `model`, or else from the first model that the server lists.

    `verify` is the file of the certificates to trust, or whether to check against the usual ones.
    Each call must end within `deadline_s` of `began_s`, on the monotonic clock. The `openai`
    package is not used, as importing it takes a third of the supervisor's start.
    """

    def __init__(
        self,
        url: str,
        model: str,
        key_variable: str,
        deadline_s: float,
        rank: int | None = None,
        verify: Path | bool = True,
    ) -> None:
        self.model = model
        self._url, self._key_variable = url, key_variable
        self._deadline_s, self._rank, self._ssl = deadline_s, rank, _ssl_context(verify)
        self._where = url.replace(urlsplit(url).netloc, urlsplit(url).netloc.rpartition("@")[2])
        self._names: list[str] | None = None

    def prompt_format(self, began_s: float) -> PromptFormat | None:
        """Return the format that `labrobfail serve` announces. It asks again after any error."""
        if self._names is None:
            self._call(self._identify, began_s)
        return format_among(self._names or ())

    def complete(
        self,
        request: dict[str, Any],
        began_s: float,
        on_progress: Callable[[Completion], None] = lambda completion: None,
        may_run_out: bool = False,
    ) -> Completion:
        """Send a request, and give `on_progress` the reply each time it grows.

        With `may_run_out`, a reply that ends at `max_tokens` is no error.
        """

        async def exchange(client: httpx2.AsyncClient) -> Completion:
            completion = Completion()
            pinned = {} if self._rank is None else {"X-data-parallel-rank": str(self._rank)}
            body = {**request, "model": self.model, "stream": True}
            async with client.stream(
                "POST", "chat/completions", json=body, headers=pinned
            ) as response:
                await require_success(response)
                streamed = "event-stream" in response.headers.get("content-type", "")
                async for chunk in events(response) if streamed else whole(response):
                    completion.add(chunk, "delta" if streamed else "message")
                    completion.text = self._redacted(completion.text)
                    if completion.model not in ("", self.model, *(self._names or ())):
                        # A proxy may answer under another name, but it lists the one asked for.
                        await self._identify(client, completion.model)
                    if completion.finish_reason or not streamed:
                        break
                    on_progress(completion)
            if completion.finish_reason == "length":
                if may_run_out:
                    return completion
                raise InputError("the reply was cut off at max_tokens")
            if completion.finish_reason not in ("stop", *(() if streamed else (None,))):
                why = completion.finish_reason or "the stream ended"
                raise InputError(f"the reply was cut off before its end: {why}")
            return completion

        return self._call(exchange, began_s)

    async def _identify(self, client: httpx2.AsyncClient, answered_as: str = "") -> None:
        try:
            async with client.stream("GET", "models") as response:
                await require_success(response)
                listing = json.loads(await read_body(response))["data"]
            # vLLM lists each of a model's names with the same root, and llama.cpp as aliases.
            roots = {
                str(name): card.get("root") or card["id"]
                for card in listing
                for name in (card["id"], *(card.get("aliases") or ()))
            }
            self.model = self.model or next(iter(roots), "")
        except (RefusalError, LookupError, TypeError, ValueError) as error:
            # A gateway, or a key with a narrow scope, may allow completions and nothing else.
            # A server in brief trouble may have a prompt format, which must not be taken for none.
            if not self.model or getattr(error, "status", 404) not in _NO_LISTING:
                raise
            roots = {}
        if not self.model:
            raise InputError(f"{self._where} serves no model")
        # Some servers list a name with a tag or a prefix that a request may leave out.
        if roots and not any(re.fullmatch(_tagged(self.model), name) for name in roots):
            served = ", ".join(name for name in roots if not format_among([name]))
            raise InputError(f"{self._where} serves another model than {self.model}: {served}")
        aliases = [name for name, root in roots.items() if root == roots.get(self.model)]
        if answered_as in roots.keys() - aliases and self.model in roots:
            raise InputError(f"another model than {self.model} has answered: {answered_as}")
        self._names = [*aliases, answered_as]

    def _call(self, work: Callable[[httpx2.AsyncClient], Awaitable[T]], began_s: float) -> T:
        async def with_client() -> T:
            async with httpx2.AsyncClient(
                base_url=self._url,
                headers={"Authorization": f"Bearer {self._key()}"},
                verify=self._ssl,
                timeout=None,
                follow_redirects=True,
                trust_env=not is_local(self._url),
            ) as client:
                return await work(client)

        # Not asyncio.run, which would wait past the deadline for a name lookup that hangs.
        loop = asyncio.new_event_loop()
        try:
            left_s = began_s + self._deadline_s - time.monotonic()
            return loop.run_until_complete(asyncio.wait_for(with_client(), max(left_s, 1e-3)))
        except Exception as error:
            self._names = None
            status = getattr(error, "status", 0)
            transient = status == 429 or status >= 500 or isinstance(error, httpx2.TransportError)
            raise CallError(f"{self._redacted(self._explain(error)):.400}", transient) from None
        finally:
            loop.run_until_complete(loop.shutdown_asyncgens())
            loop.close()

    def _explain(self, error: Exception) -> str:
        if isinstance(error, InputError):
            return str(error)
        if isinstance(error, TimeoutError):
            return f"no whole reply from {self._where} within {self._deadline_s:g} s"
        if isinstance(error, RefusalError):
            status, detail = error.status, error.detail
            if status in (429, 503):
                return f"the server is overloaded or not ready, and answered {status}: {detail}"
            hint = f"; put the key in ${self._key_variable}" if status == 401 else ""
            return f"the server answered {status}: {detail}{hint}"
        if isinstance(error, httpx2.ConnectError) and "CERTIFICATE_VERIFY_FAILED" in str(error):
            return f"the certificate of {self._where} is not trusted; name it as ca_file: {error}"
        if isinstance(error, httpx2.ConnectError | httpx2.ProxyError):
            return f"cannot reach a server at {self._where}"
        if isinstance(error, ImportError):
            return f"cannot use the environment's proxy for {self._where}: {error}"
        if isinstance(error, (AttributeError, LookupError, RecursionError, TypeError, ValueError)):
            return f"{self._where} did not send a chat completion ({type(error).__name__}: {error})"
        return f"the reply was cut off: the connection to {self._where} broke ({error!r})"

    def _key(self) -> str:
        key = os.environ.get(self._key_variable, "").strip()
        if not (key.isascii() and key.isprintable()):
            raise InputError(f"the key in ${self._key_variable} is not one line of ASCII")
        return key or "none"

    def _redacted(self, text: str) -> str:
        """Some servers quote the key that they refuse."""
        key = os.environ.get(self._key_variable, "").strip()
        return text.replace(key, "[the key]") if len(key) >= _SHORTEST_SECRET else text


def _tagged(model: str) -> str:
    return rf"(.*/)?{re.escape(model)}(:.*)?"
