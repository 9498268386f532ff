"""From each view's verdict to the detector's."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from pydantic import Field

from labrobfail_supervisor.core.errors import InputError, not_one_of
from labrobfail_supervisor.core.taxonomy import Severity
from labrobfail_supervisor.core.verdict import State, Verdict, unknown
from labrobfail_supervisor.core.views import same_camera, view_name
from labrobfail_supervisor.detectors.interface import Cadence, DetectorConfig, Observation
from labrobfail_supervisor.detectors.taught.album import moment_of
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
        self.card, self._examiners = load_model(config.model)
        self._view_of = {view: view for view in self._examiners}

    def look_through(self, cameras: Mapping[str, str]) -> None:
        """Each taught view needs its camera, unless the config picks one camera."""
        chosen, views = self._config.camera, list(self._examiners)
        if chosen and chosen not in cameras:
            raise InputError(f"detectors.taught.camera: {not_one_of('camera', chosen, cameras)}")
        offered = {chosen: cameras[chosen]} if chosen else cameras
        if len(offered) == len(views) == 1:
            self._view_of = dict.fromkeys(offered, views[0])
            return
        self._view_of = {
            camera: view for view in views if (camera := self._camera_for(view, offered))
        }
        if len(self._view_of) < (1 if chosen else len(views)):
            raise InputError(
                f"the model {self._config.model} was taught on {', '.join(views)}, but the cameras "
                f"are {', '.join(offered)}; name them alike, or pick one with taught.camera"
            )

    def judge(self, observation: Observation) -> Verdict:
        verdicts = [self._judge_view(camera, observation) for camera in self._view_of]
        gravest = max(verdicts, key=self._gravity)
        failed = gravest.state is State.FAILURE
        return replace(gravest, severity=self._severity(gravest) if failed else None)

    def _camera_for(self, view: str, cameras: Mapping[str, str]) -> str:
        taught_on = self.card.views[view].topic if self.card.views else ""
        by_name = [name for name in cameras if view_name(name) == view_name(view)]
        by_topic = [n for n, t in cameras.items() if t and taught_on and same_camera(t, taught_on)]
        choices = [view] if view in cameras else by_name or by_topic
        return choices[0] if len(choices) == 1 else ""

    def _judge_view(self, camera: str, observation: Observation) -> Verdict:
        if (frame := observation.frames.frames.get(camera)) is None:
            return unknown(f"it has no picture from the camera {camera}")
        examiner = self._examiners[self._view_of[camera]]
        verdict = examiner.examine(frame.pixels, moment_of(observation.event))
        if verdict.state is State.OK:
            return verdict
        where = f"{camera}: " if len(self._view_of) > 1 else ""
        return replace(verdict, view=camera, reason=where + verdict.reason)

    def _severity(self, failure: Verdict) -> Severity:
        return failure.severity or self._config.severity

    def _gravity(self, verdict: Verdict) -> tuple[float, bool, float]:
        """A view that cannot be judged outranks a failure that would let the arm go on."""
        rank = {State.OK: -1.0, State.UNKNOWN: Severity.RECOVERABLE.rank + 0.5}.get(verdict.state)
        grade = self._severity(verdict).rank if rank is None else rank
        return grade, verdict.failure_type is not None, verdict.score
