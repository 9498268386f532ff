"""The routes by which an operator acts on a cell. None of them waits for a thread or the disk."""

import asyncio
import sqlite3
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Annotated, Literal

from fastapi import APIRouter, Body, Request
from fastapi.responses import JSONResponse
from pydantic import Field
from starlette.background import BackgroundTask

from labrobfail_supervisor.console.link import Fields
from labrobfail_supervisor.console.needs import Act, Here, Text
from labrobfail_supervisor.console.station import Station
from labrobfail_supervisor.core.signals import Resumption
from labrobfail_supervisor.journal.incident import Note

ANSWER_WITHIN_S = 3.0
STOP_WITHIN_S = 0.3
NO_ANSWER = "the supervisor does not answer"
router = APIRouter(prefix="/api/cells/{cell}")


class StopAct(Act):
    reason: Text = ""
    gentle: bool = False


class ResetAct(Act):
    reason: Text = ""
    override_s: float = Field(default=0.0, ge=0)


class ResumeAct(Act):
    action: Resumption


class ModeAct(Act):
    mode: Literal["enforce", "maintenance"]


class ApprovalAct(Act):
    correction_id: Text
    approved: bool
    reason: Text = ""


def outcome(answer: Fields) -> JSONResponse:
    body = {"accepted": answer["accepted"], "reason": answer["reason"]}
    return JSONResponse(body, 200 if answer["accepted"] else 409)


async def soon(condition: Callable[[], object], timeout_s: float) -> bool:
    give_up_s = time.monotonic() + timeout_s
    while not condition() and time.monotonic() < give_up_s:
        await asyncio.sleep(0.02)
    return bool(condition())


def _unanswered(station: Station, what: str, by: str, done: bool, reason: str) -> JSONResponse:
    """The supervisor reports the acts that reach it. This one has to be written from here."""

    def write() -> None:
        stop = station.cell.stop(time.monotonic())
        said = (reason, by, "") if done else ("", by, reason)
        if journal := station.journal:
            with suppress(sqlite3.Error):
                journal.note(Note(time.time(), what, *said, stop_id=stop.stop_id if stop else ""))

    body = {"accepted": done, "reason": reason}
    return JSONResponse(body, 200 if done else 503, background=BackgroundTask(write))


async def _relay(station: Station, service: str, act: Act, request: Request) -> JSONResponse:
    by, aborts = act.by(request), isinstance(act, ResumeAct) and act.action is Resumption.ABORT
    if not station.cell.fresh_permit(time.monotonic()):
        if aborts and await station.link.call("executor/abort", {}, ANSWER_WITHIN_S):
            return _unanswered(
                station, service, by, True, "the executor was told to abort directly"
            )
        if service in ("resume", "approve") and not aborts:
            # A frozen supervisor would move the arm whenever it woke, long after the press.
            return _unanswered(station, service, by, False, NO_ANSWER)
    fields = {**act.model_dump(mode="json", exclude={"operator"}), "operator_name": by}
    answer = await station.link.call(f"supervisor/{service}", fields, ANSWER_WITHIN_S)
    return outcome(answer) if answer else _unanswered(station, service, by, False, NO_ANSWER)


@router.post("/stop")
async def stop(
    station: Here, request: Request, act: Annotated[StopAct, Body(default_factory=StopAct)]
) -> JSONResponse:
    """Stop the arm, in any mode. It needs no name, and goes straight to the gate if need be."""
    by = act.by(request, required=False)
    fields = {"operator_name": by, "reason": act.reason, "gentle": act.gentle}
    if answer := await station.link.call("supervisor/request_stop", fields, STOP_WITHIN_S):
        return outcome(answer)
    station.link.stop_the_gate(by, act.reason, act.gentle)
    if await soon(lambda: station.cell.stop(time.monotonic()), ANSWER_WITHIN_S):
        reason = "the supervisor did not answer in time, so the gate was told directly"
        return _unanswered(station, "request_stop", by, True, reason)
    reason = "neither the supervisor nor the gate answers; use the hardware e-stop"
    return _unanswered(station, "request_stop", by, False, reason)


@router.post("/acknowledge")
async def acknowledge(
    station: Here, request: Request, act: Annotated[Act, Body(default_factory=Act)]
) -> JSONResponse:
    """Say that a person has seen the stop."""
    return await _relay(station, "acknowledge", act, request)


@router.post("/reset")
async def reset(
    station: Here, request: Request, act: Annotated[ResetAct, Body(default_factory=ResetAct)]
) -> JSONResponse:
    """Say that the cause is gone, or override a false alarm. It moves nothing."""
    return await _relay(station, "reset", act, request)


@router.post("/resume")
async def resume(station: Here, request: Request, act: ResumeAct) -> JSONResponse:
    """Go on, redo the step, or abort the run."""
    return await _relay(station, "resume", act, request)


@router.post("/mode")
async def mode(station: Here, request: Request, act: ModeAct) -> JSONResponse:
    """Enter or leave maintenance mode."""
    return await _relay(station, "set_mode", act, request)


@router.post("/approve")
async def approve(station: Here, request: Request, act: ApprovalAct) -> JSONResponse:
    """Approve or reject the proposed correction."""
    return await _relay(station, "approve", act, request)
