"""The nominal poses of the simulated cell's cameras. The actual poses are always a little off."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from labrobfail_supervisor.protocol.labware import FURNITURE, LabwareKind
from labrobfail_supervisor.protocol.steps import Protocol

CAMERAS = ("front", "side", "wrist")
FRAMED_M = 0.23
"""How far to each side of the bench's middle the fixed cameras see, before they step back."""


@dataclass(frozen=True)
class Mount:
    """The camera stands `away_m` from `at_m`, and looks at it. Unrolled, it has `up` at the top."""

    view_deg: float
    at_m: NDArray[np.float64]
    away_m: NDArray[np.float64]
    up: tuple[float, float, float] = (0.0, 0.0, 1.0)
    roll_rad: float = 0.0

    @property
    def position_m(self) -> NDArray[np.float64]:
        return self.at_m + self.away_m

    @property
    def axes(self) -> NDArray[np.float64]:
        """Columns: right and down in the picture, and ahead."""
        ahead = -self.away_m / np.linalg.norm(self.away_m)
        right = np.cross(ahead, self.up)
        # One that looks straight along `up` has no side of its own.
        right = right / np.linalg.norm(right) if right.any() else np.array([0.0, 1.0, 0.0])
        right = np.cos(self.roll_rad) * right + np.sin(self.roll_rad) * np.cross(ahead, right)
        return np.column_stack([right, np.cross(ahead, right), ahead])

    def shows(self, points_m: NDArray[np.float64]) -> NDArray[np.bool_]:
        """Return whether each point is well inside the picture."""
        seen_m = (points_m - self.position_m) @ self.axes
        half_view_m = 0.94 * np.tan(np.radians(self.view_deg) / 2) * seen_m[:, 2]
        return np.asarray(np.abs(seen_m[:, :2]).max(axis=1) < half_view_m)


# Straight behind the fingers it would see only them, so it sits above and looks down at them.
WRIST = Mount(80, np.array([0.0, 0.0, 0.135]), np.array([0.095, 0.0, -0.095]), (1.0, 0.0, 0.0))
"""In the frame of the arm's flange."""


def fixed_mounts(protocol: Protocol) -> dict[str, Mount]:
    items = protocol.labware.values()
    reach_m = max(
        (
            abs(item.position_m[1])
            + (item.kind not in (LabwareKind.VESSEL, LabwareKind.PAD)) * item.diameter_m / 2
            for item in items
            if item.position_m
        ),
        default=0.0,
    )
    mounts = {
        "front": (42, [1.06, 0.04, 0.44], np.array([0.5, 0, 0.1])),
        "side": (36, [0.54, 0.68, 0.46], np.array([0.5, 0, 0.09])),
    }
    if any(item.kind in FURNITURE for item in items):
        # From its usual place it would see only the furniture's back.
        mounts["side"] = (36, [0.95, 0.42, 0.62], np.array([0.5, 0.0, 0.08]))
    return {
        name: Mount(view_deg, at_m, (position_m - at_m) * max(reach_m / FRAMED_M, 1.0))
        for name, (view_deg, position_m, at_m) in mounts.items()
    }
