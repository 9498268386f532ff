"""The routes of the simulator's panel. They work only in a simulated cell that stays up."""

from typing import Any

from fastapi import APIRouter, HTTPException
from fastapi.responses import JSONResponse
from pydantic import Field

from labrobfail_supervisor.console.dependencies import OperatorRequest, Text, ThisCell
from labrobfail_supervisor.console.operator_routes import ANSWER_WITHIN_S, outcome
from labrobfail_supervisor.console.replies import Answer

NO_SIMULATOR = "this cell is not a simulated one, such as that of `labrobfail demo --keep-running`"
router = APIRouter(prefix="/api/cells/{cell}/simulator")


class EpisodeRequest(OperatorRequest):
    scenario: Text
    fault: Text = "none"
    seed: int = Field(default=0, ge=0, lt=2**31)


@router.get("")
async def scenarios(cell_view: ThisCell) -> dict[str, Any]:
    """The scenarios with their faults, and what runs now."""
    if cell_view.simulator is None:
        raise HTTPException(404, NO_SIMULATOR)
    return cell_view.simulator


@router.post("", response_model=Answer)
async def start(cell_view: ThisCell, episode: EpisodeRequest) -> JSONResponse:
    """Set up a new bench, and run the scenario on it with that fault."""
    await scenarios(cell_view)
    extra = [{"key": key, "value": getattr(episode, key)} for key in ("fault", "seed")]
    fields = {"protocol": episode.scenario, "extra": extra}
    answer = await cell_view.link.call("simulator/start", fields, 4 * ANSWER_WITHIN_S)
    if answer is None:
        raise HTTPException(503, "the simulator does not answer")
    return outcome(answer)
