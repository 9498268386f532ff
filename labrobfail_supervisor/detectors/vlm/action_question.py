"""Asking the VLM which actions the keyframes show. It is told the labware, but not the steps."""

import json
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

from labrobfail_supervisor.detectors.vlm.prompt import describe_labware
from labrobfail_supervisor.detectors.vlm.prompt_images import Part, PromptImages
from labrobfail_supervisor.detectors.vlm.reply import as_served
from labrobfail_supervisor.execution.skills import SKILLS
from labrobfail_supervisor.protocol.steps import Protocol, Step

MOST_ACTIONS, MOST_TOKENS = 16, 640
_ROLES = ("object", "source", "target")


def question(images: PromptImages, protocol: Protocol, tuned: bool) -> list[Part]:
    scene = f"A robot arm works in a chemistry lab. {images.legend} On the bench:"
    asked = (
        "List the actions that the arm performed, in order, in JSON. Each has a skill, the object "
        "in the hand, a source that is drawn from, and a target; leave empty what does not apply."
    )
    if tuned:
        scene, asked = "List actions.", ""
    unnamed = replace(
        images, keyframes=tuple(replace(image, step_id="") for image in images.keyframes)
    )
    return unnamed.between("\n".join([scene, *describe_labware(protocol)]), asked)


def answer(actions: Iterable[Mapping[str, str]]) -> str:
    """Return the reply that a model is taught to give."""
    listed = [{key: action.get(key, "") for key in ("skill", *_ROLES)} for action in actions]
    return as_served({"actions": listed[:MOST_ACTIONS]})


def schema(protocol: Protocol) -> dict[str, Any]:
    roles = {role: {"enum": ["", *protocol.labware]} for role in _ROLES}
    action = _exactly({"skill": {"enum": list(SKILLS)}, **roles})
    return _exactly({"actions": {"type": "array", "items": action, "maxItems": MOST_ACTIONS}})


def to_steps(reply: str) -> tuple[Step, ...]:
    actions = json.loads(reply)["actions"]
    return tuple(Step(id=str(number), **action) for number, action in enumerate(actions, 1))


def _exactly(properties: dict[str, Any]) -> dict[str, Any]:
    keys = {"properties": properties, "required": list(properties)}
    return {"type": "object", **keys, "additionalProperties": False}
