"""Checks a policy against the goal of its step, whatever path it takes there."""

import math
from collections.abc import Mapping
from typing import Literal

import numpy as np

from labrobfail_supervisor.core.correction_text import CALL_A_PERSON, move_by
from labrobfail_supervisor.core.taxonomy import FailureType
from labrobfail_supervisor.documents.schema import Section
from labrobfail_supervisor.execution.pose import UP, Array
from labrobfail_supervisor.execution.world_model import WorldModel
from labrobfail_supervisor.protocol import fixtures, tolerances
from labrobfail_supervisor.protocol.expected_state import SETTING_DOWN, TAKING
from labrobfail_supervisor.protocol.findings import Finding
from labrobfail_supervisor.protocol.labware import LOOSE
from labrobfail_supervisor.protocol.shapes import mouth_radius_m
from labrobfail_supervisor.protocol.steps import Protocol, Step

RIM_M = 0.008
SEAT_FACTOR = 1.3
"""A seat or a button takes more than the skills allow themselves."""

Stage = Literal["near", "touching", "acting"]


class Aim(Section):
    """Where a policy takes the point that does a step's work, as x and y in the base frame.

    That point is between the fingers, or the base or the lip of what they hold. It is `acting`
    there, or only comes `near`, or is about to be `touching` labware. `forward` is the level
    direction of a hand that has yet to go in.
    """

    stage: Stage
    point_m: tuple[float, float]
    forward: tuple[float, float] | None = None


def announce(aim: Aim | None) -> dict[str, str]:
    """Return the `extra` of a policy's step event."""
    return {"motion": "policy"} | ({"aim": aim.model_dump_json()} if aim else {})


def is_policy(extra: Mapping[str, str]) -> bool:
    return extra.get("motion") == "policy"


def announced_aim(extra: Mapping[str, str]) -> Aim | None:
    return Aim.model_validate_json(extra["aim"]) if "aim" in extra else None


def goal_m(step: Step, world: WorldModel) -> Array:
    """Return where the working point must go, if the labware is where the world model has it."""
    if step.skill in SETTING_DOWN:
        return world.seat_m(step.target, step.slot) if step.target else world.origin_m(step.object)
    name = tolerances.aimed_at(step)
    item = world.protocol.labware[name]
    if step.skill == "press":
        return world.point_m(name, fixtures.BUTTON_M)
    if step.skill in ("open", "close"):
        return world.point_m(name, fixtures.handle_m(item, step.skill == "close"))
    return np.asarray(world.where_m(name) + item.height_m * UP)


def tolerance_m(protocol: Protocol, step: Step) -> float:
    least_m = tolerances.tolerance_m(protocol, step)
    if step.skill in ("pour", "stir", "pipette"):
        return max(least_m, mouth_radius_m(protocol.labware[tolerances.aimed_at(step)]) - RIM_M)
    return SEAT_FACTOR * least_m if step.skill in (*SETTING_DOWN, "press") else least_m


def finding_of(
    aim: Aim, step: Step, world: WorldModel, displaced_m: Mapping[str, Array]
) -> Finding | None:
    """Return the miss, if any. `displaced_m` is how far each item is from its modelled place."""
    name = tolerances.aimed_at(step)
    if (way_m := _miss_m(aim, step, world, displaced_m[name])) is None:
        return None
    for other in displaced_m.keys() - {name, ""} if step.skill in (*TAKING, "pour") else ():
        gap_m = math.dist(world.where_m(other)[:2] + displaced_m[other], aim.point_m)
        # A misplaced rack can put a neighbour under a hand that goes where it should.
        strayed = math.dist(goal_m(step, world)[:2], aim.point_m) > 2 * tolerances.TOLERANCE_M
        if world.kind_of(other) in LOOSE and strayed and gap_m < tolerances.TOLERANCE_M:
            reason = f"the hand goes to {other}, not {name}"
            return Finding(FailureType.PROTOCOL_VIOLATION, reason, advice=CALL_A_PERSON)
    name = name or f"the place of {step.object}"
    reason = f"the policy aims {np.hypot(*way_m) * 1000:.0f} mm off {name}"
    return Finding(tolerances.MISS_OF_SKILL[step.skill], reason, move_by([*way_m, 0.0]))


def _miss_m(aim: Aim, step: Step, world: WorldModel, displaced_m: Array) -> Array | None:
    """The shift that the step needs, if any."""
    most_m = tolerance_m(world.protocol, step)
    to_written_m = goal_m(step, world)[:2] - aim.point_m
    way_m = to_written_m + displaced_m
    # A hand that has yet to go in can miss only sideways.
    across = np.eye(2) if aim.forward is None else np.array([[-aim.forward[1], aim.forward[0]]])
    off_m, off_written_m, moved_m = np.linalg.norm(
        np.array([way_m, to_written_m, displaced_m]) @ across.T, axis=1
    )
    if aim.stage == "acting":
        # The fingers reach further behind their tip than ahead of it.
        short_m = 0.0 if aim.forward is None else way_m @ aim.forward
        return way_m if max(off_m, short_m, -short_m / 2) > most_m else None
    if off_m <= most_m:
        return None
    if moved_m > most_m:
        # On the way, only a policy that is lined up with the wrong place is known to be wrong.
        return displaced_m if off_written_m < off_m / 2 else None
    return np.asarray(way_m @ across.T @ across) if aim.stage == "touching" else None
