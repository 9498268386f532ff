"""Describes a data set to people: its counts, its card and its contact sheets."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from labrobfail_supervisor.cameras.decoding import Decoder, encode_jpeg
from labrobfail_supervisor.cameras.frames import Pixels
from labrobfail_supervisor.cameras.sim_mounts import CAMERAS
from labrobfail_supervisor.core.taxonomy import FailureType, Severity
from labrobfail_supervisor.datagen.plan import Recipe
from labrobfail_supervisor.datagen.questions import ANSWER_SOURCE
from labrobfail_supervisor.datagen.recording import Row
from labrobfail_supervisor.execution.skills import SKILLS

EXAMPLES = 6
TILE_PX = 224
CAPTION_PX = 22


class Sheets:
    """Makes contact sheets of the first few examples of each type, and the first of each skill."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._failures = defaultdict[str, list[tuple[Row, Row]]](list)
        self._skills: dict[str, tuple[Row, str]] = {}
        self._previous: Row = {}

    def add(self, row: Row) -> None:
        """Take the next row of the index, in which twins follow each other."""
        previous, self._previous = self._previous, row
        if previous.get("twin") == row["id"]:
            failed, twin = (row, previous) if row["failure"] else (previous, row)
            if failed["failure"] and len(self._failures[failed["type"]]) < EXAMPLES:
                self._failures[failed["type"]].append((failed, twin))
        for action in row["actions"] if row["perturbation"] is None else ():
            self._skills.setdefault(action["skill"], (row, action["id"]))

    def pictures(self) -> Iterator[tuple[str, bytes]]:
        """Yield each sheet's name and its JPEG."""
        found = {kind: self._failures[kind] for kind in FailureType if self._failures[kind]}
        skills = [skill for skill in SKILLS if skill in self._skills]
        yield "skills", _stack(self._skill(skill, *self._skills[skill]) for skill in skills)
        if found:
            worst = (
                next((e for e in some if not e[0]["goal_met"]), some[0]) for some in found.values()
            )
            yield "types", _stack(self._failure(*example) for example in worst)
        for kind, examples in found.items():
            yield str(kind), _stack(self._failure(*example) for example in examples)

    def _skill(self, skill: str, row: Row, step_id: str) -> Pixels:
        own = {key["moment"]: n for n, key in enumerate(row["keyframes"]) if key["step"] == step_id}
        later = own.get("act", max(own.values(), default=0))
        tiles = [*self._views(row, own.get("inspect", later)), *self._views(row, later)]
        return _captioned(
            tiles, f"{skill}, in {row['scenario']} ({row['id']}): its final pose, then its work"
        )

    def _failure(self, row: Row, twin: Row) -> Pixels:
        """The twin at the same moment of the protocol; the onset in three views; how each ended."""
        onset = row["onset_keyframe"]
        moment = row["keyframes"][onset]["step"], row["keyframes"][onset]["moment"]
        moments = [(other["step"], other["moment"]) for other in twin["keyframes"]]
        in_order = row["category"] != "logic" and moment in moments
        same = moments.index(moment) if in_order else min(onset, len(moments) - 1)
        tiles = [self._views(twin, same)[0], *self._views(row, onset)]
        tiles += [self._views(row, -1)[0], self._views(twin, -1)[0]]
        for tile, word in zip(
            tiles, ("twin", "onset", "onset", "onset", "end", "twin's end"), strict=True
        ):
            _write(tile[-CAPTION_PX:], word)
        caption = (
            f"{row['type']}, {row['severity']}, in {row['scenario']} ({row['id']}): {row['reason']}"
        )
        return _captioned(tiles, caption)

    def _views(self, row: Row, keyframe: int) -> list[Pixels]:
        grid = Decoder().compressed((self._folder / row["grid"]).read_bytes())
        views = np.hsplit(np.vsplit(grid, len(row["keyframes"]))[keyframe], len(CAMERAS))
        return [np.array(cv2.resize(view, (TILE_PX, TILE_PX)), np.uint8) for view in views]


def _write(strip: Pixels, text: str) -> None:
    for shade, thickness in ((0, 3), (255, 1)):
        origin = (4, CAPTION_PX - 6)
        cv2.putText(
            strip, text, origin, cv2.FONT_HERSHEY_SIMPLEX, 0.5, (shade,) * 3, thickness, cv2.LINE_AA
        )


def _captioned(tiles: list[Pixels], text: str) -> Pixels:
    strip = np.zeros((CAPTION_PX, len(tiles) * TILE_PX, 3), np.uint8)
    _write(strip, text)
    return np.vstack([strip, np.hstack(tiles)])


def _stack(strips: Iterable[Pixels]) -> bytes:
    return encode_jpeg(np.vstack(list(strips)), quality=80)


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
            fault = row["perturbation"] or {"level": "policy", "cause": "its own"}
            self.causes[fault["level"], fault["cause"]] += 1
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
        f"views at {recipe.fps} Hz. {_of_failures(recipe, counts)}",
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


def _of_failures(recipe: Recipe, counts: Counts) -> str:
    failures = counts.failures.total()
    if not recipe.has_twins:
        driver = f"the policy `{recipe.policy}`" if recipe.policy else "the skills"
        return f"The arm was moved by {driver} with no fault injected, and {failures} are failures."
    return (
        f"{failures} are failures, each with a successful twin from the same seed. Another "
        f"{counts.within_tolerance} were perturbed and stayed within tolerance, so they are "
        f"successes. Faults have strength {recipe.strength:g}."
    )


def _table(head: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    lines = [head, ["---"] * len(head), *rows]
    return "\n".join(f"| {' | '.join(map(str, line))} |" for line in lines)
