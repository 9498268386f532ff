"""The routes put together, with the page, the sign-in, and one form for every refusal."""

import sqlite3
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from fastapi import APIRouter, FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import FileResponse, JSONResponse
from fastapi.staticfiles import StaticFiles
from starlette.exceptions import HTTPException
from starlette.types import ASGIApp

from labrobfail_supervisor import __version__
from labrobfail_supervisor.console import (
    history_routes,
    label_routes,
    metrics,
    operator_routes,
    run_routes,
    scheduler_routes,
    simulator_routes,
    state_routes,
    teaching_routes,
)
from labrobfail_supervisor.console.auth import People
from labrobfail_supervisor.console.cell_view import CellView
from labrobfail_supervisor.console.config import ConsoleConfig
from labrobfail_supervisor.console.dependencies import ACCEPTED, Text
from labrobfail_supervisor.console.remote_cells import Forwarder, RemoteCell
from labrobfail_supervisor.console.replies import Answer
from labrobfail_supervisor.console.security import SESSION, SecurityMiddleware, cookie_name
from labrobfail_supervisor.console.teacher import Teacher
from labrobfail_supervisor.core.errors import InputError
from labrobfail_supervisor.documents.schema import Section, describe_error
from labrobfail_supervisor.journal.descriptions import FAILURES, SEVERITIES

STATIC = Path(__file__).with_name("static")
SIGNED_IN_S = 90 * 86_400
router = APIRouter()


class SignIn(Section):
    token: Text


@router.get("/", include_in_schema=False)
async def page() -> Response:
    return FileResponse(STATIC / "index.html")


@router.get(SESSION)
async def session(request: Request) -> dict[str, Any]:
    """Who is asking, and the words for the failure types and severities."""
    person = request.scope["person"]
    return {
        "tokens": request.app.state.people is not None,
        "name": person and person.name,
        "role": person and person.role,
        "types": FAILURES,
        "severities": SEVERITIES,
    }


@router.post(SESSION)
async def sign_in(request: Request, response: Response, given: SignIn) -> Answer:
    """Put the token in a cookie, which no script can read and no other site can send."""
    people, token = request.app.state.people, given.token.strip()
    if people is None or people.bearer(token) is None:
        raise HTTPException(401, "that is not a valid token")
    secure = request.headers.get("origin", request.url.scheme).startswith("https")
    response.set_cookie(
        cookie_name(request), token, SIGNED_IN_S, secure=secure, httponly=True, samesite="strict"
    )
    return ACCEPTED


@router.delete(SESSION)
async def sign_out(request: Request, response: Response) -> Answer:
    response.delete_cookie(cookie_name(request))
    return ACCEPTED


async def _refuse(request: Request, error: Exception) -> Response:
    match error:
        case HTTPException():
            status, reason = error.status_code, error.detail
        case RequestValidationError():
            details = ({**each, "loc": each["loc"][1:]} for each in error.errors())
            status, reason = 422, "; ".join(map(_mistake, details))
        case InputError():
            status, reason = 422, str(error)
        case _:
            status, reason = 503, f"the journal cannot be used: {error}"
    return JSONResponse({"reason": reason.encode(errors="replace").decode()}, status)


def _mistake(detail: Mapping[str, Any]) -> str:
    if detail["type"] == "json_invalid":
        return f"the body is not JSON: {detail['ctx']['error']}"
    return describe_error(detail) if detail["loc"] or detail["type"] != "missing" else "send a body"


def make_app(
    cell_views: Mapping[str, CellView],
    remote_cells: Mapping[str, RemoteCell],
    config: ConsoleConfig,
) -> ASGIApp:
    """Build the console's ASGI application. `cell_views` may grow while it runs."""
    people = People(config.people) if config.people else None
    # FastAPI's own documentation pages load their scripts from outside.
    app = FastAPI(
        title="labrobfail console",
        version=__version__,
        openapi_url="/api/openapi.json",
        docs_url=None,
        redoc_url=None,
    )
    app.state.cell_views, app.state.people = cell_views, people
    app.state.remote_cells, app.state.teacher = remote_cells, Teacher(config.teaching)
    for part in (
        state_routes,
        operator_routes,
        history_routes,
        label_routes,
        run_routes,
        teaching_routes,
        scheduler_routes,
        simulator_routes,
        metrics,
    ):
        app.include_router(part.router)
    app.include_router(router)
    app.mount("/static", StaticFiles(directory=STATIC, follow_symlink=True))
    for kind in (HTTPException, RequestValidationError, InputError, sqlite3.Error, OSError):
        app.add_exception_handler(kind, _refuse)
    return SecurityMiddleware(Forwarder(app, remote_cells), people, config.names)
