"""Running the benchmark on a data set, and writing its report."""

import base64
import json
from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from labrobfail_supervisor.cameras.decoding import Decoder, encode_jpeg
from labrobfail_supervisor.cameras.sim_mounts import CAMERAS
from labrobfail_supervisor.core.errors import InputError
from labrobfail_supervisor.core.verdict import State
from labrobfail_supervisor.datagen.index import IndexEntry, equal_lengths
from labrobfail_supervisor.datagen.plan import Recipe
from labrobfail_supervisor.datagen.store import read_data_set
from labrobfail_supervisor.evaluation.bench import scoring
from labrobfail_supervisor.evaluation.bench.answering import Answer, EpisodeInput, answer
from labrobfail_supervisor.evaluation.bench.checkpoint import Checkpoint
from labrobfail_supervisor.evaluation.bench.scoring import EpisodeResult
from labrobfail_supervisor.evaluation.pages import render
from labrobfail_supervisor.files import write_atomically
from labrobfail_supervisor.recordings.fields import verdict_json
from labrobfail_supervisor.stepped.labelling import REACTION_S, is_rescued
from labrobfail_supervisor.supervision.config import Detectors
from labrobfail_supervisor.workers import Runner

EACH = 6


def worst_cases(results: list[EpisodeResult]) -> list[dict[str, Any]]:
    """Return the gravest misses, false alarms and misnamed failures."""
    wrong = [r for r in results if not r.right(r.answer.verdict.state)]
    misnamed = [r for r in results if r.named.failure_type not in (None, r.entry.type)]
    groups = {
        "missed": [r for r in wrong if r.entry.failure],
        "false alarm": [r for r in wrong if not r.entry.failure],
        "misnamed": [r for r in misnamed if r.entry.failure],
    }
    return [
        {
            "error": error,
            "id": result.entry.id,
            "scenario": result.entry.scenario,
            "grid": result.entry.grid,
            "keyframe": result.entry.keyframe_at(result.entry.onset_s or result.onset_s or 0.0),
            "truth": _words(result.entry.severity, result.entry.type, result.entry.reason),
            "answer": _words(
                result.named.severity, result.named.failure_type, result.answer.verdict.reason
            ),
        }
        for error, group in groups.items()
        for result in sorted(group, key=_gravity, reverse=True)[:EACH]
    ]


def picture_of(folder: Path, case: dict[str, Any]) -> str:
    """Return a case's keyframe and its last one as a data URL, or nothing if the grid is gone."""
    try:
        grid = Decoder().compressed((folder / case["grid"]).read_bytes())
    except (InputError, OSError):
        return ""
    side = grid.shape[1] // len(CAMERAS)
    strip = np.hstack([grid[min(case["keyframe"] * side, len(grid) - side) :][:side], grid[-side:]])
    return "data:image/jpeg;base64," + base64.b64encode(encode_jpeg(strip, 95)).decode()


def _gravity(result: EpisodeResult) -> int:
    severity = result.entry.severity or result.named.severity
    return severity.rank if severity else -1


def _words(*parts: object) -> str:
    return ", ".join(str(part) for part in parts if part) or "ok"


INPUTS = ("cameras", "all", "blind")


@dataclass(frozen=True)
class _Job:
    """With a `recipe`, which holds the episode's scenario, the correction is tried out."""

    entry: IndexEntry
    episode: EpisodeInput
    detectors: Detectors
    recipe: Recipe | None


def run_bench(
    folder: Path,
    detectors: Detectors,
    inputs: str,
    rescue: bool,
    out: Path,
    run: Runner,
    progress: Callable[[int, int], None],
) -> dict[str, Any]:
    """Score a detector on a data set, write the report and return it.

    `out` gets the suffixes .json and .html. The first also has each episode's answer.
    A run that was interrupted goes on from the answers that it had.
    """
    recipe, entries = read_data_set(folder)
    name = next(name for name, config in detectors if config)
    if name == "rules" and inputs == "cameras":
        raise InputError("`rules` looks at no pictures; give --inputs all")
    rescue &= not recipe.policy  # A correction is tried on the skills, which did not make these.
    out.parent.mkdir(parents=True, exist_ok=True)
    checkpoint = Checkpoint(out, folder, detectors, [inputs, rescue])
    if inputs == "blind":
        from labrobfail_supervisor.evaluation.bench.blind import blind_answers

        name, results = "blind control", list(map(EpisodeResult, entries, blind_answers(entries)))
    else:
        lengths = equal_lengths(entries)

        def job(entry: IndexEntry) -> _Job:
            times_s = [key.time_s for key in entry.keyframes]
            shown = (folder / entry.bag, entry.protocol, inputs == "cameras", times_s)
            episode = EpisodeInput(*shown, *lengths[entry.id])
            own = tuple(
                protocol for protocol in recipe.scenarios if protocol.name == entry.scenario
            )
            return _Job(
                entry,
                episode,
                detectors,
                recipe.model_copy(update={"scenarios": own}) if rescue and own else None,
            )

        with checkpoint.opened(entries) as results:
            progress(len(results), len(entries))
            done = {result.entry.id for result in results}
            with closing(run(_judge, (job(e) for e in entries if e.id not in done))) as judged:
                for result in judged:
                    checkpoint.add(result)
                    results.append(result)
                    progress(len(results), len(entries))
        results.sort(key=lambda result: result.entry.id)
    settings = {} if inputs == "blind" else getattr(detectors, name).model_dump(mode="json")
    report = {
        "detector": name,
        "settings": settings,
        "inputs": inputs,
        "split": recipe.split,
        **_summary(results),
    }
    pictures = [picture_of(folder, case) for case in report["worst"]]
    stored = json.dumps(report | {"answers": list(map(_line, results))}, allow_nan=False)
    paths = {kind: out.with_name(f"{out.name}.{kind}") for kind in ("json", "html")}
    write_atomically(paths["json"], stored.encode())
    write_atomically(paths["html"], render("bench.html", report=report, pictures=pictures))
    checkpoint.remove()
    return report | {kind: str(path) for kind, path in paths.items()}


def _judge(job: _Job) -> EpisodeResult:
    cv2.setNumThreads(0)
    config = next(config for _, config in job.detectors if config)
    given = answer(job.episode, detector := config.build(), config)
    if job.recipe is None:
        return EpisodeResult(job.entry, given)
    return EpisodeResult(
        job.entry, given, _rescues(job.recipe, job.entry, given, detector.cadence != "keyframes")
    )


def _rescues(recipe: Recipe, entry: IndexEntry, given: Answer, watched: bool) -> bool | None:
    """Try its first correction, at the time of its alarm if it `watched`, else of its onset."""
    if entry.goal_met or not entry.correction:
        return None
    result = EpisodeResult(entry, given)
    verdict, at_s = (given.alarm, given.alarm_s) if watched else (result.named, result.onset_s)
    if verdict is None or (remedy := verdict.remedy) is None or at_s is None:
        return False
    bench = recipe.bench(recipe.scenarios[0], entry.seed, entry.fault)
    try:
        return is_rescued(bench, remedy, at_s - REACTION_S * watched)
    except InputError:
        return False


def _summary(results: list[EpisodeResult]) -> dict[str, Any]:
    figures = scoring.figures(results)
    judging_s = [seconds for result in results for seconds in result.answer.judging_s]
    doubts = [r.answer.verdict.reason for r in results if r.answer.verdict.state is State.UNKNOWN]
    return {
        "episodes": len(results),
        "failures": sum(result.entry.failure for result in results),
        **{key: figure["value"] for key, figure in figures.items()},
        "verdict_median_ms": round(1000 * float(np.median(judging_s)), 2) if judging_s else None,
        "first_unknown": next(iter(doubts), None),
        "figures": figures,
        "by_type": scoring.by_type(results),
        "confusions": scoring.confusions(results),
        "worst": worst_cases(results),
    }


def _line(result: EpisodeResult) -> dict[str, Any]:
    return {
        "id": result.entry.id,
        **verdict_json(result.answer.verdict),
        "state_when_cut": result.answer.cut_state,
        "onset_s": result.onset_s,
        "alarm_s": result.answer.alarm_s,
        "rescued": result.rescued,
    }
