"""How well an exported network finds the landmarks of pictures that it has not learnt from."""

import numpy as np

from labrobfail_supervisor.cameras.sim_mounts import CAMERAS
from labrobfail_supervisor.detectors.reflex.keypoints import SIZE
from labrobfail_supervisor.detectors.reflex.landmarks import LandmarkKind
from labrobfail_supervisor.detectors.reflex.model import KeypointNetwork
from labrobfail_supervisor.training.batches import read_jpeg
from labrobfail_supervisor.training.examples import Examples

FOUND_PX = 4.0


def validate(finder: KeypointNetwork, examples: Examples) -> dict[str, float]:
    """Measure how well landmarks are found, hidden ones too, in the pixels of the input."""
    errors_px: dict[LandmarkKind, list[float]] = {mark: [] for mark in LandmarkKind}
    strays = 0
    for first in range(0, len(examples.jpegs), len(CAMERAS)):
        seen = finder.find(dict(zip(CAMERAS, map(read_jpeg, examples.jpegs[first:]), strict=False)))
        for view, truth in enumerate(examples.marks[first : first + len(CAMERAS)]):
            sure = (seen.view == view) & (seen.chance > 0.5)
            gaps_px = np.linalg.norm(truth[:, None, 1:] - seen.place[sure], axis=2) * SIZE
            gaps_px[truth[:, :1] != seen.mark[sure]] = np.inf
            strays += int((gaps_px.min(axis=0, initial=np.inf) > FOUND_PX).sum())
            for mark, gap_px in zip(truth[:, 0], gaps_px.min(axis=1, initial=np.inf), strict=True):
                errors_px[LandmarkKind(int(mark))].append(gap_px)
    figures = {"examples": len(examples.jpegs), "strays_a_picture": strays / len(examples.jpegs)}
    for mark, errors in errors_px.items():
        found = [error for error in errors if error <= FOUND_PX]
        if errors:
            figures[f"{mark.name.lower()}_found"] = len(found) / len(errors)
        if found:
            figures[f"{mark.name.lower()}_median_px"] = float(np.median(found))
    return {key: round(value, 3) for key, value in figures.items()}
