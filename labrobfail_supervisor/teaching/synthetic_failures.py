"""The failures that `teach` edits into good runs to test a model, and what came of each."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from labrobfail_supervisor.cameras.decoding import encode_jpeg
from labrobfail_supervisor.cameras.frames import Pixels
from labrobfail_supervisor.cameras.overlay import marked
from labrobfail_supervisor.detectors.taught.card import SelfTestResult
from labrobfail_supervisor.detectors.taught.pixels import pictures
from labrobfail_supervisor.detectors.taught.pixels.references import View

TRIALS = 8
OBJECT_SHARES = {"object_1": 0.01, "object_3": 0.03, "object_10": 0.1, "object_30": 0.3}
WORDS = {
    **{
        kind: f"a new object over {share:.0%} of the picture"
        for kind, share in OBJECT_SHARES.items()
    },
    "stall": "an arm that stands still for a third of the run, or 6 s if that is longer",
    "reversal": "a run that turns back",
    "skip": "a run that skips a quarter of the task",
    "cut": "a run that ends after two thirds or less",
}
BLIND_BELOW = 1 / 3
SHOWN_PX = 280


@dataclass(frozen=True)
class EditOutcome:
    """The result of one edit. `jpeg` is the edited picture, with the region of any alarm."""

    kind: str
    caught: bool
    jpeg: bytes

    @classmethod
    def of(
        cls, kind: str, caught: bool, pixels: Pixels, region: tuple[float, ...] = ()
    ) -> "EditOutcome":
        return cls(kind, caught, encode_jpeg(marked(pixels, region, SHOWN_PX), 80))


def with_object(pixels: Pixels, share: float, view: View, seed: int) -> Pixels:
    """Return a copy with an object over that share of it, at a watched place that `seed` picks."""
    rng, (width, height) = np.random.default_rng(seed), pictures.size_of(pixels)
    side = min(round((share * width * height) ** 0.5), width, height)
    watched = np.argwhere(view.regions.watched((width, height)))
    top, left = (watched[rng.integers(len(watched))] - side // 2).clip(
        0, (height - side, width - side)
    )
    # Plain or mottled, by turns.
    shades = rng.integers(0, 256, 3) + seed % 2 * rng.normal(0, 40, (4, 4, 3))
    edited = pixels.copy()
    edited[top : top + side, left : left + side] = cv2.resize(shades, (side, side)).clip(0, 255)
    return edited


def tally(outcomes: Iterable[EditOutcome]) -> tuple[SelfTestResult, ...]:
    caught: dict[str, list[bool]] = {}
    for outcome in outcomes:
        caught.setdefault(outcome.kind, []).append(outcome.caught)
    return tuple(
        SelfTestResult(kind=kind, words=WORDS[kind], caught=sum(each), tried=len(each))
        for kind, each in caught.items()
    )


def is_blind(trials: Sequence[SelfTestResult]) -> bool:
    """Return whether a model misses most of the largest objects, or nearly all of everything."""
    largest = [trial.share < 0.5 for trial in trials if trial.kind == "object_30"]
    return any(largest) or sum(trial.share for trial in trials) < BLIND_BELOW * len(trials)
