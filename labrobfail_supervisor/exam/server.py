"""Asking a served model, unless it has been asked the same before."""

import re
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from urllib.parse import urlsplit

from labrobfail_supervisor.detectors.vlm.client import CallError, Client, Completion, free_request
from labrobfail_supervisor.detectors.vlm.detector import KEY_VARIABLE, VlmConfig
from labrobfail_supervisor.detectors.vlm.prompt_images import Part
from labrobfail_supervisor.documents.schema import validate
from labrobfail_supervisor.exam.question import digest
from labrobfail_supervisor.exam.store import Replies, StoredReply

PAUSES_S = (0.3, 1.5)
"""Before each further try, after an error that may pass."""
LONGEST_REPLY = 20_000
WORDING = 1
"""Raised when the same question and conditions come to give another request."""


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
            self._client.dialect(time.monotonic())
        except CallError as error:
            if not error.passing:
                raise
            time.sleep(PAUSES_S[0])
            self._client.dialect(time.monotonic())

    def _complete(self, parts: Sequence[Part], max_tokens: int) -> Completion:
        request = {**free_request(parts), "max_tokens": max_tokens}
        for pause_s in PAUSES_S:
            try:
                return self._client.complete(request, time.monotonic(), may_run_out=True)
            except CallError as error:
                if not error.passing:
                    raise
            time.sleep(pause_s)
        return self._client.complete(request, time.monotonic(), may_run_out=True)
