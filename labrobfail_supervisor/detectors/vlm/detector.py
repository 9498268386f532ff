"""The detector: from an observation to a request, and from the reply to a verdict."""

import time
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from urllib.parse import urlsplit

from pydantic import Field, field_validator

from labrobfail_supervisor.core.errors import InputError
from labrobfail_supervisor.core.verdict import State, Verdict, unknown
from labrobfail_supervisor.detectors.calibration import above
from labrobfail_supervisor.detectors.interface import Cadence, DetectorConfig, Observation
from labrobfail_supervisor.detectors.vlm import action_question
from labrobfail_supervisor.detectors.vlm.client import Client, Completion, chat_request
from labrobfail_supervisor.detectors.vlm.close_ups import CloseUp
from labrobfail_supervisor.detectors.vlm.prompt import verdict_question
from labrobfail_supervisor.detectors.vlm.prompt_format import Layout, PromptFormat
from labrobfail_supervisor.detectors.vlm.prompt_images import (
    KeyframeHistory,
    PromptImages,
    as_grid,
    keyframes_and_now,
)
from labrobfail_supervisor.detectors.vlm.refutation import unless_refuted
from labrobfail_supervisor.detectors.vlm.reply import early_stop, reply_schema, to_verdict
from labrobfail_supervisor.detectors.vlm.simulated_cell import ELSEWHERE, shows_simulated_cell
from labrobfail_supervisor.detectors.vlm.tiling import alarm_jpeg
from labrobfail_supervisor.protocol.steps import Step

KEY_VARIABLE = "LABROBFAIL_VLM_API_KEY"
USUAL_PORT = 8000


def local_url(port: int = USUAL_PORT) -> str:
    return f"http://127.0.0.1:{port}/v1"


class VlmConfig(DetectorConfig):
    url: str
    model: str = ""
    api_key_env: str = KEY_VARIABLE
    ca_file: Path | None = None
    deadline_s: float = Field(default=14.0, gt=0)
    max_age_s: float = Field(default=30.0, gt=0)
    tile_px: int = Field(default=256, ge=64, le=1024)
    max_tokens: int = Field(default=320, ge=1)
    layout: Layout | None = None
    keyframes: int | None = Field(default=None, ge=2, le=64)
    rank: int | None = Field(default=None, ge=0)

    @field_validator("url")
    @classmethod
    def _is_a_server(cls, url: str) -> str:
        parts = urlsplit(url.strip())
        if parts.scheme not in ("http", "https") or not parts.hostname or parts.port == 0:
            raise ValueError(f"'{url}' is not a URL such as {local_url()}")
        return parts._replace(path=parts.path.rstrip("/") or "/v1").geturl()

    def prompt_format(self, announced: PromptFormat | None) -> PromptFormat:
        prompt_format = announced or PromptFormat(tile_px=self.tile_px)
        if self.layout:
            own = {"layout": self.layout, "tile_px": self.tile_px}
            # A threshold holds only for the pictures that it was found with.
            if own != prompt_format.model_dump(include=set(own)):
                prompt_format = prompt_format.model_copy(update=own | {"threshold": None})
        return prompt_format.model_copy(
            update={"keyframes": self.keyframes or prompt_format.keyframes}
        )

    def build(self) -> "Vlm":
        return Vlm(self)


class Vlm:
    """Asks the model. It is `uncalibrated` once its server has announced no threshold.

    `on_trial` is for trying out a server: its certificate is not checked, nor what the views show.
    """

    cadence: Cadence = "keyframes"

    def __init__(self, config: VlmConfig, on_trial: bool = False) -> None:
        self._config, self.uncalibrated, self._in_simulation = config, False, on_trial
        self._client = Client(
            config.url,
            config.model,
            config.api_key_env,
            config.deadline_s,
            config.rank,
            config.ca_file or not on_trial,
        )
        self._history = KeyframeHistory(config.prompt_format(None))

    def connect(self) -> None:
        """Check that the server is there and has the model. Raises InputError."""
        self._prompt_format(time.monotonic())

    def judge(self, observation: Observation) -> Verdict:
        return self.judge_streaming(observation, lambda verdict: None)

    def judge_streaming(self, observation: Observation, warn: Callable[[Verdict], None]) -> Verdict:
        began_s, warned = time.monotonic(), False

        def on_progress(completion: Completion) -> None:
            nonlocal warned
            warning = None if warned else early_stop(completion)
            if warning and self._above_threshold(warning).state is State.FAILURE:
                warned = True
                warn(warning)

        try:
            prompt_format = self._prompt_format(began_s)
            if prompt_format.simulated and not self._sees_simulation(observation):
                return unknown(ELSEWHERE)
            images = _prompt_images(observation, self._history)
            schema = reply_schema(len(images.keyframes), observation.protocol, prompt_format.tuned)
            parts = verdict_question(images, observation, prompt_format)
            limits = {"max_tokens": self._config.max_tokens, "logprobs": True, "top_logprobs": 10}
            request = chat_request(parts, "verdict", schema) | limits
            completion = self._client.complete(request, began_s, on_progress)
            verdict = self._above_threshold(to_verdict(completion, images.keyframes, observation))
        except InputError as error:
            self._history.shorten()
            return unknown(str(error))
        if verdict.state is State.FAILURE:
            self._history.shorten()
        verdict = unless_refuted(verdict, observation, images.keyframes[0].captured_s)
        return replace(verdict, extra={**verdict.extra, "keyframes": str(len(images.keyframes))})

    def recognise_actions(self, observation: Observation) -> tuple[Step, ...]:
        """Return the actions that the keyframes show, or none if there is no valid reply."""
        if (protocol := observation.protocol) is None:
            return ()
        began_s = time.monotonic()
        try:
            prompt_format = self._prompt_format(began_s)
            if prompt_format.small:
                return ()
            images = _prompt_images(observation, KeyframeHistory(prompt_format))
            parts = action_question.question(images, protocol, prompt_format.tuned)
            request = chat_request(parts, "actions", action_question.schema(protocol))
            request["max_tokens"] = action_question.MOST_TOKENS
            return action_question.to_steps(self._client.complete(request, began_s).text)
        except (LookupError, TypeError, ValueError):
            return ()

    def _sees_simulation(self, observation: Observation) -> bool:
        """Once is enough, as the arm may hide what the cell is known by."""
        self._in_simulation = self._in_simulation or any(
            shows_simulated_cell(row.frames) for row in keyframes_and_now(observation)
        )
        return self._in_simulation

    def _above_threshold(self, verdict: Verdict) -> Verdict:
        threshold = self._history.prompt_format.threshold
        return verdict if threshold is None else above(threshold, verdict)

    def _prompt_format(self, began_s: float) -> PromptFormat:
        prompt_format = self._config.prompt_format(self._client.prompt_format(began_s))
        self.uncalibrated = prompt_format.threshold is None
        if prompt_format != self._history.prompt_format:
            self._history = KeyframeHistory(prompt_format)
        return prompt_format


def _prompt_images(observation: Observation, history: KeyframeHistory) -> PromptImages:
    if history.prompt_format.layout == "grid":
        return as_grid(keyframes_and_now(observation), history.prompt_format.tile_px)
    images, place, shown = (
        history.extend(observation),
        observation.alarm_place,
        history.prompt_format,
    )
    if not (place and shown.shows_alarms):
        return images
    now, close_up = observation.frames.frames[place.view].pixels, CloseUp.of_region(place.region)
    return replace(images, alarm=alarm_jpeg(now, place.good(), close_up, shown.tile_px))
