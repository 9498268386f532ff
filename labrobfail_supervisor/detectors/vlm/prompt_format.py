"""The prompt format that a model needs. It reaches the client as a name that the server lists."""

import re
from collections.abc import Iterable
from typing import Literal

from pydantic import Field

from labrobfail_supervisor.documents.schema import Document, Section, validate

Layout = Literal["grid", "strips", "folded"]
_NAME = re.compile(r"labrobfail:(\w+):(\d+):(\d+):(tuned|untuned)")


class PromptFormat(Section):
    """Says how a request's pictures are laid out, and how much the model is told.

    Attributes:
        layout: One `grid` of all keyframes, or a picture for each: its views side by side
            (`strips`), or `folded` into a square for a model that takes only squares.
        tile_px: The side of one view, or of the folded square.
        keyframes: The most strips in a request.
        close_ups: Each keyframe also shows a close-up of each view. A `grid` has none.
        tuned: It knows the task without being told, and gives its correction as a sentence.
    """

    layout: Layout = "grid"
    tile_px: int = Field(default=256, ge=64, le=1024)
    keyframes: int = Field(default=32, ge=2, le=64)
    tuned: bool = False
    close_ups: bool = False

    @property
    def served_name(self) -> str:
        tuned = "tuned" if self.tuned else "untuned"
        return f"labrobfail:{self.layout}:{self.tile_px}:{self.keyframes}:{tuned}"


def format_among(names: Iterable[str]) -> PromptFormat | None:
    for name in names:
        if found := _NAME.fullmatch(name):
            given = dict(zip(PromptFormat.model_fields, found.groups(), strict=True))
            return validate(
                PromptFormat, given | {"tuned": found[4] == "tuned"}, f"the name {name}"
            )
    return None


CARD = "labrobfail.json"
QWEN = "Qwen/Qwen3-VL-8B-Instruct"
SMOLVLM = "HuggingFaceTB/SmolVLM2-256M-Video-Instruct"


class VlmCard(Document):
    base: str
    dialect: PromptFormat
    training: dict[str, float] = {}
    validation: dict[str, float] = {}
