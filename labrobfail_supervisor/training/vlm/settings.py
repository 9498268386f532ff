"""Defines a tuning run's settings, and the presets."""

from pathlib import Path
from typing import Any

from pydantic import Field

from labrobfail_supervisor.detectors.vlm.prompt_format import QWEN, SMOLVLM, PromptFormat
from labrobfail_supervisor.documents.schema import Document
from labrobfail_supervisor.serving.small.design import LORA_RANK, PROMPT_FORMAT
from labrobfail_supervisor.serving.small.stored import SHIPPED


class TuningSettings(Document):
    """All that a tuning run depends on.

    Attributes:
        base: A name on the model hub, or a folder, which may hold a small VLM.
        freeze_tower: Tune only the projector of the vision side, on features that are stored once.
        batch: Groups in a step, over all processes.
        whole_share: The share of groups that are shown from start to end, not as an excerpt.
        question_share: How often a run is also asked one of Q1 to Q6 on its own.
        false_alarm_rate: The share of good runs that may pass the model's threshold.
        steps: In place of `epochs`.
    """

    data: tuple[Path, ...] = Field(min_length=1)
    base: str
    dialect: PromptFormat
    freeze_tower: bool
    bf16: bool = True
    rank: int = Field(default=64, ge=1)
    learning_rate: float = Field(gt=0)
    vision_learning_rate: float = Field(gt=0)
    batch: int = Field(ge=1)
    whole_share: float = Field(ge=0, le=1)
    question_share: float = Field(ge=0, le=1)
    epochs: float = Field(gt=0)
    false_alarm_rate: float = Field(default=0.05, gt=0, lt=1)
    steps: int | None = Field(default=None, ge=1)
    seed: int = Field(default=0, ge=0)


PRESETS: dict[str, dict[str, Any]] = {
    "qwen3-vl-8b": {
        "base": QWEN,
        "dialect": {"layout": "strips", "tile_px": 256, "tuned": True, "close_ups": True},
        "freeze_tower": False,
        "learning_rate": 1e-4,
        "vision_learning_rate": 1e-5,
        "batch": 8,
        "whole_share": 0.6,
        "question_share": 1.0,
        "epochs": 2,
    },
    "small": {
        "base": str(SHIPPED),
        "dialect": PROMPT_FORMAT.model_dump(),
        "freeze_tower": False,
        "bf16": False,
        "rank": LORA_RANK,
        "learning_rate": 3e-4,
        "vision_learning_rate": 5e-5,
        "batch": 2,
        "whole_share": 0.6,
        "question_share": 0.0,
        "epochs": 4,
    },
    "smolvlm2-256m": {
        "base": SMOLVLM,
        "dialect": {"layout": "folded", "tile_px": 256, "tuned": True},
        "freeze_tower": True,
        "learning_rate": 3e-4,
        "vision_learning_rate": 3e-5,
        "batch": 2,
        "whole_share": 0.3,
        "question_share": 0.15,
        "epochs": 1.2,
    },
}
