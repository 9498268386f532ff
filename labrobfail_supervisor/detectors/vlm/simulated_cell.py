"""Recognises the simulated cell, which is the only one that the shipped VLM may be asked about."""

import numpy as np

from labrobfail_supervisor.cameras.frames import FrameSet
from labrobfail_supervisor.cameras.sim_mounts import CAMERAS
from labrobfail_supervisor.detectors.reflex.landmarks import PLINTH
from labrobfail_supervisor.detectors.vlm.close_ups import keypoint_network

ELSEWHERE = (
    f"the model knows only the simulated cell, with the cameras {', '.join(CAMERAS)}, "
    "and with the arm's plinth in the front view"
)
CERTAIN = 0.9


def shows_simulated_cell(frames: FrameSet) -> bool:
    """Return whether the cameras are that cell's, and the front one shows its arm's plinth."""
    if "front" not in frames.frames or not frames.frames.keys() <= set(CAMERAS):
        return False
    seen = keypoint_network().find([frames.frames["front"].pixels])
    return bool(np.isin(seen.mark[seen.chance > CERTAIN], [mark for mark, _ in PLINTH]).any())
