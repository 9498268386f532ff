"""What routes are given: the cell that the path names, its journal, and who is asking."""

from collections.abc import Mapping
from typing import Annotated

from fastapi import Body, Depends, HTTPException, Path, Request
from pydantic import Field

from labrobfail_supervisor.console.auth import LONGEST_NAME
from labrobfail_supervisor.console.cell_view import NO_JOURNAL, CellView
from labrobfail_supervisor.console.replies import Answer
from labrobfail_supervisor.core.errors import not_one_of
from labrobfail_supervisor.documents.schema import Section
from labrobfail_supervisor.journal import history, run_history
from labrobfail_supervisor.journal.incident import Record
from labrobfail_supervisor.journal.run import RunRecord
from labrobfail_supervisor.journal.store import Journal

Text = Annotated[str, Field(max_length=1000)]
Number = Annotated[int, Path(ge=0, le=history.LARGEST_ID)]
ACCEPTED: Answer = {"accepted": True, "reason": ""}


class OperatorRequest(Section):
    """A request that names who is acting. A token's name replaces `operator`."""

    operator: str = Field(default="", max_length=LONGEST_NAME)

    def by(self, request: Request, required: bool = True) -> str:
        name: str = request.scope["person"].name or self.operator.strip()
        if required and not name:
            raise HTTPException(422, "give your name as `operator`; the journal records who acts")
        return name


async def _cell_views(request: Request) -> Mapping[str, CellView]:
    return dict(request.app.state.cell_views)


async def _cell_view(request: Request, cell: str) -> CellView:
    cell_views = await _cell_views(request)
    if cell not in cell_views:
        names = [*cell_views, *request.app.state.remote_cells]
        raise HTTPException(404, not_one_of("cell", cell, names))
    return cell_views[cell]


OptionalOperator = Annotated[OperatorRequest, Body(default_factory=OperatorRequest)]
AllCells = Annotated[Mapping[str, CellView], Depends(_cell_views)]
ThisCell = Annotated[CellView, Depends(_cell_view)]


async def _journal(cell_view: ThisCell) -> Journal:
    if (journal := cell_view.journal) is None:
        raise HTTPException(503, cell_view.journal_error)
    return journal


ThisJournal = Annotated[Journal, Depends(_journal)]


def _record(journal: ThisJournal, number: Number) -> Record:
    if (record := history.record(journal, number)) is None:
        raise HTTPException(404, f"there is no incident {number}")
    return record


ThisRecord = Annotated[Record, Depends(_record)]


def _run(journal: ThisJournal, number: Number) -> RunRecord:
    if (record := run_history.record(journal, number)) is None:
        raise HTTPException(404, f"there is no run {number}")
    return record


ThisRun = Annotated[RunRecord, Depends(_run)]


def require_running_journal(cell_view: CellView) -> None:
    if not cell_view.journal_runs:
        raise HTTPException(503, f"the journal is not running, so {NO_JOURNAL}")
