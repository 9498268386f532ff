"""Renders reports as HTML that needs no other file."""

from base64 import b64encode
from collections.abc import Sequence
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from labrobfail_supervisor.core.verdict import State
from labrobfail_supervisor.evaluation.statistics import Figure
from labrobfail_supervisor.review.result import ReviewResult


def worded(figure: Figure | None, scale: float = 100, sign: str = "") -> str:
    """Format a figure as `95.2 (93.1 to 96.8; n=500)`, by default in percent."""
    if not figure or figure["value"] is None:
        return "-"
    value, low, high = (
        f"{(n or 0) * scale:{sign}.1f}" for n in (figure["value"], figure["low"], figure["high"])
    )
    interval = "" if figure["low"] is None else f"{low} to {high}; "
    return f"{value} ({interval}n={figure['count']})"


def render(template: str, **values: Any) -> bytes:
    environment = Environment(
        loader=PackageLoader("labrobfail_supervisor.evaluation"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["worded"] = worded
    environment.globals["inline"] = lambda jpeg: (
        f"data:image/jpeg;base64,{b64encode(jpeg).decode()}"
    )
    # A file's name need not be UTF-8.
    return environment.get_template(template).render(values).encode(errors="backslashreplace")


def review_page(runs: Sequence[ReviewResult], errors: Sequence[str]) -> bytes:
    hours = sum(run.duration_s for run in runs if run.timed) / 3600
    return render(
        "review.html",
        runs=runs,
        errors=errors,
        counts={state: sum(run.verdict.state is state for run in runs) for state in State},
        hours=hours,
        alarms=sum(run.count.alarms for run in runs if run.timed),
    )
