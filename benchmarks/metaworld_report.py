"""Prints the tables of `metaworld_tasks.py`, and draws OUT/metaworld.svg.

python benchmarks/metaworld_report.py OUT

Each baseline that has a setting gets the one that does best on these very episodes.
"""

import json
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from tables import interval, paragraph, table

from labrobfail_supervisor.evaluation.statistics import Figure, balanced, paired_gain, share

Row = dict[str, Any]
LIMIT_STEPS = 500
FACTORS = np.arange(1.0, 4.01, 0.25)


def time_limit(factor: float) -> Callable[[Row], int | None]:
    def alarm(row: Row) -> int | None:
        step = round(factor * row["usual"])
        return step if step < (row["alone"] or LIMIT_STEPS) else None

    return alarm


def accuracy(rows: list[Row], alarm: Callable[[Row], int | None]) -> Figure:
    caught = [bool(alarm(row)) for row in rows if not row["alone"]]
    return balanced(caught, [not alarm(row) for row in rows if row["alone"]])


def detection(rows: list[Row]) -> dict[str, Figure]:
    best = max(FACTORS, key=lambda factor: accuracy(rows, time_limit(factor))["value"] or 0)
    alarms = {
        "`taught`": lambda row: row.get("taught"),
        "nearest frame": lambda row: row.get("nearest_frame"),
        "time limit, the longest good run": lambda row: time_limit(row["most"] / row["usual"])(row),
        f"time limit, {best:g} medians": time_limit(best),
    }
    lines = []
    for name, alarm in alarms.items():
        steps = [alarm(row) for row in rows if not row["alone"]]
        good = [bool(alarm(row)) for row in rows if row["alone"]]
        caught, when = [*filter(None, steps)], np.mean([*filter(None, steps)]) / LIMIT_STEPS
        counts = (f"{len(caught)} of {len(steps)}", f"{sum(good)} of {len(good)}")
        lines.append([name, interval(accuracy(rows, alarm)), *counts, f"{when:.0%}"])
    header = ["Detector", "Balanced accuracy, %", "Failures caught", "False alarms"]
    table([*header, "Mean alarm, of the time limit"], lines)
    return {name.strip("`"): accuracy(rows, alarm) for name, alarm in alarms.items()}


def recovery(rows: list[Row], factor: str) -> tuple[list[object], dict[str, Figure]]:
    alone, ours = ([bool(row[key]) for row in rows] for key in ("alone", "recovered"))
    timer = [bool(row["timer"][factor]) for row in rows]
    score = interval(accuracy(rows, lambda row: row.get("taught")), digits=0)
    line = [len(rows), score, sum(alone), sum(timer), sum(ours), interval(paired_gain(ours, alone))]
    return line, {"no supervisor": share(alone), "timer": share(timer), "taught": share(ours)}


def plot(panels: dict[str, dict[str, Figure]]) -> str:
    parts, y = [], 0
    for title, figures in panels.items():
        parts.append(f'<text x="250" y="{(y := y + 34)}" font-weight="bold">{title}</text>')
        for name, figure in figures.items():
            value, low, high = (400 * (figure[key] or 0) for key in ("value", "low", "high"))
            y, opacity = y + 28, 1 if name == "taught" else 0.55
            parts += [
                f'<text x="240" y="{y}" text-anchor="end">{name}</text>',
                f'<rect x="250" y="{y - 15}" width="400" height="20" fill="#eef0f3"/>',
                f'<rect x="250" y="{y - 15}" width="{value:.1f}" height="20" fill="#2b7f5b" '
                f'opacity="{opacity}"/>',
                f'<path d="M{250 + low:.1f} {y - 9}v8m0 -4H{250 + high:.1f}m0 -4v8" '
                'stroke="#1c2026" fill="none"/>',
                f'<text x="658" y="{y}">{value / 4:.1f}%</text>',
            ]
    size = f'width="730" height="{y + 20}" font-family="sans-serif" font-size="14"'
    head = f'<svg xmlns="http://www.w3.org/2000/svg" {size} role="img">'
    title = "<title>Detection and recovery on Meta-World, with 95% intervals</title>"
    return "\n".join(
        [head, title, '<rect width="100%" height="100%" fill="#fff"/>', *parts, "</svg>\n"]
    )


def main(out: Path) -> None:
    results = [json.loads(path.read_text()) for path in sorted(out.glob("*/result.json"))]
    rows = [
        row
        | {"task": each["task"], "usual": np.median(each["lengths"]), "most": max(each["lengths"])}
        for each in results
        for row in each["episodes"]
    ]
    detected = detection(rows)
    factor = max(rows[0]["timer"], key=lambda key: sum(bool(row["timer"][key]) for row in rows))
    groups = {
        "all": rows,
        "the imitation": [row for row in rows if row["policy"] == "imitation"],
        "the disturbed expert": [row for row in rows if row["policy"] != "imitation"],
        **{f"`{e['task']}`": [row for row in rows if row["task"] == e["task"]] for e in results},
    }
    header = ["Episodes", "Count", "Accuracy of `taught`, %", "Successes: alone", "With a timer"]
    lines = ([name, *recovery(group, factor)[0]] for name, group in groups.items())
    table([*header, "With `taught`", "Its gain, points"], lines)
    paragraph(f"The timer goes off at {factor} times the good runs' median length.")
    panels = {"Balanced accuracy": detected, "Success, with recovery": recovery(rows, factor)[1]}
    (out / "metaworld.svg").write_text(plot(panels))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
