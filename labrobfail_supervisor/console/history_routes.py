"""The routes that read the journal."""

import time
from dataclasses import asdict
from functools import lru_cache
from pathlib import Path
from typing import Annotated, Any

from fastapi import APIRouter, HTTPException, Query, Response
from fastapi.responses import FileResponse, HTMLResponse, StreamingResponse

from labrobfail_supervisor.console import exports
from labrobfail_supervisor.console.dependencies import ThisCell, ThisJournal, ThisRecord
from labrobfail_supervisor.core.errors import InputError
from labrobfail_supervisor.journal import descriptions, history, outbox
from labrobfail_supervisor.journal.clips import read_clip
from labrobfail_supervisor.journal.history import LARGEST_ID, Search
from labrobfail_supervisor.journal.incident import ClipState, Record
from labrobfail_supervisor.journal.shadow import summarise
from labrobfail_supervisor.journal.store import CLIPS, Journal

Limit = Annotated[int, Query(ge=1, le=500)]
router = APIRouter(prefix="/api/cells/{cell}")
_read_clip = lru_cache(maxsize=3)(read_clip)
_NO_CLIP = {
    ClipState.WANTED: "its clip is not cut yet",
    ClipState.DROPPED: "its clip was dropped to keep under the cap on disk use",
}


@router.get("/incidents")
def incidents(journal: ThisJournal, search: Annotated[Search, Query()]) -> list[dict[str, Any]]:
    """The history, newest first. For the next page, give the last id as `before`."""
    return list(map(descriptions.as_json, history.find(journal, search)))


@router.get("/incidents.csv")
def incidents_csv(
    cell_view: ThisCell, journal: ThisJournal, search: Annotated[Search, Query()]
) -> Response:
    """All that the filters match."""
    rows = exports.as_csv(cell_view.name, history.find_all(journal, search))
    name = f'attachment; filename="incidents-{cell_view.name}.csv"'
    return StreamingResponse(rows, 200, {"Content-Disposition": name}, "text/csv")


@router.get("/incidents/{number}")
def incident(journal: ThisJournal, record: ThisRecord) -> dict[str, Any]:
    """One incident, with its timeline."""
    keys = ("at", "what", "detail", "by", "refusal")
    notes = [{key: getattr(n, key) for key in keys} for n in history.timeline(journal, record.id)]
    return {**descriptions.as_json(record), "timeline": notes}


@router.get("/incidents/{number}/report")
def report(cell_view: ThisCell, journal: ThisJournal, record: ThisRecord) -> Response:
    """A page to print or to keep, which needs no other file."""
    page = exports.as_report(
        cell_view.title, incident(journal, record), history.picture(journal, record.id)
    )
    policy = "default-src 'none'; img-src data:; style-src 'unsafe-inline'; frame-ancestors 'none'"
    return HTMLResponse(page, headers={"Content-Security-Policy": policy})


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


@router.get("/actions")
def actions(
    journal: ThisJournal,
    before: Annotated[int, Query(ge=0, le=LARGEST_ID)] = LARGEST_ID,
    limit: Limit = 50,
) -> list[dict[str, Any]]:
    """What operators did or were refused, newest first."""
    return history.actions(journal, before, limit)


@router.get("/shadow")
def shadow(
    journal: ThisJournal, days: Annotated[float, Query(gt=0, le=36_500)] = 36_500
) -> dict[str, Any]:
    """How often shadow mode would have interfered."""
    summary = summarise(journal, time.time() - days * 86_400)
    return {**asdict(summary), "text": summary.text}


@router.get("/notifications")
def notifications(journal: ThisJournal, limit: Limit = 50) -> list[dict[str, Any]]:
    """What has been sent or is waiting, newest first."""
    return outbox.latest(journal, limit)


def _folder(journal: Journal, record: Record) -> Path:
    if not record.clip:
        raise HTTPException(404, _NO_CLIP.get(record.clip_state, "there were no pictures to keep"))
    return journal.folder / CLIPS / record.clip


def _frames(journal: Journal, record: Record) -> dict[str, list[tuple[float, bytes]]]:
    try:
        return _read_clip(_folder(journal, record))
    except (InputError, OSError) as error:
        # The early clip may have been replaced by the whole one since the record was read.
        if (newer := history.record(journal, record.id)) and newer.clip != record.clip:
            return _frames(journal, newer)
        raise HTTPException(404, f"its clip cannot be read: {error}") from error
