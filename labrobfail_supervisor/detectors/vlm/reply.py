"""The VLM's reply: the schema that constrains it, its validation, and its score."""

import math
from collections.abc import Mapping, Sequence
from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field, TypeAdapter, ValidationError, field_validator

from labrobfail_supervisor.core.errors import InputError
from labrobfail_supervisor.core.frames import FrameSet
from labrobfail_supervisor.core.taxonomy import FailureType, Severity
from labrobfail_supervisor.core.verdict import Action, Remedy, State, Verdict

Millimetres = Annotated[int, Field(ge=-100, le=100)]
Degrees = Annotated[int, Field(ge=-30, le=30)]


class _Strict(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True)

    @field_validator("failure", mode="before", check_fields=False)
    @classmethod
    def _no_number(cls, value: object) -> object:
        # To Python, and so to a Literal, 0 is False.
        return value if isinstance(value, bool) else None


class Correction(_Strict):
    action: Action
    translation_mm: list[Millimetres] = Field(min_length=3, max_length=3)
    rotation_deg: list[Degrees] = Field(min_length=3, max_length=3)
    target: str = Field(max_length=40)
    text: str = Field(max_length=160)


class Fine(_Strict):
    failure: Literal[False]


class Failed(_Strict):
    failure: Literal[True]
    severity: Severity
    type: FailureType
    onset_frame: int = Field(ge=0)
    correction: Correction


_REPLY: TypeAdapter[Fine | Failed] = TypeAdapter(Fine | Failed)


def reply_schema(rows: int, targets: Sequence[str]) -> dict[str, Any]:
    """Only a time index that was drawn, and only a step or labware that exists, can be named."""
    schema = _REPLY.json_schema()
    definitions = schema["$defs"]
    definitions["Failed"]["properties"]["onset_frame"] = {"enum": list(range(rows))}
    definitions["Correction"]["properties"]["target"] = {"enum": ["", *dict.fromkeys(targets)]}
    return schema


def to_verdict(choice: Mapping[str, Any], rows: Sequence[FrameSet]) -> Verdict:
    """Read one choice of a chat completion. Raises InputError if it is not a valid reply."""
    content = (choice.get("message") or {}).get("content")
    if choice.get("finish_reason") == "length":
        raise InputError("the reply was cut off at max_tokens")
    if not isinstance(content, str):
        raise InputError("the reply has no content")
    try:
        reply = _REPLY.validate_json(content)
    except ValidationError as error:
        raise InputError(f"the reply does not fit the schema: {content[:120]!r}") from error
    score = failure_probability((choice.get("logprobs") or {}).get("content") or [])
    extra = {"score_from": "answer" if score is None else "logprobs"}
    score = float(reply.failure) if score is None else score
    if isinstance(reply, Fine):
        return Verdict(State.OK, score, extra=extra)
    if reply.onset_frame >= len(rows):
        raise InputError(
            f"onset_frame is {reply.onset_frame}, but the last index is {len(rows) - 1}"
        )
    onset, fix = rows[reply.onset_frame], reply.correction
    x_m, y_m, z_m = (value / 1000 for value in fix.translation_mm)
    x_rad, y_rad, z_rad = map(math.radians, fix.rotation_deg)
    return Verdict(
        State.FAILURE,
        score,
        reply.type,
        reply.severity,
        onset.index,
        onset.stamp_ns,
        reason=f"{reply.type.replace('_', ' ')}, from keyframe {reply.onset_frame}",
        remedy=Remedy(
            fix.action, (x_m, y_m, z_m), (x_rad, y_rad, z_rad), "base", fix.target, fix.text
        ),
        extra=extra,
    )


def failure_probability(tokens: Sequence[Mapping[str, Any]]) -> float | None:
    """The share of `true` at the token that decides the value of `failure`."""
    text = ""
    for token in tokens:
        if _decision(text + token["token"]) is None:
            text += token["token"]
            continue
        mass = {True: 0.0, False: 0.0}
        offered = {other["token"]: other["logprob"] for other in [*token["top_logprobs"], token]}
        for piece, logprob in offered.items():
            if (decision := _decision(text + piece)) is not None:
                mass[decision] += math.exp(min(logprob, 0.0))
        total = mass[True] + mass[False]
        return mass[True] / total if total > 0 else None
    return None


def _decision(text: str) -> bool | None:
    # Some servers leave the tokeniser's own marks for a space in the tokens.
    value = text.partition('"failure"')[2].lstrip(": \n\tĠ▁")
    return {"t": True, "f": False}.get(value[:1])
