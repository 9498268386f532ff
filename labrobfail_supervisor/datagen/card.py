"""A data set's counts, and the card that gives them to people."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from typing import Any

from labrobfail_supervisor.core.taxonomy import FailureType, Severity
from labrobfail_supervisor.datagen.plan import Recipe
from labrobfail_supervisor.datagen.questions import ANSWER_SOURCE
from labrobfail_supervisor.datagen.recording import Row


class Counts:
    def __init__(self) -> None:
        self.episodes = self.questions = self.within_tolerance = 0
        self.hours = 0.0
        self.failures = Counter[tuple[str, str]]()
        self.scenarios_with = defaultdict[str, set[str]](set)
        self.scenarios, self.causes = Counter[str](), Counter[tuple[str, str]]()
        self.harms, self.dropped = Counter[str](), Counter[str]()

    def add(self, row: Row) -> None:
        self.episodes += 1
        self.hours += row["duration_s"] / 3600
        self.scenarios[row["scenario"]] += 1
        self.within_tolerance += bool(row["perturbation"]) and not row["failure"]
        if row["failure"]:
            self.failures[row["type"], row["severity"]] += 1
            self.scenarios_with[row["type"]].add(row["scenario"])
            self.causes[row["perturbation"]["level"], row["perturbation"]["cause"]] += 1
            self.harms.update(row["harms"])

    def summary(self) -> dict[str, Any]:
        return {
            "episodes": self.episodes,
            "failures": self.failures.total(),
            "types": {kind: sum(self.failures[kind, s] for s in Severity) for kind in FailureType},
            "severities": {
                s: sum(self.failures[kind, s] for kind in FailureType) for s in Severity
            },
            "dropped": self.dropped.total(),
            "questions": self.questions,
        }


def write_card(recipe: Recipe, counts: Counts, sheets: Sequence[str]) -> str:
    summary = counts.summary()
    by_type = (
        (
            f"`{kind}`",
            total,
            f"{total / max(summary['failures'], 1):.1%}",
            len(counts.scenarios_with[kind]),
            *(counts.failures[kind, severity] for severity in Severity),
        )
        for kind, total in summary["types"].items()
    )
    parts = [
        f"# LabRobFail-Data, split `{recipe.split}`, seed {recipe.seed}",
        f"{counts.episodes} simulated episodes of a robot arm at a chemistry bench, from "
        f"{len(counts.scenarios)} scenarios: {counts.hours:.2f} hours in three {recipe.size_px} px "
        f"views at {recipe.fps} Hz. {summary['failures']} are failures, each with a successful "
        f"twin from the same seed. Another {counts.within_tolerance} were perturbed and stayed "
        f"within tolerance, so they are successes. Faults have strength {recipe.strength:g}.",
        f"The labels and the answers to the {counts.questions} questions are {ANSWER_SOURCE}; no "
        "person or model wrote or checked them. The pictures are synthetic and the liquid is "
        "analytic, so a model trained here knows nothing of a real bench.",
        "## Files",
        _table(
            ("Path", "Holds"),
            [
                ("`index.jsonl`", "a line of ground truth for each episode"),
                (
                    "`qa.jsonl`",
                    "Q1 to Q6 as Qwen-VL conversations; paths start from this folder",
                ),
                ("`episodes/`", "a rosbag2 MCAP bag for each episode, with no ground truth"),
                ("`keyframes/`", "each episode's keyframes as one grid, time by view"),
                ("`dropped.jsonl`", "the draws that could not be given a sure label"),
                ("`dataset.json`, `pairs/`", "the recipe and the progress, for resuming"),
            ],
        ),
        "## Failures",
        _table(("Type", "Count", "Share", "Scenarios", *Severity), by_type),
        _table(
            ("Level", "Cause", "Failures"), ((*key, n) for key, n in sorted(counts.causes.items()))
        ),
        _table(("Harm", "Episodes"), counts.harms.most_common()),
        "## Dropped",
        f"{summary['dropped']} draws were dropped, and their pairs drawn again.",
        _table(("Why", "Draws"), counts.dropped.most_common()) if counts.dropped else "",
        "## Contact sheets",
        *(f"### {name}\n\n![{name}](sheets/{name}.jpg)" for name in sheets),
        "## Scenarios",
        _table(("Scenario", "Episodes"), sorted(counts.scenarios.items())),
    ]
    return "\n\n".join(filter(None, parts)) + "\n"


def _table(head: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    lines = [head, ["---"] * len(head), *rows]
    return "\n".join(f"| {' | '.join(map(str, line))} |" for line in lines)
