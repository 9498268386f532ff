"""The routes by which an operator acts on a cell. None of them waits for a thread or the disk."""

import asyncio
import json
import sqlite3
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Annotated, Any, Literal
from uuid import uuid4

from fastapi import APIRouter, Body, Request
from fastapi.responses import JSONResponse
from pydantic import Field
from starlette.background import BackgroundTask

from labrobfail_supervisor.console.auth import LONGEST_NAME
from labrobfail_supervisor.console.cell_view import CellView, Fields
from labrobfail_supervisor.console.dependencies import (
    OperatorRequest,
    OptionalOperator,
    Text,
    ThisCell,
)
from labrobfail_supervisor.console.replies import Answer
from labrobfail_supervisor.core.correction_text import request_detail
from labrobfail_supervisor.core.signals import Resumption
from labrobfail_supervisor.journal.incident import Note

ANSWER_WITHIN_S = 3.0
STOP_WITHIN_S = 0.3
NO_ANSWER = "the supervisor does not answer"
router = APIRouter(prefix="/api/cells/{cell}")


class ResetRequest(OperatorRequest):
    reason: Text = ""
    override_s: float = Field(default=0.0, ge=0)


class ResumeRequest(OperatorRequest):
    action: Resumption


class ModeRequest(OperatorRequest):
    mode: Literal["enforce", "maintenance"]


class ApprovalRequest(OperatorRequest):
    correction_id: Text
    approved: bool
    reason: Text = ""


def outcome(answer: Fields) -> JSONResponse:
    body = {"accepted": answer["accepted"], "reason": answer["reason"]}
    return JSONResponse(body, 200 if answer["accepted"] else 409)


async def wait_for(condition: Callable[[], object], timeout_s: float) -> bool:
    give_up_s = time.monotonic() + timeout_s
    while not condition() and time.monotonic() < give_up_s:
        await asyncio.sleep(0.02)
    return bool(condition())


def expiring() -> Fields:
    """Return the fields that keep a request from being carried out after its 503."""
    return {"extra": [{"key": "expires", "value": str(time.time() + ANSWER_WITHIN_S - 0.5)}]}


class _Call:
    """One call of an operator's service. With `expires`, it cannot be carried out after its 503."""

    def __init__(self, cell_view: CellView, service: str, fields: Fields, expires: bool) -> None:
        self._cell_view, self._service, self._fields = cell_view, service, fields
        self._at, self._id = time.time(), f"act-{uuid4().hex}"
        self._extra = [{"key": "action_id", "value": self._id}]
        self._extra += expiring()["extra"] if expires else []

    async def make(self, timeout_s: float) -> Fields | None:
        request = {**self._fields, "extra": self._extra}
        return await self._cell_view.link.call(f"supervisor/{self._service}", request, timeout_s)

    def unanswered(self, done: bool, reason: str) -> JSONResponse:
        """The supervisor reports the acts that reach it. This one has to be written from here."""
        cell_view, by = self._cell_view, self._fields["operator_name"]
        stop, detail = cell_view.cell.stop(time.monotonic()), request_detail(self._fields)
        about = ("" if done else reason, "", stop.stop_id if stop else "", self._id)

        def write() -> None:
            if journal := cell_view.journal:
                with suppress(sqlite3.Error):
                    journal.note(
                        Note(self._at, self._service, detail, by, *about), provisional=True
                    )

        body = {"accepted": done, "reason": reason}
        return JSONResponse(body, 200 if done else 503, background=BackgroundTask(write))


async def _relay(
    cell_view: CellView, service: str, act: OperatorRequest, request: Request
) -> JSONResponse:
    fields = {**act.model_dump(mode="json", exclude={"operator"}), "operator_name": act.by(request)}
    aborts = fields.get("action") == Resumption.ABORT
    call = _Call(cell_view, service, fields, not aborts and fields.get("mode") != "maintenance")
    if answer := await call.make(ANSWER_WITHIN_S):
        return outcome(answer)
    if aborts and await cell_view.link.call("executor/abort", {}, ANSWER_WITHIN_S):
        return call.unanswered(True, "the executor was told to abort directly")
    return call.unanswered(False, NO_ANSWER)


async def _stop_fields(request: Request) -> Fields:
    """Whatever can be made of the body. No mistake in it is a reason to go on moving."""
    given: Any = {}
    with suppress(ValueError, RecursionError):
        given = json.loads(await request.body())

    def text(key: str, longest: int) -> str:
        value = given.get(key) if isinstance(given, dict) else None
        return value[:longest].encode(errors="replace").decode() if isinstance(value, str) else ""

    return {
        "operator_name": request.scope["person"].name or text("operator", LONGEST_NAME).strip(),
        "reason": text("reason", 1000),
        "gentle": isinstance(given, dict) and given.get("gentle") is True,
    }


@router.post("/stop", response_model=Answer)
async def stop(cell_view: ThisCell, request: Request) -> JSONResponse:
    """Stop the arm, in any mode. The body may give `operator`, `reason` and `gentle`."""
    fields = await _stop_fields(request)
    call = _Call(cell_view, "request_stop", fields, expires=False)
    if answer := await call.make(STOP_WITHIN_S):
        return outcome(answer)
    cell_view.link.stop_the_gate(fields["operator_name"], fields["reason"], fields["gentle"])
    if await wait_for(lambda: cell_view.cell.stop(time.monotonic()), ANSWER_WITHIN_S):
        return call.unanswered(True, f"{NO_ANSWER} in time, so the gate was told directly")
    reason = "neither the supervisor nor the gate answers; use the hardware e-stop"
    return call.unanswered(False, reason)


@router.post("/acknowledge", response_model=Answer)
async def acknowledge(cell_view: ThisCell, request: Request, act: OptionalOperator) -> JSONResponse:
    """Say that a person has seen the stop."""
    return await _relay(cell_view, "acknowledge", act, request)


@router.post("/reset", response_model=Answer)
async def reset(
    cell_view: ThisCell,
    request: Request,
    act: Annotated[ResetRequest, Body(default_factory=ResetRequest)],
) -> JSONResponse:
    """Say that the cause is gone, or override a false alarm. It moves nothing."""
    return await _relay(cell_view, "reset", act, request)


@router.post("/resume", response_model=Answer)
async def resume(cell_view: ThisCell, request: Request, act: ResumeRequest) -> JSONResponse:
    """Go on, redo the step, or abort the run."""
    return await _relay(cell_view, "resume", act, request)


@router.post("/mode", response_model=Answer)
async def mode(cell_view: ThisCell, request: Request, act: ModeRequest) -> JSONResponse:
    """Enter or leave maintenance mode."""
    return await _relay(cell_view, "set_mode", act, request)


@router.post("/approve", response_model=Answer)
async def approve(cell_view: ThisCell, request: Request, act: ApprovalRequest) -> JSONResponse:
    """Approve or reject the proposed correction."""
    return await _relay(cell_view, "approve", act, request)
