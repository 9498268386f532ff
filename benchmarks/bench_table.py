"""A table of docs/results.md, with a column for each report of `labrobfail bench --json`.

python benchmarks/bench_table.py REPORT.json...
"""

import json
import sys
from pathlib import Path
from typing import Any

from tables import counted, interval, table

from labrobfail_supervisor.core.taxonomy import Severity

PERCENTS = {
    "q1": "Q1 actions, %",
    "q2_balanced": "Q2 detection, balanced, %",
    "false_alarm_rate": "false alarms, %",
    "q3": "Q3 onset keyframe, %",
    "q4": "Q4 severity, %",
    "q5": "Q5 category, %",
    "q5_type": "Q5 type, %",
}
SOME = {
    "q6_error_mm": ("Q6 shift, median mm", 1),
    "q6_error_deg": ("Q6 rotation, median degrees", 1),
    "q6_rescued": ("Q6 rescued, %", 100),
    "warned_in_time": ("harms warned of in time, %", 100),
}
GRAVE = (Severity.CRITICAL, Severity.CATASTROPHIC)


def column(report: dict[str, Any]) -> dict[str, str]:
    figures, graded = report["figures"], report["confusions"]["severity"]
    cells = {"episodes; failures": f"{report['episodes']:,}; {report['failures']:,}"}
    cells |= {name: interval(figures[key]) for key, name in PERCENTS.items()}
    cells["Q6 BLEU-4"] = interval(figures["q6_bleu4"], scale=1, digits=2)
    for key, (name, scale) in SOME.items():
        figure = figures[key]
        cells[name] = f"{interval(figure, scale)} of {figure['count']}" * bool(figure["count"])
    grave = sum(graded[truth][answer] for truth in GRAVE for answer in GRAVE)
    all_grave = sum(sum(graded[truth].values()) for truth in GRAVE)
    cells["critical or worse, and graded so"] = f"{grave} of {all_grave}"
    misses = {kind: each["miss_rate"] for kind, each in report["by_type"].items()}
    worst = max(misses, key=lambda kind: misses[kind]["value"] or 0)
    cells["the type missed most"] = f"`{worst}`, {counted(misses[worst])}"
    median_ms = report["verdict_median_ms"]
    return cells | {"a verdict, median ms": f"{median_ms:.1f}" if median_ms else ""}


if __name__ == "__main__":
    reports = [json.loads(Path(name).read_text()) for name in sys.argv[1:]]
    columns = list(map(column, reports))
    header = ["", *(f"{report['detector']}, `{report['split']}`" for report in reports)]
    table(header, ([name, *(each[name] for each in columns)] for name in columns[0]))
