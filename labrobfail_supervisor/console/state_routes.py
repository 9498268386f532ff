"""The routes that tell how things stand now."""

import time
from contextlib import suppress
from uuid import uuid4

from fastapi import APIRouter, HTTPException, Request, Response
from fastapi.responses import JSONResponse
from starlette.concurrency import run_in_threadpool

from labrobfail_supervisor.console.cell_reply import CellReply, state_of
from labrobfail_supervisor.console.cell_view import CameraPicture
from labrobfail_supervisor.console.dependencies import AllCells, ThisCell
from labrobfail_supervisor.core.errors import InputError, not_one_of

_BOUNDARY = uuid4().hex
router = APIRouter(prefix="/api/cells")


@router.get("", response_model=list[CellReply])
async def cells(cell_views: AllCells, request: Request) -> Response:
    """The state of every cell."""
    states = {name: state_of(each) for name, each in cell_views.items()}
    states |= {name: each.state() for name, each in request.app.state.remote_cells.items()}
    return JSONResponse([states[name] for name in sorted(states)])


@router.get("/{cell}")
async def cell(cell_view: ThisCell) -> CellReply:
    """The state of one."""
    return state_of(cell_view)


@router.get("/{cell}/views")
async def views(cell_view: ThisCell) -> Response:
    """Every camera's newest JPEG, as form data: named by its number, with its age as file name."""
    parts = []
    for number, name in enumerate(cell_view.cell.setup.cameras):
        with suppress(InputError, KeyError):
            jpeg, age_s = await _newest(cell_view.views[name])
            disposition = f'form-data; name="{number}"; filename="{age_s:.2f}"'
            head = f"--{_BOUNDARY}\r\nContent-Disposition: {disposition}\r\n"
            parts += [head.encode(), b"Content-Type: image/jpeg\r\n\r\n", jpeg, b"\r\n"]
    body = b"".join([*parts, f"--{_BOUNDARY}--\r\n".encode()])
    return Response(body, media_type=f"multipart/form-data; boundary={_BOUNDARY}")


@router.get("/{cell}/views/{camera:path}")
async def view(cell_view: ThisCell, camera: str) -> Response:
    """The newest picture, as a JPEG. The header `X-Age` gives its age in seconds."""
    if camera not in cell_view.cell.setup.cameras:
        raise HTTPException(404, not_one_of("camera", camera, cell_view.cell.setup.cameras))
    if (feed := cell_view.views.get(camera)) is None:
        raise HTTPException(503, f"the camera {camera} has sent no picture")
    try:
        jpeg, age_s = await _newest(feed)
    except InputError as error:
        raise HTTPException(503, f"camera {camera}: {error}") from error
    return Response(jpeg, 200, {"X-Age": f"{age_s:.2f}"}, "image/jpeg")


async def _newest(feed: CameraPicture) -> tuple[bytes, float]:
    jpeg, came_s = feed.ready() or await run_in_threadpool(feed.jpeg)
    return jpeg, time.monotonic() - came_s
