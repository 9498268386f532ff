"""Judges one picture of one view by its pixels."""

from dataclasses import dataclass

from labrobfail_supervisor.cameras.frames import Pixels
from labrobfail_supervisor.core.verdict import State, Verdict, score_of
from labrobfail_supervisor.detectors.taught import cues
from labrobfail_supervisor.detectors.taught.named_failures import (
    NO_EXEMPLARS,
    FailureExemplars,
    NamedFailure,
    named,
    signature,
)
from labrobfail_supervisor.detectors.taught.pixels import viewpoint
from labrobfail_supervisor.detectors.taught.pixels.pictures import Mask
from labrobfail_supervisor.detectors.taught.pixels.references import (
    CoarseScore,
    ReferencePictures,
    StepPhase,
)
from labrobfail_supervisor.detectors.taught.pixels.refinement import refine


@dataclass(frozen=True)
class PixelJudge:
    """Compares a picture with the references. Any ratio up to `threshold` is `ok`."""

    album: ReferencePictures
    threshold: float
    allowance: float = 1.0
    precedents: FailureExemplars = NO_EXEMPLARS
    names: tuple[NamedFailure, ...] = ()

    def examine(self, pixels: Pixels, moment: StepPhase, allowed: Mask | None = None) -> Verdict:
        verdict, glance = self.look(pixels, moment, allowed)
        if verdict.state is not State.FAILURE:
            return verdict
        seen = signature(glance, self.threshold)
        return named(verdict, self.precedents.recall(seen, moment[0], self.names))

    def look(
        self, pixels: Pixels, moment: StepPhase, allowed: Mask | None = None
    ) -> tuple[Verdict, CoarseScore]:
        glance, view = self.album.glance(pixels, moment, self.threshold, allowed), self.album.view
        excess = glance.ratio / self.threshold
        if excess <= 1:
            return Verdict(State.OK, score_of(excess)), glance
        if not view.rides and (complaint := viewpoint.complaint(glance, view)):
            return Verdict(State.UNKNOWN, score_of(excess), reason=complaint), glance
        signs = refine(glance, self.threshold, view, self.allowance)
        sign = max(signs, key=lambda sign: sign.excess)
        score = score_of(min(excess, sign.excess))
        if sign.excess <= 1:
            return Verdict(State.OK, score), glance
        reason = f"part of the picture is unlike the good runs: {sign.words}"
        extra = {"measure": cues.DISPLACEMENT.name} if signs.only_displaced else {}
        region = sign.region(glance.nudge)
        return Verdict(State.FAILURE, score, reason=reason, region=region, extra=extra), glance
