"""The routes by which a lab's scheduler says what the arm does, and asks before it acts."""

import time
from typing import Annotated

from fastapi import APIRouter, Body, HTTPException
from fastapi.responses import JSONResponse
from pydantic import Field
from starlette.concurrency import run_in_threadpool

from labrobfail_supervisor.console.cell_view import CellView
from labrobfail_supervisor.console.dependencies import ACCEPTED, Text, ThisCell
from labrobfail_supervisor.console.operator_routes import (
    ANSWER_WITHIN_S,
    NO_ANSWER,
    outcome,
    wait_for,
)
from labrobfail_supervisor.console.replies import Answer, InspectionReply
from labrobfail_supervisor.core.correction_text import READING_PROTOCOL
from labrobfail_supervisor.core.errors import not_one_of
from labrobfail_supervisor.core.signals import Phase, StepEvent
from labrobfail_supervisor.documents.schema import Section, parse
from labrobfail_supervisor.protocol.steps import Protocol

UNCONFIRMED = f"{NO_ANSWER}; it may yet follow the step, and announcing it again does no harm"
router = APIRouter(prefix="/api/cells/{cell}")


class StepRequest(Section):
    """`protocol` is the text of a protocol file, and is needed once in a run at most."""

    run_id: str = Field(min_length=1, max_length=200)
    step_id: str = Field(default="", max_length=200)
    phase: Phase = Phase.ACT
    holding: Text = ""
    protocol: str = ""


class InspectRequest(Section):
    run_id: Text = ""
    step_id: Text = ""
    timeout_s: float = Field(default=30.0, gt=0, le=600)
    allow_blind: bool = False


def _refuse_if_aborted(cell_view: CellView, run_id: str) -> None:
    if run_id in cell_view.cell.aborted:
        raise HTTPException(409, f"an operator has aborted the run {run_id}")


@router.post("/steps", response_model=Answer)
async def announce(cell_view: ThisCell, step: StepRequest) -> JSONResponse:
    """Announce a step, or the run's end. It is accepted once the supervisor follows it."""
    cell = cell_view.cell
    event = StepEvent(0, step.run_id, step.step_id, step.phase, step.holding, 0, step.protocol)
    if not (step.step_id or event.ends_run):
        raise HTTPException(422, "step_id is required, unless the phase ends the run")
    protocol = cell.setup.protocol
    if step.protocol:
        announced = await run_in_threadpool(parse, Protocol, step.protocol, "protocol")
        protocol = protocol if cell.setup.intended else announced
    if protocol and not event.ends_run and not protocol.step(step.step_id):
        # The supervisor would take it for a broken protocol, and latch a stop.
        unknown = not_one_of("step", step.step_id, (each.id for each in protocol.steps))
        raise HTTPException(422, f"the cell follows the protocol '{protocol.name}': {unknown}")
    if not event.ends_run:
        _refuse_if_aborted(cell_view, step.run_id)
    if (gate := cell.fresh_gate(time.monotonic())) and gate.knows_runs and gate.run_id:
        return outcome({"accepted": False, "reason": f"the executor is running {gate.run_id}"})
    if not cell.fresh_permit(time.monotonic()):
        raise HTTPException(503, NO_ANSWER)
    cell_view.link.announce(event)

    def followed() -> bool:
        where = cell.where
        return where[0] != step.run_id if event.ends_run else where == (step.run_id, step.step_id)

    def reading() -> bool:
        permit = cell.fresh_permit(time.monotonic())
        return permit is not None and READING_PROTOCOL in permit.reason

    while not await wait_for(followed, ANSWER_WITHIN_S):
        if not reading():
            raise HTTPException(503, UNCONFIRMED)
    return outcome(ACCEPTED)


@router.post("/inspect", response_model=InspectionReply)
async def inspect(
    cell_view: ThisCell, asked: Annotated[InspectRequest, Body(default_factory=InspectRequest)]
) -> dict[str, object]:
    """Ask at standstill, in the final pose. Act only if `state` is `ok`."""
    _refuse_if_aborted(cell_view, asked.run_id)
    answer = await cell_view.link.call(
        "supervisor/inspect", asked.model_dump(), asked.timeout_s + 2
    )
    if answer is None:
        raise HTTPException(503, NO_ANSWER)
    return {key: answer[key] for key in ("state", "reason", "verdicts")}
