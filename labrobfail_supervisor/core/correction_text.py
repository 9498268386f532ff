"""Corrections and requests, in the words that people are shown."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from labrobfail_supervisor.core.verdict import ZERO, Action, Remedy, Vector

CALL_A_PERSON = "Stop, and call a person."
READING_PROTOCOL = "reading the announced protocol"
LONGEST_SENTENCE = 160


def move_by(translation_m: ArrayLike, rotation_rad: ArrayLike = ZERO) -> Remedy:
    """Return the correction for a shift or a rotation in the base frame."""
    shift, turn = _rounded(translation_m), _rounded(rotation_rad)
    millimetres = _parts(np.multiply(shift, 1000), "{:+.0f} mm in {}")
    if not any(turn):
        return Remedy(Action.SHIFT, shift, text=f"Shift the hand {millimetres}.")
    text = f"Rotate the hand {_parts(np.degrees(turn), '{:+.0f} degrees about {}')}"
    text += f", and shift it {millimetres}." if millimetres else "."
    return Remedy(Action.ROTATE, shift, turn, text=text)


def take_instead(name: str, other: str, taking: bool) -> Remedy:
    if taking:
        return Remedy(Action.PICK_OBJECT, target=name, text=f"Leave {other} and pick {name}.")
    return Remedy(Action.REDO_STEP, text=f"Leave {other} and redo the step at {name}.")


def go_back_to(step_id: str) -> Remedy:
    return Remedy(Action.GO_TO_STEP, target=step_id, text=f"Go back and do {step_id} first.")


def close_on(name: str, taking: bool) -> Remedy:
    text = f"Open the gripper, and close it fully on {name}."
    return Remedy(Action.REGRASP if taking else Action.REDO_STEP, text=text)


def finish_motion(short_m: float) -> Remedy:
    return Remedy(Action.FINISH_MOTION, text=f"Finish the motion: {short_m * 1000:.0f} mm more.")


def request_detail(fields: Mapping[str, Any]) -> str:
    """Describe what a call of an operator's service asks for."""
    words = [fields.get("action"), fields.get("mode"), "gentle" if fields.get("gentle") else ""]
    if "approved" in fields:
        words.append("approved" if fields["approved"] else "rejected")
    if override_s := fields.get("override_s"):
        words.append(f"override for {override_s:g} s")
    return ": ".join(filter(None, [*words, fields.get("reason")]))


def _rounded(vector: ArrayLike) -> Vector:
    x, y, z = (np.asarray(vector).round(4) + 0.0).tolist()
    return x, y, z


def _parts(values: ArrayLike, form: str) -> str:
    named = zip(np.asarray(values).tolist(), "xyz", strict=True)
    return " and ".join(form.format(value, axis) for value, axis in named if abs(value) >= 1.5)
