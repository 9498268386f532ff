"""What the benchmarks of `taught` share: teaching, and judging as `labrobfail review` does."""

import zlib
from collections.abc import Iterable, Sequence
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import cv2
import numpy as np

from labrobfail_supervisor.cameras.frames import Pixels
from labrobfail_supervisor.core.verdict import State
from labrobfail_supervisor.detectors.taught.backbone import Backbone
from labrobfail_supervisor.detectors.taught.detector import TaughtConfig
from labrobfail_supervisor.detectors.taught.model import save_model
from labrobfail_supervisor.recordings.run import Run
from labrobfail_supervisor.review.replay import NamedDetector, review
from labrobfail_supervisor.review.result import ReviewResult
from labrobfail_supervisor.teaching import teach as teaching

RATE = 0.05
REMEMBERED = 5000


def remember_features() -> None:
    """Put each picture through the backbone once. It changes no verdict, only the time."""
    compute, known = Backbone.features, dict[tuple[Any, ...], Any]()

    def features(backbone: Backbone, pixels: Pixels, view: Any) -> Any:
        key = zlib.crc32(np.ascontiguousarray(pixels).data), view.grid
        if (found := known.get(key)) is None:
            if len(known) > REMEMBERED:
                known.clear()
            found = known[key] = compute(backbone, pixels, view)
        return found

    Backbone.features = features
    teaching.build_graph = cache(teaching.build_graph)
    cv2.setNumThreads(0)


def taught_on(runs: Sequence[Run]) -> NamedDetector:
    with TemporaryDirectory() as folder:
        save_model(Path(folder), teaching.teach(runs, RATE)[0])
        config = TaughtConfig(model=Path(folder))
        return NamedDetector("taught", config, config.build())


def judged(runs: Iterable[Run], judge: NamedDetector) -> list[ReviewResult]:
    return [review(run, [judge]) for run in runs]


def alarmed(minutes: ReviewResult) -> bool:
    """On a good run, `unknown` is a false alarm too."""
    return minutes.verdict.state is not State.OK


def caught(minutes: ReviewResult, earliest_s: float = 0.0, latest_s: float = np.inf) -> bool:
    """Whether its first alarm is a failure, and was raised within those times."""
    first = minutes.alarms[0] if minutes.alarms else None
    failed = first is not None and first.verdict.state is State.FAILURE
    return failed and earliest_s <= first.raised_s <= latest_s


def measures(found: Iterable[ReviewResult]) -> dict[str, int]:
    """How often each measure raised the first alarm."""
    names = [m.alarms[0].verdict.extra.get("measure", "other") for m in found if m.alarms]
    return {name: names.count(name) for name in sorted(set(names))}
