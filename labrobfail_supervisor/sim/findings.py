"""A deviation that the simulator's state shows, and the words of its correction."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from labrobfail_supervisor.core.taxonomy import FailureType
from labrobfail_supervisor.core.verdict import ZERO, Action, Remedy, Vector


@dataclass(frozen=True)
class Finding:
    """`remedy` is what would put it right if it were applied now, where anything would.
    `advice` is what to tell the arm where nothing in the action dictionary would.

    `due_step_id` is the step that should have begun, if another did. `since_s` is how long it
    had lasted before it was sure.
    """

    failure_type: FailureType
    reason: str
    remedy: Remedy | None = None
    due_step_id: str = ""
    since_s: float = 0.0
    advice: str = "Stop, and call a person."


def move_by(translation_m: ArrayLike, rotation_rad: ArrayLike = ZERO) -> Remedy:
    """A shift or a rotation in the base frame."""
    shift, turn = _rounded(translation_m), _rounded(rotation_rad)
    millimetres = _parts(np.multiply(shift, 1000), "{:+.0f} mm in {}")
    if not any(turn):
        return Remedy(Action.SHIFT, shift, text=f"Shift the hand {millimetres}.")
    text = f"Rotate the hand {_parts(np.degrees(turn), '{:+.0f} degrees about {}')}"
    text += f", and shift it {millimetres}." if millimetres else "."
    return Remedy(Action.ROTATE, shift, turn, text=text)


def _rounded(vector: ArrayLike) -> Vector:
    x, y, z = (np.asarray(vector).round(4) + 0.0).tolist()
    return x, y, z


def _parts(values: ArrayLike, form: str) -> str:
    named = zip(np.asarray(values).tolist(), "xyz", strict=True)
    return " and ".join(form.format(value, axis) for value, axis in named if abs(value) >= 1.5)
