"""Recognises the simulated cell, which is the only one that the shipped VLM may be asked about."""

import numpy as np

from labrobfail_supervisor.cameras.frames import FrameSet
from labrobfail_supervisor.cameras.sim_mounts import CAMERAS, fixed_mounts
from labrobfail_supervisor.detectors.reflex.landmarks import PLINTH
from labrobfail_supervisor.detectors.vlm.close_ups import SURE, keypoint_network
from labrobfail_supervisor.protocol.steps import Protocol

ELSEWHERE = (
    f"the model knows only the simulated cell, with the cameras {', '.join(CAMERAS)} "
    "in their usual places"
)
NEAR = 0.07
"""A share of the picture, which is several times what a camera's mounting moves the plinth by."""


def shows_simulated_cell(frames: FrameSet, protocol: Protocol | None) -> bool:
    """Return whether the front view has the arm's plinth, where the protocol's cell would."""
    if "front" not in frames.frames or not frames.frames.keys() <= set(CAMERAS):
        return False
    seen = keypoint_network().find([frames.frames["front"].pixels])
    for mark, point_m in PLINTH:
        places = seen[(seen.mark == mark) & (seen.chance > SURE)].place
        if protocol:
            mount = fixed_mounts(protocol)["front"]
            *across_m, ahead_m = (point_m - mount.position_m) @ mount.axes
            usual = 0.5 + np.divide(across_m, 2 * ahead_m * np.tan(np.radians(mount.view_deg) / 2))
            places = places[np.linalg.norm(places - usual, axis=1) < NEAR]
        if not len(places):
            return False
    return True
