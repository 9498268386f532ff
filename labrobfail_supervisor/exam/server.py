"""Asks a served model, and stores its replies so that an exam can be resumed."""

import json
import os
import re
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from urllib.parse import urlsplit

from pydantic import ValidationError

from labrobfail_supervisor.core.errors import InputError
from labrobfail_supervisor.detectors.vlm.client import CallError, Client, Completion, free_request
from labrobfail_supervisor.detectors.vlm.detector import KEY_VARIABLE, VlmConfig
from labrobfail_supervisor.detectors.vlm.prompt_images import Part
from labrobfail_supervisor.documents.schema import Document, describe_errors, validate
from labrobfail_supervisor.exam.question import digest
from labrobfail_supervisor.files import path_in_errors

PAUSES_S = (0.3, 1.5)
"""Before each further try, after an error that may pass."""
LONGEST_REPLY = 20_000
WORDING = 1
"""Raised when the same question and conditions come to give another request."""


class StoredReply(Document):
    """One line. `key` is a digest of all that the request depended on."""

    key: str
    text: str
    cut_off: bool = False


class Replies:
    """Stores replies as they come. Each line is one write, so several runs may share the file."""

    def __init__(self, path: Path, fresh: bool = False) -> None:
        self._path, self._lock = path, threading.Lock()
        self._kept: dict[str, StoredReply] = {}
        path.parent.mkdir(parents=True, exist_ok=True)
        if fresh:
            path.unlink(missing_ok=True)
        path.touch()
        for line in path.read_bytes().splitlines():
            if reply := self._read(line):
                self._kept[reply.key] = reply

    def get(self, key: str) -> StoredReply | None:
        """Return a reply that was in the file at the start, if there is one."""
        return self._kept.get(key)

    def add(self, reply: StoredReply) -> None:
        with self._lock, path_in_errors(self._path), self._path.open("a+b") as file:
            size = file.seek(0, os.SEEK_END)
            torn = size and os.pread(file.fileno(), 1, size - 1) != b"\n"
            file.write(b"\n" * bool(torn) + reply.model_dump_json().encode() + b"\n")

    def _read(self, line: bytes) -> StoredReply | None:
        """A line that a crash has torn is passed over, and its question is asked again."""
        with suppress(json.JSONDecodeError, UnicodeError, RecursionError):
            try:
                return StoredReply.model_validate(json.loads(line))
            except ValidationError as error:
                if any(detail["loc"] == ("format",) for detail in error.errors()):
                    raise InputError(f"{self._path}: {describe_errors(error)}") from None
        return None


def file_name(name: str, identity: object) -> str:
    return f"{re.sub(r'[^A-Za-z0-9.]+', '-', name).strip('.-')[-60:]}-{digest(identity)[:8]}"


class ServedModel:
    """A model's client. It asks the server for the model's name. `url` has no password."""

    def __init__(
        self,
        url: str,
        model: str,
        deadline_s: float,
        out: Path,
        fresh: bool = False,
        key_variable: str = KEY_VARIABLE,
        folder: str = "replies",
    ) -> None:
        config = validate(VlmConfig, {"url": url, "deadline_s": deadline_s}, "the server")
        self._client = Client(config.url, model, key_variable, deadline_s)
        self._identify()
        parts = urlsplit(config.url)
        self.url = parts._replace(netloc=parts.netloc.rpartition("@")[2], query="").geturl()
        self.model = self._client.model
        name = file_name(self.model, [self.url, self.model])
        self._replies = Replies(out / folder / f"{name}.jsonl", fresh)

    def ask(
        self,
        cache_key: object,
        parts: Callable[[], Sequence[Part]],
        max_tokens: int,
        worth_keeping: Callable[[str], bool] = lambda text: True,
    ) -> tuple[StoredReply, bool]:
        """Return the reply, and whether it was stored. Raises CallError if there is none."""
        key = digest([WORDING, cache_key])
        if kept := self._replies.get(key):
            return kept, True
        completion = self._complete(parts(), max_tokens)
        text = completion.text.encode(errors="replace").decode()
        if len(text) > LONGEST_REPLY:
            text = f"{text[: LONGEST_REPLY // 2]}\n{text[-LONGEST_REPLY // 2 :]}"
        reply = StoredReply(key=key, text=text, cut_off=completion.finish_reason == "length")
        if worth_keeping(text):
            self._replies.add(reply)
        return reply, False

    def is_alive(self) -> bool:
        try:
            self._complete(["Say yes."], 1)
        except CallError:
            return False
        return True

    def _identify(self) -> None:
        try:
            self._client.prompt_format(time.monotonic())
        except CallError as error:
            if not error.transient:
                raise
            time.sleep(PAUSES_S[0])
            self._client.prompt_format(time.monotonic())

    def _complete(self, parts: Sequence[Part], max_tokens: int) -> Completion:
        request = {**free_request(parts), "max_tokens": max_tokens}
        for pause_s in PAUSES_S:
            try:
                return self._client.complete(request, time.monotonic(), may_run_out=True)
            except CallError as error:
                if not error.transient:
                    raise
            time.sleep(pause_s)
        return self._client.complete(request, time.monotonic(), may_run_out=True)
