"""Incidents and runs as CSV, and an incident as a report to print."""

import base64
import csv
import io
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from labrobfail_supervisor.console.replies import incident_reply, run_reply
from labrobfail_supervisor.journal import descriptions
from labrobfail_supervisor.journal.incident import Record
from labrobfail_supervisor.journal.run import RunRecord

_TIMES = ("opened_at", "onset_at", "ended_at", "acknowledged_at")
COLUMNS = (
    *("cell", "id", *_TIMES, "acknowledged_by", "kind", "mode", "severity", "type", "response"),
    *("headline", "protocol", "run_id", "step_id", "detector", "reason", "stop_rule", "did"),
    *("affected", "label", "labelled_by", "note", "clip", "run", "stopped_by", "also_stopped_by"),
    *("labelled_type", "labelled_severity", "labelled_correction"),
)
RUN_COLUMNS = (
    *("cell", "id", "run_id", "protocol", "mode", "source", "started_at", "ended_at", "outcome"),
    *("step_id", "summary", "corrections", "incidents", "mark", "marked_by", "note", "recorded"),
)
_FORMULA_MARKS = tuple("=+-@\uff1d\uff0b\uff0d\uff20")
_pages = Environment(loader=PackageLoader(__package__), autoescape=True, undefined=StrictUndefined)
_pages.filters["time"] = descriptions.local_time


def incidents_csv(cell: str, pages: Iterable[list[Record]]) -> Iterator[str]:
    return _as_csv(cell, COLUMNS, (map(_incident_fields, page) for page in pages))


def runs_csv(cell: str, pages: Iterable[list[RunRecord]]) -> Iterator[str]:
    return _as_csv(cell, RUN_COLUMNS, (map(_run_fields, page) for page in pages))


def as_report(title: str, incident: Mapping[str, Any], jpeg: bytes | None) -> str:
    picture = base64.b64encode(jpeg or b"").decode()
    return _pages.get_template("report.html").render(cell=title, it=incident, picture=picture)


def _as_csv(
    cell: str, columns: tuple[str, ...], pages: Iterable[Iterable[dict[str, Any]]]
) -> Iterator[str]:
    """Yield the CSV, beginning with the mark by which Excel knows UTF-8."""
    yield "\ufeff" + _lines([columns])
    for page in pages:
        rows = ({**fields, "cell": cell} for fields in page)
        yield _lines([_field(name, row[name]) for name in columns] for row in rows)


def _incident_fields(record: Record) -> dict[str, Any]:
    reply = incident_reply(record)
    label: Mapping[str, Any] = reply["label"] or {}
    return {
        **reply,
        **{f"labelled_{key}": label.get(key) for key in ("by", "type", "severity", "correction")},
        **{key: "an operator" for key in ("stopped_by", "also_stopped_by") if reply.get(key) == ""},
        "affected": "; ".join(reply["affected"]),
        "label": label.get("judgement"),
        "note": label.get("note"),
    }


def _run_fields(record: RunRecord) -> dict[str, Any]:
    reply = run_reply(record)
    counts = {"corrections": len(record.corrections), "incidents": len(record.incidents)}
    return {**reply, **counts, "recorded": "yes" if reply["recorded"] else "no"}


def _field(name: str, value: Any) -> str:
    if value is None:
        return ""
    return descriptions.local_time(value) if name.endswith("_at") else _as_text(str(value))


def _as_text(text: str) -> str:
    """A spreadsheet would run a cell that begins like a formula, even after a ; or a tab."""
    plain = " ".join(text.replace("\0", "").split())
    return ";".join(
        f"'{part}" if part.lstrip(' "').startswith(_FORMULA_MARKS) else part
        for part in plain.split(";")
    )


def _lines(rows: Iterable[Iterable[str]]) -> str:
    text = io.StringIO()
    csv.writer(text).writerows(rows)
    return text.getvalue()
