"""From a picture's distance to the good ones, to a verdict."""

from pathlib import Path

from pydantic import Field

from labrobfail_supervisor.core.errors import not_one_of
from labrobfail_supervisor.core.taxonomy import Severity
from labrobfail_supervisor.core.verdict import State, Verdict, unknown
from labrobfail_supervisor.detectors.interface import Cadence, DetectorConfig, Observation
from labrobfail_supervisor.detectors.taught.comparison import thumbnail
from labrobfail_supervisor.detectors.taught.model import load_model


class TaughtConfig(DetectorConfig):
    confirmations: int = Field(default=2, ge=1, le=30)
    model: Path
    camera: str = ""
    severity: Severity = Severity.CRITICAL

    def build(self) -> "Taught":
        return Taught(self)


class Taught:
    cadence: Cadence = "frames"

    def __init__(self, config: TaughtConfig) -> None:
        self._config = config
        self._card, self._album = load_model(config.model)

    def judge(self, observation: Observation) -> Verdict:
        frames = observation.frames.frames
        view = self._config.camera or next(iter(frames), "")
        if view not in frames:
            return unknown(not_one_of("camera", view, frames))
        difference = self._album.compare(thumbnail(frames[view].pixels))
        ratio = difference.distance / self._card.threshold
        score = ratio / (1 + ratio)
        if not difference.same_scene:
            reason = "the picture is of no scene that it was taught; has the camera moved?"
            return Verdict(State.UNKNOWN, max(score, 0.5), reason=reason)
        if ratio <= 1:
            return Verdict(State.OK, score)
        return Verdict(
            State.FAILURE,
            score,
            severity=self._config.severity,
            reason=f"part of the picture is unlike the good runs, at {ratio:.1f} times the limit",
            view=view,
            region=difference.region,
        )
