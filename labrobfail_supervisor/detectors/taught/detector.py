"""The `taught` detector: gives a model the cameras that it was taught on."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from pydantic import Field

from labrobfail_supervisor.cameras.frames import Pixels
from labrobfail_supervisor.cameras.names import same_camera, view_name
from labrobfail_supervisor.core.errors import InputError, not_one_of
from labrobfail_supervisor.core.taxonomy import Severity
from labrobfail_supervisor.core.verdict import State, Verdict, unknown
from labrobfail_supervisor.detectors.interface import Cadence, DetectorConfig, Observation
from labrobfail_supervisor.detectors.taught import cues
from labrobfail_supervisor.detectors.taught.geometry.watch import OF_LABWARE
from labrobfail_supervisor.detectors.taught.model import Model, TaskModel, load_model
from labrobfail_supervisor.detectors.taught.stills_judge import StillsJudge
from labrobfail_supervisor.detectors.taught.task_judge import TaskJudge


class TaughtConfig(DetectorConfig):
    confirmations: int = Field(default=2, ge=1, le=30)
    hold_s: float = Field(default=15.0, ge=0)
    model: Path
    camera: str = ""
    severity: Severity = Severity.CRITICAL

    def build(self) -> "Taught":
        return Taught(self, load_model(self.model))


class Taught:
    cadence: Cadence = "frames"

    def __init__(self, config: TaughtConfig, model: Model) -> None:
        self._config, self._model, self.card = config, model, model.card
        self._camera_of = {view: view for view in self.card.views}
        self._judged = list(self.card.views)
        self._judge = self._new_judge()

    @property
    def blindness(self) -> str:
        return self.card.blindness

    def bind_cameras(self, cameras: Mapping[str, str]) -> None:
        """Find each taught view's camera. If one is chosen, a model of stills needs only that."""
        chosen, views = self._config.camera, list(self.card.views)
        if chosen and chosen not in cameras:
            raise InputError(f"detectors.taught.camera: {not_one_of('camera', chosen, cameras)}")
        alone = bool(chosen) and (len(views) == 1 or not self.card.ordered)
        offered = {chosen: cameras[chosen]} if alone else cameras
        if len(offered) == len(views) == 1:
            found = dict.fromkeys(views, next(iter(offered)))
        else:
            found = {view: name for view in views if (name := self._camera_for(view, offered))}
        judged = [view for view, camera in found.items() if chosen in ("", camera)]
        if not judged or (len(found) < len(views) and not alone):
            ordered = self.card.ordered
            other = "teach on these with --camera" if ordered else "pick one with taught.camera"
            raise InputError(
                f"the model {self._config.model} was taught on {', '.join(views)}, but the cameras "
                f"are {', '.join(offered)}; name them alike, or {other}"
            )
        self._camera_of, self._judged = found, judged
        self._judge = self._new_judge()

    def begin_recording(self, complete: bool) -> None:
        self._judge = self._new_judge()
        if isinstance(self._judge, TaskJudge):
            self._judge.begin_recording(complete)

    def judge(self, observation: Observation) -> Verdict:
        frames = observation.frames.frames
        for camera in self._camera_of.values():
            if camera not in frames:
                return unknown(f"it has no picture from the camera {camera}")
        views = {view: frames[camera].pixels for view, camera in self._camera_of.items()}
        return self._with_camera_and_severity(self._judge.judge(views, observation))

    def end_recording(self) -> Verdict | None:
        verdict = self._judge.end_recording() if isinstance(self._judge, TaskJudge) else None
        return verdict and self._with_camera_and_severity(verdict)

    def is_about_the_task(self, verdict: Verdict) -> bool:
        name = verdict.extra.get("measure", "")
        return name == OF_LABWARE or cues.MEASURES.get(name) not in (None, *cues.FOREIGN)

    def good_picture(self, camera: str, seen: Pixels, verdict: Verdict) -> Pixels | None:
        view = next((view for view, each in self._camera_of.items() if each == camera), None)
        if view is None:
            return None
        if isinstance(self._judge, TaskJudge):
            return self._judge.good_picture(view, verdict)
        return self._judge.good_picture(view, seen, verdict.step_id)

    def _new_judge(self) -> TaskJudge | StillsJudge:
        if isinstance(self._model, TaskModel):
            return TaskJudge(self._model, self._judged)
        return StillsJudge(self._model, self._config.severity)

    def _camera_for(self, view: str, cameras: Mapping[str, str]) -> str:
        taught_on = self.card.views[view].topic
        by_name = [name for name in cameras if view_name(name) == view_name(view)]
        by_topic = [n for n, t in cameras.items() if t and taught_on and same_camera(t, taught_on)]
        choices = [view] if view in cameras else by_name or by_topic
        return choices[0] if len(choices) == 1 else ""

    def _with_camera_and_severity(self, verdict: Verdict) -> Verdict:
        """Name the camera in place of the view, and grade a failure that has no grade."""
        if verdict.state is State.FAILURE:
            verdict = replace(verdict, severity=verdict.severity or self._config.severity)
        if not verdict.view:
            return verdict
        camera = self._camera_of[verdict.view]
        where = f"{camera}: " if len(self._camera_of) > 1 else ""
        return replace(verdict, view=camera, reason=where + verdict.reason)
