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

    references: ReferencePictures
    threshold: float
    allowance: float = 1.0
    exemplars: FailureExemplars = NO_EXEMPLARS
    names: tuple[NamedFailure, ...] = ()

    def judge(self, pixels: Pixels, step_phase: StepPhase, allowed: Mask | None = None) -> Verdict:
        verdict, coarse = self.detect(pixels, step_phase, allowed)
        if verdict.state is not State.FAILURE:
            return verdict
        seen = signature(coarse, self.threshold)
        return named(verdict, self.exemplars.recall(seen, step_phase[0], self.names))

    def detect(
        self, pixels: Pixels, step_phase: StepPhase, allowed: Mask | None = None
    ) -> tuple[Verdict, CoarseScore]:
        view = self.references.view
        coarse = self.references.coarse_score(pixels, step_phase, self.threshold, allowed)
        excess = coarse.ratio / self.threshold
        if excess <= 1:
            return Verdict(State.OK, score_of(excess)), coarse
        if not view.rides and (mismatch := viewpoint.mismatch(coarse, view)):
            return Verdict(State.UNKNOWN, score_of(excess), reason=mismatch), coarse
        signs = refine(coarse, self.threshold, view, self.allowance)
        sign = max(signs, key=lambda sign: sign.excess)
        score = score_of(min(excess, sign.excess))
        if sign.excess <= 1:
            return Verdict(State.OK, score), coarse
        reason = f"part of the picture is unlike the good runs: {sign.words}"
        extra = {"measure": cues.DISPLACEMENT.name} if signs.only_displaced else {}
        region = sign.region(coarse.nudge)
        return Verdict(State.FAILURE, score, reason=reason, region=region, extra=extra), coarse
