"""Naming a failure after a failed run that differed from the good ones in the same way."""

from dataclasses import dataclass, replace

import cv2
import numpy as np
from numpy.typing import NDArray

from labrobfail_supervisor.core.taxonomy import FailureType, Severity
from labrobfail_supervisor.core.verdict import Remedy, Verdict
from labrobfail_supervisor.detectors.taught.pixels import pictures
from labrobfail_supervisor.detectors.taught.pixels.pictures import Map
from labrobfail_supervisor.detectors.taught.pixels.references import CoarseScore
from labrobfail_supervisor.documents.schema import Section

LEAST_LIKENESS = 0.7
"""A name can make the response milder, so a failure with much else wrong as well gets none."""


SAME_PROGRESS, SAME_PLACE = 0.1, 0.15


class NamedFailure(Section):
    """A failure that the user has named. The last four say how it shows in a task's run."""

    type: FailureType
    severity: Severity
    correction: str
    remedy: Remedy | None = None
    step: str = ""
    measure: str = ""
    view: str = ""
    progress: float = 0.0
    region: tuple[float, ...] = ()


def named(failure: Verdict, name: NamedFailure | None) -> Verdict:
    """Return the failure with that name's type, severity and correction."""
    if name is None:
        return failure
    return replace(
        failure,
        failure_type=name.type,
        severity=name.severity,
        remedy=name.remedy,
        reason=f"{failure.reason}, as in a run that failed. {name.correction}",
        extra={**failure.extra, "advice": name.correction},
    )


def recall_alarm(
    failure: Verdict, step: str, names: tuple[NamedFailure, ...]
) -> NamedFailure | None:
    """Return the name of a failure that showed by the same measure, at that place and moment."""
    alike = (
        name
        for name in names
        if (name.measure, name.view) == (failure.extra["measure"], failure.view)
        if name.step in ("", step) and len(name.region) == len(failure.region)
        if abs(name.progress - float(failure.extra["progress"])) <= SAME_PROGRESS
        if np.abs(np.subtract(name.region, failure.region)).max(initial=0) <= SAME_PLACE
    )
    return next(alike, None)


def signature(coarse: CoarseScore, beyond: float) -> Map:
    suspect = pictures.stretched(coarse.ratios, pictures.size_of(coarse.contrast)) > beyond
    blurred = cv2.GaussianBlur(coarse.contrast * suspect[..., None], (0, 0), 2)[2::4, 2::4].ravel()
    return np.asarray(blurred / max(float(np.linalg.norm(blurred)), 1e-6), np.float32)


@dataclass(frozen=True, eq=False)
class FailureExemplars:
    """The named failures of one view: a signature in each row, and the index of its name."""

    signatures: Map
    numbers: NDArray[np.intp]

    def recall(self, seen: Map, step: str, names: tuple[NamedFailure, ...]) -> NamedFailure | None:
        """Return the most similar failure of this step, as a correction suits only its step."""
        found = [
            (float(known @ seen), number)
            for known, number in zip(self.signatures, self.numbers, strict=True)
            if names[number].step in ("", step)
        ]
        likeness, number = max(found, default=(0.0, 0))
        return names[number] if likeness >= LEAST_LIKENESS else None


NO_EXEMPLARS = FailureExemplars(np.zeros((0, 0), np.float32), np.zeros(0, np.intp))
