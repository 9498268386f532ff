"""Incidents that came and went while the journal was not listening, so without their evidence."""

import sqlite3
from dataclasses import replace

from labrobfail_supervisor.core.clock import Now
from labrobfail_supervisor.core.signals import Correction, Stop
from labrobfail_supervisor.core.taxonomy import Severity
from labrobfail_supervisor.core.verdict import Response
from labrobfail_supervisor.journal.case import Case, new_incident, wall_s
from labrobfail_supervisor.journal.cell import Cell
from labrobfail_supervisor.journal.clerk import FOR_A_FAILURE, FOR_NO_REMEDY
from labrobfail_supervisor.journal.incident import Incident, Kind, Note
from labrobfail_supervisor.journal.store import Journal

UNHEARD = "while the journal was not listening"
LONGEST_STOP_NS = 30 * 86_400 * 10**9
"""A stamp further from the release than this is on another clock, such as a simulator's."""


def enter_missed(
    over: Correction | Stop, then: Now, cell: Cell, out: list[Incident | Note], journal: Journal
) -> None:
    """Add it to `out`, unless it is there or in the journal."""
    if isinstance(over, Correction):
        name = over.correction_id
        unwritten = any(isinstance(each, Note) and each.key == name for each in out)
        if not (unwritten or _has(journal, "notes", "key", name)):
            _enter_correction(over, then, cell, out)
        return
    unwritten_ids = {name for each in out if isinstance(each, Incident) for name in each.stop_ids}
    unknown = tuple(
        name
        for name in (*over.covers, over.stop_id)
        if name not in unwritten_ids and not _has(journal, "stops", "stop_id", name)
    )
    # The gravest of those that were lifted together stands for them all.
    if over.stop_id in unknown:
        _enter_stop(replace(over, covers=unknown), then, cell, out)


def _has(journal: Journal, table: str, column: str, name: str) -> bool:
    """If it cannot be read, an incident is better entered twice than never."""
    try:
        return bool(journal.one(f"SELECT count(*) FROM {table} WHERE {column} = ?", name))
    except sqlite3.Error:
        return False


def _enter_correction(
    correction: Correction, then: Now, cell: Cell, out: list[Incident | Note]
) -> None:
    words, where = correction.remedy.wording, (correction.run_id, correction.step_id)
    reason = f"corrected {UNHEARD}: {words}"
    case = Case(new_incident(Kind.FAILURE, reason, where, cell, wall_s(then)), out, then)
    case.escalate(Severity.RECOVERABLE, Response.CORRECT)
    case.change(correction=words, type=correction.failure_type, detector=correction.detector)
    case.note("correcting", words, then, correction.correction_id)
    case.end(then)


def _enter_stop(stop: Stop, lifted: Now, cell: Cell, out: list[Incident | Note]) -> None:
    datable = 0 <= lifted.stamp_ns - stop.stamp_ns < LONGEST_STOP_NS
    began = replace(lifted, stamp_ns=stop.stamp_ns) if datable else lifted
    kind = Kind.FAILURE if stop.rule in (*FOR_A_FAILURE, *FOR_NO_REMEDY) else Kind.STOP
    where = (stop.run_id, stop.step_id)
    case = Case(new_incident(kind, stop.reason, where, cell, wall_s(began)), out, began)
    case.add_stop(stop, began)
    case.note("released", f"{stop.resumption}, {UNHEARD}", lifted)
    case.end(lifted)
