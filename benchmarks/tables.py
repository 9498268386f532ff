"""Figures and tables as docs/results.md gives them."""

import sys
from collections.abc import Iterable, Sequence
from textwrap import fill

from labrobfail_supervisor.evaluation.statistics import Figure, share

WIDTH = 120


def note(*words: object) -> None:
    """Say something that is not for the page."""
    print(*words, file=sys.stderr, flush=True)


def paragraph(text: str) -> None:
    print(fill(text, WIDTH, break_on_hyphens=False), end="\n\n", flush=True)


def table(header: Sequence[object], rows: Iterable[Sequence[object]]) -> None:
    lines = [header, ["---"] * len(header), *rows]
    print("".join(f"| {' | '.join(map(str, line))} |\n" for line in lines), flush=True)


def interval(figure: Figure, scale: float = 100, digits: int = 1) -> str:
    """As `95.5 (89.8 to 98.0)`, by default in percent."""
    value, low, high = (
        None if figure[key] is None else f"{scale * figure[key]:.{digits}f}".replace("-", "\u2212")
        for key in ("value", "low", "high")
    )
    return f"{value} ({low} to {high})" if low else value or ""


def hits(figure: Figure) -> int:
    return round((figure["value"] or 0) * figure["count"])


def count(figure: Figure) -> str:
    return f"{hits(figure):,} of {figure['count']:,}"


def counted(figure: Figure) -> str:
    """As `5 of 5 (57 to 100%)`."""
    if not figure["count"]:
        return count(figure)
    digits = int(figure["count"] > 200)
    low, high = (f"{100 * figure[key]:.{digits}f}" for key in ("low", "high"))
    return f"{count(figure)} ({low} to {high}%)"


def rate(outcomes: Iterable[object]) -> str:
    return counted(share(outcomes))
