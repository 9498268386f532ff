"""The tables of docs/results.md, from the folders of `labrobfail experiment`.

python benchmarks/experiment_tables.py conditions|cells|disturbances|latencies FOLDER...

A column is headed by its folder's name, up to any hyphen.
"""

import json
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

from tables import count, counted, hits, interval, paragraph, table

from labrobfail_supervisor.sim.faults.disturbances import HARMLESS, HELD_OUT

Report = dict[str, Any]
GROUPS = {
    "harmful": "harmful, caught",
    "held_out": "held out, caught",
    "harmless": "harmless, passed",
}


def of(report: Report, condition: str, key: str) -> Any:
    return report["arms"][condition]["figures"][key]


def conditions(reports: dict[str, Report]) -> None:
    [report] = reports.values()
    columns: dict[str, tuple[str, Callable[[Any], object]]] = {
        "Success, %": ("success_rate", interval),
        "Gain, points": ("gain", interval),
        "Hazards": ("hazard_rate", count),
        "Needless interventions": ("needless_intervention_rate", count),
        "Good runs disturbed": ("good_runs_disturbed", counted),
        "Spoiled": ("good_runs_spoiled", hits),
    }
    rows = (
        [f"`{name}`", *(worded(of(report, name, key)) for key, worded in columns.values())]
        for name in report["arms"]
    )
    table(["Condition", *columns], rows)
    added = interval(of(report, "supervised", "added_time_s"), scale=1)
    paragraph(f"Supervision added {added} s to a run that succeeds either way.")


def cells(reports: dict[str, Report]) -> None:
    def success(name: str) -> Callable[[Report], str]:
        return lambda report: interval(of(report, name, "success_rate"))

    def supervised(key: str, worded: Callable[[Any], str]) -> Callable[[Report], str]:
        return lambda report: worded(of(report, "supervised", key))

    names = ("unsupervised", "rules_only", "supervised", "oracle")
    rows = {
        **{f"success, `{name}`, %": success(name) for name in names},
        "share of the oracle's gain, %": lambda report: interval(
            report["figures"]["share_of_oracle_gain"], digits=0
        ),
        "hazards, `unsupervised`": lambda report: count(of(report, "unsupervised", "hazard_rate")),
        "hazards, `supervised`": supervised("hazard_rate", count),
        "good runs disturbed": supervised("good_runs_disturbed", counted),
        "needless interventions": supervised("needless_intervention_rate", count),
        "median error of the first shift, mm": supervised(
            "shift_error_mm", lambda figure: f"{interval(figure, 1)} of {figure['count']}"
        ),
    }
    table(["", *reports], ([name, *map(cell, reports.values())] for name, cell in rows.items()))


def disturbances(reports: dict[str, Report]) -> None:
    found = [report["disturbances"] for report in reports.values()]
    members = {"held_out": HELD_OUT, "harmless": HARMLESS}
    members["harmful"] = [kind for kind in found[0] if kind not in (*GROUPS, *HELD_OUT, *HARMLESS)]
    rows = []
    for group, words in GROUPS.items():
        rows.append([f"**{words}**", *(f"**{counted(e[group]['supervised'])}**" for e in found)])
        for kind in members[group]:
            rows.append([f"`{kind}`", *(count(each[kind]["supervised"]) for each in found)])
    alone = (count(each["harmful"]["rules_only"]) for each in found)
    table(["Disturbance", *reports], [*rows, ["harmful, caught by `rules` alone", *alone]])


def latencies(reports: dict[str, Report]) -> None:
    [report] = reports.values()
    runs = {"unsupervised": report["arms"]["unsupervised"]}
    runs |= {f"{run['latency_s']:g}": run for run in report["latency_sweep"]}
    rows = (
        [name, interval(run["figures"]["success_rate"]), count(run["figures"]["hazard_rate"])]
        for name, run in runs.items()
    )
    table(["`--latency-s`, s", "Success, %", "Hazards"], rows)


if __name__ == "__main__":
    kind, *folders = sys.argv[1:]
    {each.__name__: each for each in (conditions, cells, disturbances, latencies)}[kind](
        {
            f"`{folder.name.partition('-')[0]}`": json.loads((folder / "report.json").read_text())
            for folder in map(Path, folders)
        }
    )
