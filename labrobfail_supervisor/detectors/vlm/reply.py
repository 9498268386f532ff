"""The VLM's reply: the schema that constrains it, its validation, and its score."""

import json
import math
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field, TypeAdapter, ValidationError, field_validator

from labrobfail_supervisor.core.correction_text import LONGEST_SENTENCE
from labrobfail_supervisor.core.errors import InputError
from labrobfail_supervisor.core.taxonomy import FailureType, Severity
from labrobfail_supervisor.core.verdict import Action, Remedy, State, Verdict, unknown
from labrobfail_supervisor.detectors.interface import Observation
from labrobfail_supervisor.detectors.vlm.client import Completion
from labrobfail_supervisor.detectors.vlm.correction_parser import parse_correction
from labrobfail_supervisor.detectors.vlm.prompt_images import PromptImage
from labrobfail_supervisor.protocol.steps import Protocol

LONGEST_REPLY_CHARACTERS = 20_000
UNFAMILIAR = "the model says that these pictures are unlike those that it was tuned on"

Millimetres = Annotated[int, Field(ge=-100, le=100)]
Degrees = Annotated[int, Field(ge=-30, le=30)]


class _Strict(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True)

    @field_validator("failure", mode="before", check_fields=False)
    @classmethod
    def _no_number(cls, value: object) -> object:
        # To Python, and so to a Literal, 0 is False.
        return value if value is None or isinstance(value, bool) else "neither"


# The names of these classes, and any docstrings, are part of the schema that is sent.
class Correction(_Strict):
    action: Action
    translation_mm: list[Millimetres] = Field(min_length=3, max_length=3)
    rotation_deg: list[Degrees] = Field(min_length=3, max_length=3)
    target: str = Field(max_length=40)
    text: str = Field(max_length=LONGEST_SENTENCE)


class Sentence(_Strict):
    text: str = Field(max_length=LONGEST_SENTENCE)


class Fine(_Strict):
    failure: Literal[False]


class CannotTell(_Strict):
    failure: None


class Failed(_Strict):
    failure: Literal[True]
    severity: Severity
    type: FailureType
    onset_frame: int = Field(ge=0)
    correction: Correction | Sentence | Annotated[str, Field(max_length=LONGEST_SENTENCE)]


Reply = Fine | Failed | CannotTell
_REPLY: TypeAdapter[Reply] = TypeAdapter(Reply)
_MEASURED = (Action.SHIFT, Action.ROTATE, Action.REGRASP)
_ROUNDED_ZERO = 0.01
_SEVERE = re.compile(r'\s*\{\s*"failure":\s*true,\s*"severity":\s*"(critical|catastrophic)"')


def reply_schema(keyframe_count: int, protocol: Protocol | None, tuned: bool) -> dict[str, Any]:
    """Return the JSON schema, which allows only the time indices, steps and labware that exist.

    Only a tuned model may say that it cannot tell, as only it has been taught when to.
    """
    schema = _REPLY.json_schema()
    definitions = schema["$defs"]
    failed = definitions["Failed"]["properties"]
    in_full, _, as_sentence = failed["correction"]["anyOf"]
    failed["onset_frame"] = {"enum": list(range(keyframe_count))}
    failed["correction"] = as_sentence if tuned else in_full
    targets = [*(step.id for step in protocol.steps), *protocol.labware] if protocol else []
    definitions["Correction"]["properties"]["target"] = {"enum": ["", *dict.fromkeys(targets)]}
    for unused in ("Sentence", *(("Correction", "Action") if tuned else ("CannotTell",))):
        del definitions[unused]
    schema["anyOf"] = schema["anyOf"] if tuned else schema["anyOf"][:-1]
    return schema


def as_served(reply: Mapping[str, Any]) -> str:
    """Return a reply as JSON with no spaces, as the server's grammar allows none."""
    return json.dumps(reply, ensure_ascii=False, separators=(",", ":"))


def early_stop(partial: Completion) -> Verdict | None:
    """Return a verdict if the reply's first words already call for a stop."""
    if (found := _SEVERE.match(partial.text)) is None:
        return None
    score = failure_probability(partial.tokens) or 1.0
    return Verdict(State.FAILURE, score, None, Severity(found[1]), reason=f"a {found[1]} failure")


def to_verdict(
    completion: Completion, keyframes: Sequence[PromptImage], observation: Observation
) -> Verdict:
    """Return the verdict of a whole reply. Raises InputError if the reply is not valid."""
    reply = _validated(completion.text)
    if isinstance(reply, CannotTell):
        return unknown(UNFAMILIAR)
    score = failure_probability(completion.tokens)
    extra = {"score_from": "answer" if score is None else "logprobs"}
    score = float(reply.failure) if score is None else score
    if isinstance(reply, Fine):
        return Verdict(State.OK, score, extra=extra)
    if reply.onset_frame >= len(keyframes):
        raise InputError(
            f"onset_frame is {reply.onset_frame}, but the last index is {len(keyframes) - 1}"
        )
    onset, fix = keyframes[reply.onset_frame], reply.correction
    reason = f"{reply.type.replace('_', ' ')}, from keyframe {reply.onset_frame}"
    sentence = fix if isinstance(fix, str) else fix.text
    event = observation.event
    step_id, holding = (event.step_id, event.holding) if event else ("", "")
    remedy = _remedy(fix, parse_correction(sentence, observation.protocol, step_id, holding))
    if remedy is None and sentence:
        reason, extra = f"{reason}; it advises: {sentence!r}", extra | {"advice": sentence}
    return Verdict(
        State.FAILURE,
        score,
        reply.type,
        reply.severity,
        onset.index,
        onset.stamp_ns,
        reason,
        remedy,
        extra=extra,
    )


def _validated(text: str) -> Reply:
    if not text:
        raise InputError("the reply has no content")
    if len(text) > LONGEST_REPLY_CHARACTERS:
        raise InputError(f"the reply is over the limit of {LONGEST_REPLY_CHARACTERS:,} characters")
    try:
        reply = _REPLY.validate_json(text)
    except ValidationError:
        raise InputError(f"the reply does not fit the schema: {text[:120]!r}") from None
    json.loads(text, object_pairs_hook=_each_key_once)
    return reply


def _each_key_once(pairs: list[tuple[str, object]]) -> None:
    """Of two values pydantic takes the last, so a failure could be unsaid."""
    for key, count in Counter(key for key, _ in pairs).items():
        if count > 1:
            raise InputError(f"the reply gives {key!r:.40} twice")


def _remedy(fix: Correction | Sentence | str, from_text: Remedy | None) -> Remedy | None:
    """A correction whose numbers are all zero has them in its sentence, if anywhere."""
    if not isinstance(fix, Correction):
        return from_text
    if fix.action in _MEASURED and not any((*fix.translation_mm, *fix.rotation_deg)):
        if from_text and from_text.action in _MEASURED:
            again = fix.action is Action.REGRASP
            return replace(from_text, action=fix.action) if again else from_text
        if fix.action is not Action.REGRASP or from_text or re.search(r"\d", fix.text):
            return None
    x_m, y_m, z_m = (value / 1000 for value in fix.translation_mm)
    x_rad, y_rad, z_rad = map(math.radians, fix.rotation_deg)
    return Remedy(fix.action, (x_m, y_m, z_m), (x_rad, y_rad, z_rad), "base", fix.target, fix.text)


def failure_probability(tokens: Sequence[Mapping[str, Any]]) -> float | None:
    """Return the probability of `true` at the token that decides the value of `failure`.

    None if the server's figures make no sense, which must not cost the answer itself.
    """
    text = ""
    try:
        for token in tokens:
            if _decision(text + token["token"]) is not None:
                return _share_of_true(text, [*token["top_logprobs"], token])
            text += token["token"]
            if len(text) > LONGEST_REPLY_CHARACTERS:
                break
    except (LookupError, TypeError, OverflowError):
        pass
    return None


def _share_of_true(text: str, offers: Sequence[Mapping[str, Any]]) -> float | None:
    mass = {True: 0.0, False: 0.0}
    for piece, logprob in {offer["token"]: offer["logprob"] for offer in offers}.items():
        if (decision := _decision(text + piece)) is not None:
            if not logprob <= _ROUNDED_ZERO:
                return None
            mass[decision] += math.exp(min(logprob, 0.0))
    total = mass[True] + mass[False]
    return mass[True] / total if total > 0 else None


def _decision(text: str) -> bool | None:
    # Some servers leave the tokeniser's own marks for a space in the tokens.
    value = text.partition('"failure"')[2].lstrip(": \n\tĠ▁")
    return {"t": True, "f": False}.get(value[:1])
