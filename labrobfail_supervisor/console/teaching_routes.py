"""The routes by which an operator records runs, teaches a model, and switches the cell to it."""

import time
from typing import Annotated, Literal

from fastapi import APIRouter, Depends, HTTPException, Request, Response
from fastapi.responses import JSONResponse
from pydantic import BaseModel, Field

from labrobfail_supervisor.console.dependencies import (
    ACCEPTED,
    Number,
    OperatorRequest,
    OptionalOperator,
    ThisCell,
    ThisJournal,
    require_running_journal,
)
from labrobfail_supervisor.console.history_routes import page_response
from labrobfail_supervisor.console.operator_routes import ANSWER_WITHIN_S, expiring, outcome
from labrobfail_supervisor.console.replies import Answer, Created
from labrobfail_supervisor.console.teacher import TRIAL_REPORT, Teacher
from labrobfail_supervisor.console.teaching_inputs import good_runs, ignored, set_ignored
from labrobfail_supervisor.core.conformal import runs_needed
from labrobfail_supervisor.core.errors import one_of
from labrobfail_supervisor.core.rounding import counted
from labrobfail_supervisor.detectors.taught.model import REPORT
from labrobfail_supervisor.detectors.taught.regions import Box
from labrobfail_supervisor.journal import models
from labrobfail_supervisor.journal.incident import Note
from labrobfail_supervisor.journal.models import TaughtModel
from labrobfail_supervisor.journal.run import RunSource
from labrobfail_supervisor.journal.run_recordings import WANTED
from labrobfail_supervisor.protocol.service_state import SWITCH_SERVICE, ServiceState

NO_SERVICE = "only a cell that `labrobfail run` has started can be switched from here"
router = APIRouter(prefix="/api/cells/{cell}")


class RecordingRequest(OperatorRequest):
    on: bool


class IgnoreRequest(OperatorRequest):
    """Each box is left, top, right and bottom, from 0 to 1. They replace the camera's old ones."""

    camera: str
    boxes: tuple[Box, ...] = Field(max_length=20)


class SwitchRequest(OperatorRequest):
    """`model` is a model's id, or `configured` for the one that the cell's config names."""

    model: int | Literal["configured"] | None = None
    mode: Literal["enforce", "shadow"] | None = None


class TeachingReply(BaseModel):
    """`announces_runs` says that each run is recorded apart. `good_runs` have a recording."""

    recording: bool
    announces_runs: bool
    good_runs: int
    runs_needed: int
    ignored: dict[str, list[tuple[float, ...]]]
    models: list[TaughtModel]
    service: ServiceState | None


def _teacher(request: Request) -> Teacher:
    teacher: Teacher = request.app.state.teacher
    return teacher


def _model(journal: ThisJournal, number: Number) -> TaughtModel:
    for model in (each for each in models.newest_first(journal) if each.id == number):
        return model
    raise HTTPException(404, f"there is no model {number}")


TheTeacher = Annotated[Teacher, Depends(_teacher)]
ThisModel = Annotated[TaughtModel, Depends(_model)]


@router.get("/teaching")
def teaching(cell_view: ThisCell, journal: ThisJournal, teacher: TheTeacher) -> TeachingReply:
    """What there is to teach on, the models so far, and which is in use."""
    return TeachingReply(
        recording=bool(journal.fact(WANTED)),
        announces_runs=cell_view.cell.announces_runs,
        good_runs=len(good_runs(journal)),
        runs_needed=runs_needed(teacher.config.false_alarm_rate),
        ignored=ignored(journal),
        models=teacher.models(journal),
        service=cell_view.service,
    )


@router.post("/teaching/recording")
def record(
    cell_view: ThisCell, journal: ThisJournal, request: Request, act: RecordingRequest
) -> Answer:
    """Record each announced run from now on, or else all that happens until it is turned off."""
    by = act.by(request)
    if act.on:
        require_running_journal(cell_view)
        if not cell_view.cell.setup.cameras:
            raise HTTPException(503, "the supervisor has not yet said which cameras the cell has")
    with journal.change():
        journal.set_fact(WANTED, by * act.on)
        journal.note(Note(time.time(), "recording", "on" if act.on else "off", by))
    return ACCEPTED


@router.post("/teaching/ignored")
def ignore(
    cell_view: ThisCell, journal: ThisJournal, request: Request, act: IgnoreRequest
) -> Answer:
    """Mark the places that the next model is to leave out, such as where people pass."""
    by = act.by(request)
    with journal.change():
        one_of("camera", act.camera, {*cell_view.cell.setup.cameras, *ignored(journal)})
        set_ignored(journal, act.camera, act.boxes)
        detail = f"{counted(len(act.boxes), 'place')} in the camera {act.camera}"
        journal.note(Note(time.time(), "ignore", detail, by))
    return ACCEPTED


@router.post("/models")
def teach(
    journal: ThisJournal, teacher: TheTeacher, request: Request, act: OptionalOperator
) -> Created:
    """Begin to teach a new model. `teaching` tells how it goes."""
    return {**ACCEPTED, "id": teacher.teach(journal, act.by(request))}


@router.post("/models/{number}/trial")
def trial(
    journal: ThisJournal,
    teacher: TheTeacher,
    model: ThisModel,
    request: Request,
    act: OptionalOperator,
) -> Answer:
    """Begin to try the model on the recorded runs."""
    teacher.try_out(journal, model, act.by(request))
    return ACCEPTED


@router.post("/models/{number}/cancel")
def cancel(
    journal: ThisJournal,
    teacher: TheTeacher,
    model: ThisModel,
    request: Request,
    act: OptionalOperator,
) -> Answer:
    """End the model's teaching or its trial."""
    teacher.cancel(journal, model, act.by(request))
    return ACCEPTED


@router.get("/models/{number}/report")
def report(journal: ThisJournal, model: ThisModel, trial: bool = False) -> Response:
    """The pictures of the model's own test, or of its last `trial`."""
    page = models.folder_of(journal.folder, model.id) / (TRIAL_REPORT if trial else REPORT)
    if not page.is_file():
        raise HTTPException(404, f"model {model.id} has no such report")
    return page_response(page.read_bytes())


@router.post("/switch", response_model=Answer)
async def switch(cell_view: ThisCell, request: Request, act: SwitchRequest) -> JSONResponse:
    """Begin to switch the idle cell to another model or mode. `teaching` tells how it goes."""
    if cell_view.service is None:
        raise HTTPException(409, NO_SERVICE)
    # The service refuses during an announced run. Only the journal knows of the others.
    run = cell_view.run if cell_view.journal_runs else None
    if run and run["outcome"] is None and run["source"] is not RunSource.ANNOUNCED:
        recorded = run["source"] is RunSource.OPERATOR
        raise HTTPException(409, "end the recording first" if recorded else "a run is under way")
    fields = {
        "operator_name": act.by(request),
        "model": "" if act.model is None else str(act.model),
        "mode": act.mode or "",
        **expiring(),
    }
    if (answer := await cell_view.link.call(SWITCH_SERVICE, fields, ANSWER_WITHIN_S)) is None:
        raise HTTPException(503, "`labrobfail run` does not answer")
    return outcome(answer)
