"""Asking the server, within a deadline."""

import asyncio
import base64
import os
from collections.abc import Callable
from typing import Any, TypeVar
from urllib.parse import urlsplit

from pydantic import Field, field_validator

from labrobfail_supervisor.core.buffer import Keyframe
from labrobfail_supervisor.core.decoding import encode_jpeg
from labrobfail_supervisor.core.errors import InputError
from labrobfail_supervisor.core.protocol import Step
from labrobfail_supervisor.core.verdict import Verdict, unknown
from labrobfail_supervisor.detectors.interface import Cadence, DetectorConfig, Observation
from labrobfail_supervisor.detectors.vlm import narration
from labrobfail_supervisor.detectors.vlm.grid import draw_grid
from labrobfail_supervisor.detectors.vlm.prompt import describe_moment, describe_task
from labrobfail_supervisor.detectors.vlm.reply import reply_schema, to_verdict

T = TypeVar("T")


class VlmConfig(DetectorConfig):
    url: str
    model: str = ""
    api_key_env: str = "LABROBFAIL_VLM_API_KEY"
    deadline_s: float = Field(default=14.0, gt=0)
    max_age_s: float = Field(default=30.0, gt=0)
    tile_px: int = Field(default=256, ge=64, le=1024)
    max_tokens: int = Field(default=320, ge=1)

    @field_validator("url")
    @classmethod
    def _is_a_server(cls, url: str) -> str:
        parts = urlsplit(url.strip())
        if parts.scheme not in ("http", "https") or not parts.hostname or parts.port == 0:
            raise ValueError(f"'{url}' is not a URL such as http://127.0.0.1:8000/v1")
        return parts._replace(path=parts.path.rstrip("/") or "/v1").geturl()

    def build(self) -> "Vlm":
        return Vlm(self)


class Vlm:
    cadence: Cadence = "keyframes"

    def __init__(self, config: VlmConfig) -> None:
        # Importing the client takes a second, which a cell with no VLM should not wait for.
        import openai

        self._openai = openai
        self._config = config
        self._model = config.model

    def judge(self, observation: Observation) -> Verdict:
        rows, protocol = _rows(observation), observation.protocol
        targets = [*(step.id for step in protocol.steps), *protocol.labware] if protocol else []
        texts = describe_task(protocol), describe_moment(observation, rows)
        request = self._request(rows, texts, "verdict", reply_schema(len(rows), targets))
        try:
            return self._ask(request, lambda choice: to_verdict(choice, [r.frames for r in rows]))
        except InputError as error:
            return unknown(str(error))

    def narrate(self, observation: Observation) -> tuple[Step, ...]:
        """With no valid reply, it has named no action."""
        if (protocol := observation.protocol) is None:
            return ()
        texts, schema = narration.describe_task(protocol), narration.schema(protocol)
        request = self._request(_rows(observation), texts, "actions", schema)
        try:
            return self._ask(request | {"max_tokens": narration.MOST_TOKENS}, narration.to_steps)
        except InputError:
            return ()

    def _ask(self, request: dict[str, Any], read: Callable[[Any], T]) -> T:
        config = self._config
        try:
            reply = asyncio.run(asyncio.wait_for(self._exchange(request), config.deadline_s))
            return read(reply["choices"][0])
        except TimeoutError:
            problem = f"no reply from {config.url} within {config.deadline_s:g} s"
        except self._openai.APIStatusError as error:
            detail = error.body.get("message") if isinstance(error.body, dict) else error.body
            hint = f"; put the key in ${config.api_key_env}" if error.status_code == 401 else ""
            problem = f"the server answered {error.status_code}: {detail!s:.300}{hint}"
        except self._openai.APIConnectionError:
            problem = f"cannot reach a server at {config.url}"
        except InputError:
            raise
        except (AttributeError, LookupError, TypeError, ValueError) as error:
            problem = f"{config.url} did not send a chat completion ({error!r:.120})"
        raise InputError(problem)

    def _request(
        self, rows: list[Keyframe], texts: tuple[str, str], name: str, schema: dict[str, Any]
    ) -> dict[str, Any]:
        """The `texts` go before and after the picture."""
        grid = encode_jpeg(draw_grid([row.frames for row in rows], self._config.tile_px))
        data_url = "data:image/jpeg;base64," + base64.b64encode(grid).decode()
        content = [
            {"type": "text", "text": texts[0]},
            {"type": "image_url", "image_url": {"url": data_url}},
            {"type": "text", "text": texts[1]},
        ]
        return {
            "messages": [{"role": "user", "content": content}],
            "response_format": {
                "type": "json_schema",
                "json_schema": {"name": name, "schema": schema},
            },
            "temperature": 0.0,
            "max_tokens": self._config.max_tokens,
            "logprobs": True,
            "top_logprobs": 10,
            "extra_body": {"chat_template_kwargs": {"enable_thinking": False}},
        }

    async def _exchange(self, request: dict[str, Any]) -> Any:
        # Given no key, the client would send the user's OPENAI_API_KEY to this server.
        key = os.environ.get(self._config.api_key_env) or "none"
        async with self._openai.AsyncOpenAI(
            base_url=self._config.url, api_key=key, max_retries=0, timeout=None
        ) as client:
            self._model = self._model or (await client.models.list()).data[0].id
            completions = client.chat.completions.with_raw_response
            return (await completions.create(model=self._model, **request)).http_response.json()


def _rows(observation: Observation) -> list[Keyframe]:
    """The keyframes, and now."""
    rows = [row for row in observation.keyframes if row.frames is not observation.frames]
    step_id = observation.event.step_id if observation.event else ""
    return [*rows, Keyframe(observation.frames, step_id)]
