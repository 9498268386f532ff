"""Reading a correction that was given as a sentence. One word that is not understood voids it."""

import math
import re
from collections.abc import Iterable
from dataclasses import replace
from unicodedata import normalize

from labrobfail_supervisor.core.verdict import Action, Remedy, Vector
from labrobfail_supervisor.protocol.expected_state import TAKING
from labrobfail_supervisor.protocol.steps import Protocol

_METRES = {"mm": 1e-3, "millimet": 1e-3, "cm": 1e-2, "centimet": 1e-2, "m": 1.0, "met": 1.0}
_WAYS = {
    "forward": (0, 1),
    "backward": (0, -1),
    "back": (0, -1),
    "left": (1, 1),
    "right": (1, -1),
    "up": (2, 1),
    "upward": (2, 1),
    "down": (2, -1),
    "downward": (2, -1),
}
_HAND = r"(?: (?:the (?:hand|gripper|arm|tool|end.effector)|it))?"
_NUMBER = r"(?P<number>[-+]?(?:\d{1,4}(?:\.\d+)?|\.\d+))"
_LENGTH = rf"(?:by )?{_NUMBER} ?(?P<unit>mm|cm|m|(?:milli|centi)?met(?=[er]{{2}}))(?:(?:er|re)s?)?"
_ANGLE = rf"(?:by )?{_NUMBER} ?(?:°|deg|degrees?)"
_AXIS = r"(?:the )?(?P<sign>[-+]?)(?P<axis>[xyz])(?:[ -]axis)?"
_WAY = rf"(?:to the )?(?P<way>{'|'.join(_WAYS)})s?"
_MOVE = rf"(?:move|shift){_HAND} "
_TURN = rf"(?:rotate|turn){_HAND} "
_SHIFTS = (
    rf"(?:{_MOVE})?{_LENGTH} (?:in|along) {_AXIS}",
    rf"(?:{_MOVE})?{_LENGTH} {_WAY}",
    rf"(?:{_MOVE})?{_WAY} {_LENGTH}",
    rf"(?P<way>raise|lower){_HAND} {_LENGTH}",
)
_TURNS = (
    rf"(?:{_TURN})?{_ANGLE} (?:about|around) {_AXIS}",
    rf"{_TURN}{_ANGLE} (?P<way>(?:counter|anti)?-?clockwise) (?:as )?(?:seen )?from above",
)
_SPINS = {"clockwise": (2, -1), "counterclockwise": (2, 1), "anticlockwise": (2, 1)}
_DIRECTIONS = _WAYS | _SPINS | {"raise": (2, 1), "lower": (2, -1)}
_ACTIONS = {
    r"re-?grasp(?: it)?|grasp(?: it)? again": Action.REGRASP,
    r"open the (?:gripper|fingers)": Action.OPEN_GRIPPER,
    r"close the (?:gripper|fingers)(?: fully)?": Action.CLOSE_GRIPPER,
    r"(?:finish|complete) the motion(?:: \d+ mm more)?": Action.FINISH_MOTION,
    r"(?:redo|repeat|retry) th(?:e|is) step": Action.REDO_STEP,
    r"put it back": Action.PUT_BACK,
}
_FRAME = r",? ?\(?\bin the (base|tool) frame\b\)?"


def parse_correction(
    text: str, protocol: Protocol | None, step_id: str, holding: str = ""
) -> Remedy | None:
    """Return a sentence's remedy, or None if it is unclear. Forward is x, left y and up z."""
    words = _plain(text).rstrip(".!")
    remedy = _naming(words, protocol, step_id) if protocol else None
    if protocol and (step := protocol.step(step_id)):
        # These actions take no target, so a sentence about any other thing is not one of them.
        for verb, name in (("re-?grasp", step.object), ("put", holding or step.object)):
            if item := protocol.labware.get(name):
                calls = {_plain(word) for word in (name, name.split("_")[-1], item.kind)}
                # The longest first, or `tube` would be found in `tube-1`.
                longest_first = sorted(calls - {"", *_WAYS}, key=len, reverse=True)
                thing = "|".join(map(re.escape, longest_first))
                words = re.sub(rf"\b({verb}) (?:the )?(?:{thing})(?!\w)", r"\1 it", words)
    remedy = remedy or _by_clauses(words)
    return remedy and replace(remedy, text=text)


def _plain(text: str) -> str:
    return " ".join(normalize("NFC", text).lower().replace("\u2212", "-").split())


def _naming(words: str, protocol: Protocol, step_id: str) -> Remedy | None:
    """The sentences that name a step or labware, which must exist."""
    step, steps = protocol.step(step_id), [step.id for step in protocol.steps]
    taking, own = Action.REDO_STEP, list(protocol.labware)
    if step and step.skill in TAKING:
        taking, own = Action.REGRASP, [step.object]
    for form, names, action in (
        (r"go back (?:and do|to)(?: step)? (.+?)(?: first)?", steps, Action.GO_TO_STEP),
        (r"(?:leave \S+ and )?pick (.+?)(?: instead)?", protocol.labware, Action.PICK_OBJECT),
        (r"leave \S+ and redo the step at (.+)", protocol.labware, Action.REDO_STEP),
        (r"open the gripper, and close it fully on (.+)", own, taking),
    ):
        if (found := re.fullmatch(form, words)) and (name := _spelt(found[1], names)):
            named = action in (Action.GO_TO_STEP, Action.PICK_OBJECT)
            return Remedy(action, target=name if named else "")
    return None


def _spelt(word: str, names: Iterable[str]) -> str:
    alike = [name for name in names if _plain(name) in (word, word.removeprefix("the "))]
    return alike[0] if len(alike) == 1 else ""


def _by_clauses(words: str) -> Remedy | None:
    """Shifts and turns, each axis at most once, and then at most one action."""
    frames = set(re.findall(_FRAME, words)) or {"base"}
    clauses = re.split(r"[,;]|\.\s|\b(?:and|then)\b", re.sub(_FRAME, "", words))
    shift_m, turn_rad, action = dict[int, float](), dict[int, float](), None
    for clause in filter(None, map(str.strip, clauses)):
        if action or len(frames) > 1:
            return None
        if found := _first(_SHIFTS, clause):
            along, size = shift_m, _METRES[found["unit"]]
        elif found := _first(_TURNS, clause):
            along, size = turn_rad, math.pi / 180
        elif action := next((a for f, a in _ACTIONS.items() if re.fullmatch(f, clause)), None):
            continue
        else:
            return None
        number = float(found["number"])
        if way := found.get("way"):
            # A tool has no left, and "-2 cm left" may mean either way.
            if "tool" in frames or number < 0:
                return None
            axis, sign = _DIRECTIONS[way.replace("-", "")]
        else:
            axis, sign = "xyz".index(found["axis"]), -1 if found["sign"] == "-" else 1
        if axis in along or (sign < 0 and number < 0):
            return None
        along[axis] = sign * number * size
    translation_m, rotation_rad = _vector(shift_m), _vector(turn_rad)
    moves = any((*translation_m, *rotation_rad))
    if action is None and moves:
        action = Action.ROTATE if any(rotation_rad) else Action.SHIFT
    elif action is None or (moves and action is not Action.REGRASP):
        return None
    return Remedy(action, translation_m, rotation_rad, frames.pop())


def _first(forms: Iterable[str], clause: str) -> dict[str, str] | None:
    return next((m.groupdict() for form in forms if (m := re.fullmatch(form, clause))), None)


def _vector(parts: dict[int, float]) -> Vector:
    x, y, z = (round(parts.get(axis, 0.0), 6) for axis in range(3))
    return x, y, z
