"""Incidents as CSV, and as a report to print."""

import base64
import csv
import io
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from labrobfail_supervisor.journal import descriptions
from labrobfail_supervisor.journal.incident import Record

_TIMES = ("opened_at", "onset_at", "ended_at", "acknowledged_at")
COLUMNS = (
    *("cell", "id", *_TIMES, "acknowledged_by", "kind", "mode", "severity", "type", "response"),
    *("headline", "protocol", "run_id", "step_id", "detector", "reason", "stop_rule", "did"),
    *("affected", "label", "labelled_by", "note", "clip"),
)
_FORMULA_MARKS = tuple("=+-@\uff1d\uff0b\uff0d\uff20")
_pages = Environment(loader=PackageLoader(__package__), autoescape=True, undefined=StrictUndefined)
_pages.filters["time"] = descriptions.local_time


def as_csv(cell: str, pages: Iterable[list[Record]]) -> Iterator[str]:
    """Yield the incidents as CSV, beginning with the mark by which Excel knows UTF-8."""
    yield "\ufeff" + _lines([COLUMNS])
    for page in pages:
        yield _lines([_row(cell, record) for record in page])


def as_report(title: str, incident: Mapping[str, Any], jpeg: bytes | None) -> str:
    picture = base64.b64encode(jpeg or b"").decode()
    return _pages.get_template("report.html").render(cell=title, it=incident, picture=picture)


def _row(cell: str, record: Record) -> list[str]:
    fields, label = descriptions.as_json(record), record.label
    fields |= {name: fields[name] and descriptions.local_time(fields[name]) for name in _TIMES}
    fields |= {"cell": cell, "affected": "; ".join(fields["affected"])}
    fields |= {"label": label and label.judgement, "labelled_by": label and label.by}
    fields["note"] = label and label.note
    return [_as_text(str(fields[name] or "")) for name in COLUMNS]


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
