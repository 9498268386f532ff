"""Naming a failure after a failed run that differed from the good ones in the same way."""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from labrobfail_supervisor.core.schema import Section
from labrobfail_supervisor.core.taxonomy import FailureType, Severity
from labrobfail_supervisor.core.verdict import Remedy
from labrobfail_supervisor.detectors.taught import pictures
from labrobfail_supervisor.detectors.taught.album import Glance
from labrobfail_supervisor.detectors.taught.pictures import Map

LEAST_LIKENESS = 0.7
"""A name can make the response milder, so a failure with much else wrong as well gets none."""


class Name(Section):
    type: FailureType
    severity: Severity
    correction: str
    remedy: Remedy | None = None
    step: str = ""


def signature(glance: Glance, beyond: float) -> Map:
    suspect = pictures.stretched(glance.ratios, pictures.size_of(glance.contrast)) > beyond
    blurred = cv2.GaussianBlur(glance.contrast * suspect[..., None], (0, 0), 2)[2::4, 2::4].ravel()
    return np.asarray(blurred / max(float(np.linalg.norm(blurred)), 1e-6), np.float32)


@dataclass(frozen=True, eq=False)
class Precedents:
    """One view's: a signature in each row, and the number of its name."""

    signatures: Map
    numbers: NDArray[np.intp]

    def recall(self, seen: Map, step: str, names: tuple[Name, ...]) -> Name | None:
        """A correction belongs to its step, so a precedent from another does not count."""
        found = [
            (float(known @ seen), number)
            for known, number in zip(self.signatures, self.numbers, strict=True)
            if names[number].step in ("", step)
        ]
        likeness, number = max(found, default=(0.0, 0))
        return names[number] if likeness >= LEAST_LIKENESS else None


NO_PRECEDENTS = Precedents(np.zeros((0, 0), np.float32), np.zeros(0, np.intp))
