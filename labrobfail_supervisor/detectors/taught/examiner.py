"""One view's verdict on one picture."""

from dataclasses import dataclass, replace

from labrobfail_supervisor.core.frames import Pixels
from labrobfail_supervisor.core.verdict import State, Verdict
from labrobfail_supervisor.detectors.taught import viewpoint
from labrobfail_supervisor.detectors.taught.album import Album, Glance, Moment
from labrobfail_supervisor.detectors.taught.naming import (
    NO_PRECEDENTS,
    Name,
    Precedents,
    signature,
)
from labrobfail_supervisor.detectors.taught.pictures import Mask
from labrobfail_supervisor.detectors.taught.scrutiny import scrutinise


@dataclass(frozen=True)
class Examiner:
    """Whatever is not `ok` has a ratio over `threshold`, so that one number bounds every alarm."""

    album: Album
    threshold: float
    allowance: float = 1.0
    precedents: Precedents = NO_PRECEDENTS
    names: tuple[Name, ...] = ()

    def examine(self, pixels: Pixels, moment: Moment) -> Verdict:
        verdict, glance = self.look(pixels, moment)
        if verdict.state is not State.FAILURE:
            return verdict
        name = self.precedents.recall(signature(glance, self.threshold), moment[0], self.names)
        if name is None:
            return verdict
        return replace(
            verdict,
            failure_type=name.type,
            severity=name.severity,
            remedy=name.remedy,
            reason=f"{verdict.reason}, as in a run that failed. {name.correction}",
            extra={"advice": name.correction},
        )

    def look(
        self, pixels: Pixels, moment: Moment, allowed: Mask | None = None
    ) -> tuple[Verdict, Glance]:
        glance, view = self.album.glance(pixels, moment, self.threshold, allowed), self.album.view
        excess = glance.ratio / self.threshold
        if excess <= 1:
            return Verdict(State.OK, _score(excess)), glance
        if not view.rides and (complaint := viewpoint.complaint(glance, view)):
            return Verdict(State.UNKNOWN, _score(excess), reason=complaint), glance
        signs = scrutinise(glance, self.threshold, view, self.allowance)
        sign = max(signs, key=lambda sign: sign.excess)
        score = _score(min(excess, sign.excess))
        if sign.excess <= 1:
            return Verdict(State.OK, score), glance
        reason = f"part of the picture is unlike the good runs: {sign.words}"
        return Verdict(
            State.FAILURE, score, reason=reason, region=sign.region(glance.nudge)
        ), glance


def _score(excess: float) -> float:
    return excess / (1 + excess)
