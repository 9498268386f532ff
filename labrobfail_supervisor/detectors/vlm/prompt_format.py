"""The prompt format that a model needs. It reaches the client as a name that the server lists."""

import json
import re
from collections.abc import Iterable
from typing import Literal

from pydantic import Field

from labrobfail_supervisor.documents.schema import Document, Section, validate

Layout = Literal["grid", "strips", "folded"]
_PREFIX = "labrobfail:"
_IN_ORDER = ("layout", "tile_px", "keyframes", "tuned")


class PromptFormat(Section):
    """Says how a request's pictures are laid out, how much the model is told, and when to heed it.

    Attributes:
        layout: One `grid` of all keyframes, or a picture for each: its views side by side
            (`strips`), or `folded` into a square for a model that takes only squares.
        tile_px: The side of one view, or of the folded square.
        keyframes: The most strips in a request.
        tuned: It knows the task without being told, and gives its correction as a sentence.
        close_ups: Each keyframe also shows a close-up of each view. A `grid` has none.
        small: It is a small VLM, which is told only a protocol's steps, and lists no actions.
        simulated: It knows only the simulated cell, so it is not asked about any other.
        threshold: The score that few good runs pass, if the model has been calibrated.
    """

    layout: Layout = "grid"
    tile_px: int = Field(default=256, ge=64, le=1024)
    keyframes: int = Field(default=32, ge=2, le=64)
    tuned: bool = False
    close_ups: bool = False
    small: bool = False
    simulated: bool = False
    threshold: float | None = Field(default=None, ge=0, lt=1)

    @property
    def shows_alarms(self) -> bool:
        """Whether a diagnosis is also given a close-up of its alarm."""
        return self.close_ups and not self.small

    @property
    def served_name(self) -> str:
        """Such as `labrobfail:folded:192:32:tuned:close_ups=true:threshold=0.9`."""
        tuned = "tuned" if self.tuned else "untuned"
        more = self.model_dump(exclude=set(_IN_ORDER), exclude_defaults=True)
        words = [f"{key}={json.dumps(value)}" for key, value in more.items()]
        return ":".join([f"{_PREFIX}{self.layout}:{self.tile_px}:{self.keyframes}", tuned, *words])


_NAME = re.compile(
    rf"{_PREFIX}(\w+):(\d+):(\d+):(tuned|untuned)((?::\w+=(?:true|false|0|0\.\d+))*)"
)


def format_among(names: Iterable[str]) -> PromptFormat | None:
    for name in names:
        if found := _NAME.fullmatch(name):
            given = dict(zip(_IN_ORDER, found.groups(), strict=False))
            more = {key: json.loads(value) for key, value in re.findall(r"(\w+)=([^:]+)", found[5])}
            return validate(
                PromptFormat, given | more | {"tuned": found[4] == "tuned"}, f"the name {name}"
            )
    return None


CARD = "labrobfail.json"
SHIPPED_NAME = "shipped"
QWEN = "Qwen/Qwen3-VL-8B-Instruct"
SMOLVLM = "HuggingFaceTB/SmolVLM2-256M-Video-Instruct"


class VlmCard(Document):
    """A tuned model's card. A small VLM is stored without its base, so it has a fingerprint."""

    base: str
    base_fingerprint: str = ""
    dialect: PromptFormat
    training: dict[str, float] = {}
    validation: dict[str, float] = {}
