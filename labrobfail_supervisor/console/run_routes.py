"""The routes that list, show, mark and start runs."""

import time
from functools import partial
from pathlib import Path
from typing import Annotated, Literal

from fastapi import APIRouter, HTTPException, Query, Request, Response
from fastapi.responses import FileResponse, JSONResponse
from starlette.concurrency import run_in_threadpool

from labrobfail_supervisor.console import exports
from labrobfail_supervisor.console.dependencies import (
    ACCEPTED,
    OperatorRequest,
    OptionalOperator,
    Text,
    ThisCell,
    ThisJournal,
    ThisRun,
)
from labrobfail_supervisor.console.history_routes import csv_response, read_frames
from labrobfail_supervisor.console.operator_routes import expiring, outcome
from labrobfail_supervisor.console.replies import Answer, RunReply, run_reply
from labrobfail_supervisor.journal import history, run_history
from labrobfail_supervisor.journal.incident import Note
from labrobfail_supervisor.journal.run import RunRecord
from labrobfail_supervisor.journal.run_history import RunSearch
from labrobfail_supervisor.journal.store import RECORDINGS, Journal

START_WITHIN_S = 15.0
router = APIRouter(prefix="/api/cells/{cell}")


class MarkRequest(OperatorRequest):
    """A `note` that is left out stays as it was."""

    mark: Literal["good", "not_good"] | None
    note: Text | None = None


@router.get("/runs")
def runs(journal: ThisJournal, search: Annotated[RunSearch, Query()]) -> list[RunReply]:
    """The runs, newest first. For the next page, give the last id as `before`."""
    return list(map(run_reply, run_history.find(journal, search)))


@router.get("/runs.csv")
def runs_csv(
    cell_view: ThisCell, journal: ThisJournal, search: Annotated[RunSearch, Query()]
) -> Response:
    """All that the filters match."""
    pages = history.all_pages(partial(run_history.find, journal), search)
    return csv_response(exports.runs_csv(cell_view.title, pages), "runs", cell_view)


@router.get("/runs/{number}")
def run(record: ThisRun) -> RunReply:
    """One run."""
    return run_reply(record)


@router.get("/runs/{number}/recording")
def recording(journal: ThisJournal, record: ThisRun) -> dict[str, list[float]]:
    """For each view, when each frame was taken, in seconds from the start."""
    started_at, frames = record.run.started_at, read_frames(_folder(journal, record))
    return {view: [round(at - started_at, 3) for at, _ in each] for view, each in frames.items()}


@router.get("/runs/{number}/recording.mcap")
def recording_file(cell_view: ThisCell, journal: ThisJournal, record: ThisRun) -> Response:
    """The recording, for Foxglove, `ros2 bag`, `labrobfail teach` or `review`."""
    if (file := next(_folder(journal, record).glob("*.mcap"), None)) is None:
        raise HTTPException(404, "its recording is no longer on disk")
    return FileResponse(file, filename=f"run-{cell_view.name}-{record.id}.mcap")


@router.get("/runs/{number}/frame.jpg")
def frame(journal: ThisJournal, record: ThisRun, view: str, offset_s: float = 0.0) -> Response:
    """The recording's frame that is nearest to that many seconds after the start."""
    if not (frames := read_frames(_folder(journal, record)).get(view)):
        raise HTTPException(404, f"the recording has no view '{view}'")
    at = record.run.started_at + offset_s
    return Response(min(frames, key=lambda each: abs(each[0] - at))[1], media_type="image/jpeg")


@router.post("/runs/{number}/mark")
def mark(journal: ThisJournal, record: ThisRun, request: Request, act: MarkRequest) -> Answer:
    """Say whether the run was good. The next model is taught on those that were."""
    good = None if act.mark is None else act.mark == "good"
    note = record.note if act.note is None else act.note
    with journal.change():
        run_history.mark(journal, record, good, note, act.by(request), time.time())
    return ACCEPTED


@router.post("/runs", response_model=Answer)
async def start(
    cell_view: ThisCell, journal: ThisJournal, request: Request, act: OptionalOperator
) -> JSONResponse:
    """Have the built-in executor run its protocol. This moves the arm."""
    by, at = act.by(request), time.time()
    answer = await cell_view.link.call("executor/start", expiring(), START_WITHIN_S)
    refusal = answer["reason"] if answer else "no executor answers"
    await run_in_threadpool(journal.note, Note(at, "start a run", "", by, refusal))
    if answer is None:
        raise HTTPException(503, refusal)
    return outcome(answer)


def _folder(journal: Journal, record: RunRecord) -> Path:
    if not record.recording:
        raise HTTPException(404, record.no_recording or "the run was not recorded")
    return journal.folder / RECORDINGS / record.recording
