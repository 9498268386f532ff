"""The routes that read the journal."""

import time
from collections.abc import Iterator
from functools import lru_cache, partial
from pathlib import Path
from typing import Annotated, Any
from urllib.parse import quote

from fastapi import APIRouter, HTTPException, Query, Response
from fastapi.responses import FileResponse, HTMLResponse, StreamingResponse

from labrobfail_supervisor.console import exports
from labrobfail_supervisor.console.cell_view import CellView
from labrobfail_supervisor.console.dependencies import ThisCell, ThisJournal, ThisRecord
from labrobfail_supervisor.console.replies import (
    ActionReply,
    IncidentReply,
    IncidentWithTimeline,
    NotificationReply,
    incident_reply,
    note_reply,
)
from labrobfail_supervisor.core.errors import InputError
from labrobfail_supervisor.journal import history, outbox
from labrobfail_supervisor.journal.clips import read_clip
from labrobfail_supervisor.journal.history import LARGEST_ID, Search
from labrobfail_supervisor.journal.incident import ClipState, Record
from labrobfail_supervisor.journal.shadow import ShadowSummary, summarise
from labrobfail_supervisor.journal.store import CLIPS, Journal

Limit = Annotated[int, Query(ge=1, le=500)]
router = APIRouter(prefix="/api/cells/{cell}")
read_frames = lru_cache(maxsize=3)(read_clip)
_NO_CLIP = {
    ClipState.WANTED: "its clip is not cut yet",
    ClipState.DROPPED: "its clip was dropped to keep under the cap on disk use",
}


@router.get("/incidents")
def incidents(journal: ThisJournal, search: Annotated[Search, Query()]) -> list[IncidentReply]:
    """The history, latest onset first. For the next page, give the last id as `before`."""
    return list(map(incident_reply, history.find(journal, search)))


@router.get("/incidents.csv")
def incidents_csv(
    cell_view: ThisCell, journal: ThisJournal, search: Annotated[Search, Query()]
) -> Response:
    """All that the filters match."""
    pages = history.all_pages(partial(history.find, journal), search)
    return csv_response(exports.incidents_csv(cell_view.title, pages), "incidents", cell_view)


def csv_response(rows: Iterator[str], what: str, cell_view: CellView) -> Response:
    name = f"attachment; filename*=utf-8''{quote(f'{what}-{cell_view.title}.csv', safe='')}"
    return StreamingResponse(rows, 200, {"Content-Disposition": name}, "text/csv")


def page_response(page: str | bytes) -> Response:
    """Answer with a page that holds its own pictures and styles, and runs nothing."""
    policy = "default-src 'none'; img-src data:; style-src 'unsafe-inline'; frame-ancestors 'none'"
    return HTMLResponse(page, headers={"Content-Security-Policy": policy})


@router.get("/incidents/{number}")
def incident(journal: ThisJournal, record: ThisRecord) -> IncidentWithTimeline:
    """One incident, with its timeline."""
    notes = list(map(note_reply, history.timeline(journal, record.id)))
    return {**incident_reply(record), "timeline": notes}


@router.get("/incidents/{number}/report")
def report(cell_view: ThisCell, journal: ThisJournal, record: ThisRecord) -> Response:
    """A page to print or to keep, which needs no other file."""
    jpeg = history.picture(journal, record.id)
    return page_response(exports.as_report(cell_view.title, incident(journal, record), jpeg))


@router.get("/incidents/{number}/onset.jpg")
def onset(journal: ThisJournal, record: ThisRecord) -> Response:
    """The frame in which it began, with the place marked."""
    if (jpeg := history.picture(journal, record.id)) is None:
        raise HTTPException(404, f"incident {record.id} has no picture")
    return Response(jpeg, media_type="image/jpeg")


@router.get("/incidents/{number}/clip")
def clip(journal: ThisJournal, record: ThisRecord) -> dict[str, list[float]]:
    """For each view, when each frame was taken, in seconds from the onset."""
    onset_at = record.incident.onset_at
    frames = _frames(journal, record)
    return {view: [round(at - onset_at, 3) for at, _ in each] for view, each in frames.items()}


@router.get("/incidents/{number}/clip.mcap")
def clip_file(cell_view: ThisCell, journal: ThisJournal, record: ThisRecord) -> Response:
    """The clip, for Foxglove, `ros2 bag` or `labrobfail review`."""
    if (file := next(_folder(journal, record).glob("*.mcap"), None)) is None:
        raise HTTPException(404, "its clip is no longer on disk")
    return FileResponse(file, filename=f"incident-{cell_view.name}-{record.id}.mcap")


@router.get("/incidents/{number}/frame.jpg")
def frame(journal: ThisJournal, record: ThisRecord, view: str, offset_s: float = 0.0) -> Response:
    """The clip's frame that is nearest to that many seconds after the onset."""
    if not (frames := _frames(journal, record).get(view)):
        raise HTTPException(404, f"the clip has no view '{view}'")
    at = record.incident.onset_at + offset_s
    return Response(min(frames, key=lambda each: abs(each[0] - at))[1], media_type="image/jpeg")


@router.get("/actions", response_model=list[ActionReply])
def actions(
    journal: ThisJournal,
    before: Annotated[int, Query(ge=0, le=LARGEST_ID)] = LARGEST_ID,
    limit: Limit = 50,
) -> Any:
    """What operators did or were refused, newest first."""
    return history.actions(journal, before, limit)


@router.get("/shadow")
def shadow(
    journal: ThisJournal, days: Annotated[float, Query(gt=0, le=36_500)] = 36_500
) -> ShadowSummary:
    """How often shadow mode would have interfered."""
    return summarise(journal, time.time() - days * 86_400)


@router.get("/notifications", response_model=list[NotificationReply])
def notifications(journal: ThisJournal, limit: Limit = 50) -> Any:
    """What has been sent or is waiting, newest first."""
    return outbox.latest(journal, limit)


def _folder(journal: Journal, record: Record) -> Path:
    if not record.clip:
        raise HTTPException(404, _NO_CLIP.get(record.clip_state, "there were no pictures to keep"))
    return journal.folder / CLIPS / record.clip


def _frames(journal: Journal, record: Record) -> dict[str, list[tuple[float, bytes]]]:
    try:
        return read_frames(_folder(journal, record))
    except (InputError, OSError) as error:
        # The early clip may have been replaced by the whole one since the record was read.
        if (newer := history.record(journal, record.id)) and newer.clip != record.clip:
            return _frames(journal, newer)
        raise HTTPException(404, f"its clip cannot be read: {error}") from error
