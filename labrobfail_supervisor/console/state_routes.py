"""The routes that tell how things stand now."""

import time
from contextlib import suppress
from typing import Any
from uuid import uuid4

from fastapi import APIRouter, HTTPException, Response
from fastapi.responses import JSONResponse
from starlette.concurrency import run_in_threadpool

from labrobfail_supervisor.console.cell_view import CameraPicture, CellView
from labrobfail_supervisor.console.dependencies import AllCells, ThisCell
from labrobfail_supervisor.core.errors import InputError, not_one_of

STALE_S = 2.0
_BOUNDARY = uuid4().hex
router = APIRouter(prefix="/api/cells")


def state_of(cell_view: CellView) -> dict[str, Any]:
    cell, now_s, health = cell_view.cell, time.monotonic(), cell_view.health()
    (condition, reason), protocol = cell.condition(now_s), cell.setup.protocol
    stop, permit = cell.stop(now_s), cell.fresh_permit(now_s)
    run_id, step_id = cell.where

    def camera(name: str) -> dict[str, Any]:
        age_s = now_s - cell_view.views.get(name, CameraPicture()).came_s
        part = health.get(f"camera {name}")
        trouble = part.values.get("trouble", "") if part else ""
        return {
            "name": name,
            "age_s": round(age_s, 2) if name in cell_view.views else None,
            "stale": age_s > STALE_S or bool(trouble),
            "trouble": trouble,
        }

    return {
        "name": cell_view.name,
        "title": cell_view.title,
        "state": condition,
        "reason": reason,
        "mode": cell.mode if cell.permit or cell.gate else None,
        "gate": gate.kind if (gate := cell.fresh_gate(now_s)) else None,
        "run_id": run_id,
        "step_id": step_id,
        "protocol": protocol.name if protocol else None,
        "steps": [
            {"id": step.id, "description": step.description, "irreversible": step.irreversible}
            for step in (protocol.steps if protocol else ())
        ],
        "stop": stop
        and {
            "id": stop.stop_id,
            "stage": stop.stage,
            "rule": stop.rule,
            "reason": stop.reason,
            "severity": stop.severity,
            "at_rest": stop.confirmed,
            "aborted": stop.resumption is not None,
        },
        "resumed": (release := cell.release)
        and {
            "stop_id": release.stop_id,
            "action": release.resumption,
            "run_id": release.run_id,
            "step_id": release.step_id,
        },
        "proposal": {"id": permit.proposal_id, "text": permit.proposal_text}
        if permit and permit.proposal_id
        else None,
        "cameras": list(map(camera, cell.setup.cameras)),
        "health": [
            {"part": part.name, "level": part.level.name.lower(), "message": part.message}
            for part in health.values()
        ],
        "alerts": cell_view.alerts,
        "simulator": cell_view.simulator and cell_view.simulator["now"],
    }


@router.get("", response_model=None)
async def cells(cell_views: AllCells) -> Response:
    """The state of every cell."""
    return JSONResponse([state_of(each) for _, each in sorted(cell_views.items())])


@router.get("/{cell}")
async def cell(cell_view: ThisCell) -> dict[str, Any]:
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
