"""Computes each condition's figures: over all cases, by scenario and by fault."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from labrobfail_supervisor.evaluation.experiment.conditions import CONDITIONS, Outcome
from labrobfail_supervisor.evaluation.experiment.reactions import NOTICEABLE_S
from labrobfail_supervisor.evaluation.statistics import (
    Figure,
    mean,
    median,
    paired_gain,
    ratio,
    share,
)
from labrobfail_supervisor.sim.faults import NO_FAULT, disturbances

Row = dict[str, Any]
STRENGTH_BANDS = {
    "under 1": (0, 1),
    "1 to 1.5": (1, 1.5),
    "1.5 to 2": (1.5, 2),
    "2 to 3": (2, 3),
    "over 3": (3, np.inf),
}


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
        "by_strength": _by_strength(rows),
        "disturbances": _disturbances(rows),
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
    errors_m = [own.get("shift_error_m") for own in outcomes]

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
        "needless_intervention_rate": share(_intervened(own) for _, own in fine),
        "good_runs_disturbed": share(map(_intervened, good)),
        "good_runs_spoiled": share(not own["success"] for own in good),
        "shift_error_mm": median([1000 * e for e in errors_m if e is not None]),
        "added_time_s": mean([own["duration_s"] - other["duration_s"] for own, other in both]),
    }
    return {**{key: figure["value"] for key, figure in figures.items()}, "figures": figures}


def _intervened(outcome: Outcome) -> bool:
    return bool(
        outcome["corrections"] or outcome["stop"] or outcome.get("held_s", 0) >= NOTICEABLE_S
    )


def _by_strength(rows: list[Row]) -> dict[str, dict[str, Figure]]:
    """How often a miss was acted on, by its size in multiples of its step's tolerance."""
    sized = [(size, row) for row in rows if (size := row["arms"]["oracle"].get("miss_tolerances"))]
    bands = {
        name: [row["arms"] for size, row in sized if least <= size < most]
        for name, (least, most) in STRENGTH_BANDS.items()
    }
    return {
        name: {
            condition: share(_intervened(arms[condition]) for arms in band)
            for condition in CONDITIONS
        }
        for name, band in bands.items()
        if band
    }


def _disturbances(rows: list[Row]) -> dict[str, dict[str, Figure]]:
    """For each kind and each group of kinds, the share caught, or if harmless left alone."""
    kinds = [cause.name for cause in disturbances.CAUSES]
    apart = (*disturbances.HARMLESS, *disturbances.HELD_OUT)
    groups = {
        "harmful": [kind for kind in kinds if kind not in apart],
        "held_out": list(disturbances.HELD_OUT),
        "harmless": list(disturbances.HARMLESS),
        **{kind: [kind] for kind in kinds},
    }

    def right(row: Row, condition: str) -> bool:
        own = row["arms"][condition]
        return not _intervened(own) if row["fault"] in disturbances.HARMLESS else own["caught"]

    return {
        name: {condition: share(right(row, condition) for row in group) for condition in CONDITIONS}
        for name, members in groups.items()
        if (group := [row for row in rows if row["fault"] in members])
    }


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
