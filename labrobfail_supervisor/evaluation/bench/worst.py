"""The cases to look at first, each with a strip of its keyframes."""

import base64
from pathlib import Path
from typing import Any

import numpy as np

from labrobfail_supervisor.cameras.decoding import Decoder, encode_jpeg
from labrobfail_supervisor.cameras.sim_mounts import CAMERAS
from labrobfail_supervisor.core.errors import InputError
from labrobfail_supervisor.evaluation.bench.scoring import EpisodeResult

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
