"""Asking the VLM which actions the keyframes show. It is told the labware, but not the steps."""

import json
from collections.abc import Mapping
from typing import Any

from labrobfail_supervisor.core.protocol import Protocol, Step
from labrobfail_supervisor.detectors.vlm.prompt import describe_labware
from labrobfail_supervisor.execution.skills import SKILLS

MOST_ACTIONS, MOST_TOKENS = 16, 640


def describe_task(protocol: Protocol) -> tuple[str, str]:
    """The text before the picture, and the question after it."""
    scene = (
        "A robot arm works in a chemistry lab. The picture is a grid: each row is one moment, with "
        "its time index drawn on it, and each column is one camera. On the bench:"
    )
    question = (
        "List the actions that the arm performed, in order, in JSON. Each has a skill, the object "
        "in the hand, a source that is drawn from, and a target; leave empty what does not apply."
    )
    return "\n".join([scene, *describe_labware(protocol)]), question


def schema(protocol: Protocol) -> dict[str, Any]:
    roles = {role: {"enum": ["", *protocol.labware]} for role in ("object", "source", "target")}
    action = _exactly({"skill": {"enum": list(SKILLS)}, **roles})
    return _exactly({"actions": {"type": "array", "items": action, "maxItems": MOST_ACTIONS}})


def to_steps(choice: Mapping[str, Any]) -> tuple[Step, ...]:
    actions = json.loads(choice["message"]["content"])["actions"]
    return tuple(Step(id=str(number), **action) for number, action in enumerate(actions, 1))


def _exactly(properties: dict[str, Any]) -> dict[str, Any]:
    keys = {"properties": properties, "required": list(properties)}
    return {"type": "object", **keys, "additionalProperties": False}
