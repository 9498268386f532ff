"""Runs the cases that an experiment's folder lacks, and writes its report."""

import hashlib
import json
import logging
from collections.abc import Callable
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import Any
from urllib.parse import quote

from labrobfail_supervisor.core.errors import InputError
from labrobfail_supervisor.detectors.taught.model import CARD
from labrobfail_supervisor.evaluation.experiment.cases import Case, Cases, ExperimentSettings
from labrobfail_supervisor.evaluation.experiment.conditions import run_case
from labrobfail_supervisor.evaluation.experiment.summary import Row, summarise
from labrobfail_supervisor.evaluation.experiment.teaching import teach_scenario
from labrobfail_supervisor.evaluation.fingerprints import code_fingerprint
from labrobfail_supervisor.evaluation.pages import render
from labrobfail_supervisor.files import read_text, require_empty, sole_writer, write_atomically
from labrobfail_supervisor.workers import Runner

SETTINGS = "experiment.json"


def stored(settings: ExperimentSettings) -> dict[str, Any]:
    scenarios = [p.model_dump(mode="json", exclude_unset=True) for p in settings.scenarios]
    detectors = settings.detectors.model_dump(mode="json", exclude_none=True)
    return settings.model_dump(mode="json") | {"scenarios": scenarios, "detectors": detectors}


def folder_name(settings: ExperimentSettings) -> str:
    """Name a folder by the settings and the code, so that the same command resumes."""
    text = json.dumps([stored(settings), code_fingerprint(settings.policy)])
    return "experiment-" + hashlib.sha256(text.encode()).hexdigest()[:8]


def run_experiment(
    settings: ExperimentSettings,
    episodes: int,
    folder: Path,
    run: Runner,
    progress: Callable[[int, int], None],
    videos: bool = False,
) -> dict[str, Any]:
    cases = Cases(settings)
    with sole_writer(folder, "experiment"):
        _require_same(folder, stored(settings))
        rows = {n: row for n in range(episodes) if (row := _read_row(_path(folder, n)))}
        missing = [number for number in range(episodes) if number not in rows]
        if any(row.get("code") != code_fingerprint(settings.policy) for row in rows.values()):
            other = f"{folder} holds episodes that another version of the code ran"
            if missing:
                raise InputError(f"{other}, so none can be added; give another folder")
            logging.getLogger(__name__).warning("%s, and this is their report", other)
        progress(len(rows), episodes)
        if missing:
            due = [replace(cases.case(number), filmed=videos) for number in missing]
            due = _with_models(due, folder, run)
            with closing(run(run_case, due)) as results:
                for row in results:
                    row["code"] = code_fingerprint(settings.policy)
                    for name, video in row["videos"].items():
                        row["videos"][name] = f"videos/{row['number']:06d}-{name}.mp4"
                        write_atomically(folder / row["videos"][name], video)
                    write_atomically(_path(folder, row["number"]), json.dumps(row).encode())
                    rows[row["number"]] = row
                    progress(len(rows), episodes)
        shown = {key: value for key, value in stored(settings).items() if key != "scenarios"}
        report = {
            "settings": shown,
            **summarise([rows[n] for n in range(episodes)], settings.latencies_s),
            "videos": _videos([rows[n] for n in range(episodes)]),
        }
        write_atomically(folder / "report.json", json.dumps(report, allow_nan=False).encode())
        write_atomically(folder / "report.html", render("experiment.html", report=report))
        write_atomically(folder / "plot.svg", render("plot.svg", report=report))
        if report["by_strength"]:
            write_atomically(folder / "strength.svg", render("strength.svg", report=report))
    return report | {"out": str(folder)}


def _videos(rows: list[Row]) -> list[dict[str, Any]]:
    return [
        {
            "episode": row["number"],
            "condition": name,
            "path": path,
            "what": row["arms"][name]["stop"] or "; ".join(row["arms"][name]["problems"]),
        }
        for row in rows
        for name, path in row.get("videos", {}).items()
    ]


def _with_models(cases: list[Case], folder: Path, run: Runner) -> list[Case]:
    """Teach the scenarios that have no model yet, if the experiment teaches."""
    if not cases[0].settings.teach:
        return cases

    def model_of(name: str) -> Path:
        return folder.resolve() / "models" / quote(name, safe="").replace(".", "%2E")

    by_name = {case.settings.scenarios[0].name: case.settings for case in cases}
    untaught = [each for name, each in by_name.items() if not (model_of(name) / CARD).exists()]
    if untaught:
        logging.getLogger(__name__).warning(
            "teaching %d scenarios, some minutes each", len(untaught)
        )
        with closing(run(teach_scenario, untaught)) as taught:
            for name, files in taught:
                for file, content in files.items():
                    write_atomically(model_of(name) / file, content)
    return [replace(case, model=model_of(case.settings.scenarios[0].name)) for case in cases]


def _path(folder: Path, number: int) -> Path:
    return folder / "episodes" / f"{number:06d}.json"


def _read_row(path: Path) -> Row | None:
    """One that is damaged is run again."""
    try:
        row: Row = json.loads(path.read_bytes())
        return row if row["arms"] and row["sweep"] else None
    except (FileNotFoundError, ValueError, LookupError, TypeError):
        return None


def _require_same(folder: Path, settings: dict[str, Any]) -> None:
    if not (folder / SETTINGS).exists():
        require_empty(folder, SETTINGS)
        write_atomically(folder / SETTINGS, json.dumps(settings).encode())
    try:
        # Through today's classes, so that keys added since it was written have their defaults.
        before = stored(ExperimentSettings.model_validate_json(read_text(folder / SETTINGS)))
    except ValueError as error:
        raise InputError(f"{folder / SETTINGS} is damaged: {error}") from error
    if differing := [key for key in settings if before.get(key) != settings[key]]:
        words = ", ".join(differing).replace(
            "fingerprint", "the files or the version of the detector or the policy"
        )
        raise InputError(
            f"{folder} holds an experiment that differs in {words}; give another folder"
        )
