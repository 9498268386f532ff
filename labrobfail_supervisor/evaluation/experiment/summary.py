"""Computes each condition's figures: over all cases, by scenario and by fault."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from labrobfail_supervisor.evaluation.experiment.conditions import CONDITIONS, Outcome
from labrobfail_supervisor.evaluation.statistics import mean, paired_gain, ratio, share
from labrobfail_supervisor.sim.faults import NO_FAULT

Row = dict[str, Any]


def summarise(rows: list[Row], latencies_s: Sequence[float | None]) -> dict[str, Any]:
    conditions = {
        condition: _figures(rows, [row["arms"][condition] for row in rows])
        for condition in CONDITIONS
    }
    successes = {
        condition: [row["arms"][condition]["success"] for row in rows] for condition in CONDITIONS
    }
    harmed = {
        condition: [bool(row["arms"][condition]["hazards"]) for row in rows]
        for condition in CONDITIONS
    }
    gains = (
        np.subtract(successes[condition], successes["unsupervised"], dtype=int)
        for condition in ("supervised", "oracle")
    )
    averted = np.subtract(harmed["unsupervised"], harmed["supervised"], dtype=int)
    ratios = {
        "share_of_oracle_gain": ratio(*gains),
        "hazard_reduction": ratio(averted, harmed["unsupervised"]),
    }
    return {
        "episodes": len(rows),
        "arms": conditions,
        "supervised_over": {
            condition: paired_gain(successes["supervised"], successes[condition])
            for condition in CONDITIONS
            if condition != "supervised"
        },
        **{key: figure["value"] for key, figure in ratios.items()},
        "figures": ratios,
        "by_fault": _grouped(rows, "fault"),
        "by_scenario": _grouped(rows, "scenario"),
        "latency_sweep": [
            {"latency_s": latency_s, **_figures(rows, [row["sweep"][number] for row in rows])}
            for number, latency_s in enumerate(latencies_s)
        ],
    }


def _figures(rows: list[Row], outcomes: list[Outcome]) -> dict[str, Any]:
    """A good run has no fault, and succeeds unsupervised."""
    unsupervised = [row["arms"]["unsupervised"] for row in rows]
    fine = [
        (row, own)
        for row, own in zip(rows, outcomes, strict=True)
        if row["arms"]["unsupervised"]["success"]
    ]
    good = [own for row, own in fine if row["fault"] == NO_FAULT]
    both = [(own, row["arms"]["unsupervised"]) for row, own in fine if own["success"]]

    def gain(key: str) -> Any:
        return paired_gain(
            *([bool(outcome[key]) for outcome in side] for side in (outcomes, unsupervised))
        )

    figures = {
        "success_rate": share(own["success"] for own in outcomes),
        "gain": gain("success"),
        "hazard_rate": share(own["hazards"] for own in outcomes),
        "hazard_change": gain("hazards"),
        "stop_rate": share(own["stop"] for own in outcomes),
        "needless_intervention_rate": share(own["corrections"] or own["stop"] for _, own in fine),
        "good_runs_disturbed": share(own["corrections"] or own["stop"] for own in good),
        "good_runs_spoiled": share(not own["success"] for own in good),
        "added_time_s": mean([own["duration_s"] - other["duration_s"] for own, other in both]),
    }
    return {**{key: figure["value"] for key, figure in figures.items()}, "figures": figures}


def _grouped(rows: list[Row], key: str) -> dict[str, dict[str, Any]]:
    groups = {
        name: [row for row in rows if row[key] == name]
        for name in sorted({row[key] for row in rows})
    }
    return {
        name: {
            condition: _figures(group, [row["arms"][condition] for row in group])["figures"]
            for condition in CONDITIONS
        }
        for name, group in groups.items()
    }
