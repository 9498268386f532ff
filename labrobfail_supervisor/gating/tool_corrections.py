"""Plans `shift`, `rotate` and `regrasp` for a program that gives only a way to move its tool."""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass

from scipy.spatial.transform import Rotation

from labrobfail_supervisor.core.errors import InputError
from labrobfail_supervisor.core.signals import Correction
from labrobfail_supervisor.core.verdict import Action, Remedy, Vector
from labrobfail_supervisor.gating.offset import Offset, as_vector, combine
from labrobfail_supervisor.protocol.expected_state import TAKING
from labrobfail_supervisor.protocol.steps import Step

TOOL_ACTIONS = (Action.SHIFT, Action.ROTATE, Action.REGRASP)
MOST_TILT_RAD = math.radians(7)


@dataclass(frozen=True)
class Tool:
    """The program's functions. `Gate` describes them."""

    move: Callable[[Vector, Vector], object]
    orientation: Callable[[], Iterable[float]] | None = None
    loaded: Callable[[], bool] | None = None


def plan_tool_correction(
    correction: Correction, tool: Tool, step: Step, holding: str, offset: Offset
) -> Offset:
    """Return what a correction adds to the step's `offset`, or raise `InputError` to refuse it."""
    change = _in_base_frame(correction.remedy, tool)
    if correction.remedy.action is Action.REGRASP:
        _require_empty_pick(correction, tool, step, holding)
    elif _tilt_rad(combine(offset, change)) > MOST_TILT_RAD and _loaded(tool, holding):
        raise InputError("that would tilt the vessel in the hand")
    return change


def _in_base_frame(remedy: Remedy, tool: Tool) -> Offset:
    shift_m, turn_rad = remedy.translation_m, remedy.rotation_rad
    if remedy.frame == "tool" and any((*shift_m, *turn_rad)):
        if tool.orientation is None:
            raise InputError("it is in the tool's frame, so the Gate needs tool_orientation")
        to_base = Rotation.from_quat(list(tool.orientation()))
        shift_m, turn_rad = to_base.apply([shift_m, turn_rad])
    return Offset(as_vector(shift_m), as_vector(turn_rad))


def _require_empty_pick(correction: Correction, tool: Tool, step: Step, holding: str) -> None:
    """Refuse a regrasp that could drop something, as the program will open its gripper."""
    if step.skill and step.skill not in TAKING:
        raise InputError(f"step '{step.id}' is not a pick")
    if tool.loaded and tool.loaded():
        raise InputError("that would open a loaded gripper")
    # Only `rules` measures the gap between the fingers. A picture can miss clear glass.
    if holding and not tool.loaded and correction.detector != "rules":
        raise InputError(f"the hand may hold {holding}; to tell, the Gate needs gripper_loaded")


def _loaded(tool: Tool, holding: str) -> bool:
    return bool(holding) or bool(tool.loaded and tool.loaded())


def _tilt_rad(offset: Offset) -> float:
    """Return how far the offset leans something that was upright."""
    x, y, z = Rotation.from_rotvec(offset.rotation_rad).apply([0.0, 0.0, 1.0])
    return math.atan2(math.hypot(x, y), z)
