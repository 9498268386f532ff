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
    """The camera stands `away_m` from `at_m`, and looks at it."""

    view_deg: float
    at_m: NDArray[np.float64]
    away_m: NDArray[np.float64]


# Straight behind the fingers it would see only them, so it sits above and looks down at them.
WRIST = Mount(80, np.array([0.0, 0.0, 0.135]), np.array([0.095, 0.0, -0.095]))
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
