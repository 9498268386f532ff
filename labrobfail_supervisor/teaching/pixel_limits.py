"""Calibrating the pixel comparison of a model of stills."""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from statistics import median_low

import numpy as np

from labrobfail_supervisor.cameras.frames import Pixels
from labrobfail_supervisor.core import conformal
from labrobfail_supervisor.core.verdict import State
from labrobfail_supervisor.detectors.taught.card import TaughtCard
from labrobfail_supervisor.detectors.taught.pixels.judge import PixelJudge
from labrobfail_supervisor.detectors.taught.pixels.pictures import Mask
from labrobfail_supervisor.detectors.taught.pixels.references import ReferencePictures, StepPhase
from labrobfail_supervisor.detectors.taught.pixels.refinement import refine
from labrobfail_supervisor.recordings.run import Run
from labrobfail_supervisor.teaching.references import ReferenceBuilder, named_shots
from labrobfail_supervisor.teaching.threads import Track
from labrobfail_supervisor.teaching.variety import Variety

MARGIN = 1.25
WIDEST_ALLOWANCE = 2.0
"""Beyond this, most failures would pass too."""
ODD_BEYOND = 4.0
"""A run whose score is this many times the usual one would set a threshold that nothing exceeds."""
FEWEST_USUAL, USUAL_SHARE = 5, 0.15
"""If so many runs are odd, that is how the cell varies."""
OTHER_STATION = 10.0
"""If a few runs usually score over this, each shows a station of its own, and not a variation."""

Trial = tuple[ReferencePictures, Pixels, StepPhase, Mask]
"""A picture, and the references that it may be compared with."""


def calibrate_pixels(
    runs: Sequence[Run],
    shelves: Mapping[str, ReferenceBuilder],
    variety: Variety,
    rate: float,
    track: Track,
) -> tuple[TaughtCard, dict[str, PixelJudge]]:
    basis = variety.basis(rate, conformal.runs_needed(rate))
    if several := basis["distinct_runs"] > 1:
        members = list(zip(runs, variety.groups, strict=True))
        each = [
            _score(_trials(r, n, shelves)) for r, n in track(members, "Leaving each out in turn")
        ]
        finite = [score for score in each if score < math.inf]
        if not basis["calibrated"] and median_low(finite or [1.0]) > OTHER_STATION:
            each = [math.inf if score > OTHER_STATION else score for score in each]
        scores = variety.worst_of_each(each)
    else:
        members, each, scores = [], [], [_score([trial]) for trial in _each_picture(shelves)]

    odd_beyond = ODD_BEYOND * median_low([score for score in scores if score < math.inf] or [1.0])
    varied = [score for score in scores if odd_beyond < score < math.inf]
    if len(varied) >= max(FEWEST_USUAL, USUAL_SHARE * len(scores)):
        odd_beyond = max(varied)
    common = [score for score in scores if score <= odd_beyond]
    threshold, allowance = conformal.bound(scores, rate), 1.0
    basis["calibrated"] &= several and threshold <= odd_beyond
    if not basis["calibrated"]:
        threshold = MARGIN * max(conformal.bound(common, rate), 1.0)
        odd = [m for m, score in zip(members, each, strict=True) if odd_beyond < score < math.inf]
        allowance = _allowance(odd, shelves, threshold)
    albums = {name: shelf.album for name, shelf in shelves.items()}
    steps = (str(step) for album in albums.values() for step in album.steps if step)
    card = TaughtCard(
        format=TaughtCard.NEWEST_FORMAT,
        threshold=threshold,
        allowance=allowance,
        lone_runs=len(scores) - len(common) if several else 0,
        pictures=sum(len(album.jpegs) for album in albums.values()),
        steps=tuple(dict.fromkeys(steps)),
        views={name: album.view for name, album in albums.items()},
        **basis,
    )
    return card, {name: PixelJudge(album, threshold, allowance) for name, album in albums.items()}


def _score(trials: Iterable[Trial]) -> float:
    """A threshold, of at least 1, at which none of them would raise an alarm."""
    threshold = 1.0
    for album, pixels, moment, allowed in trials:
        verdict, glance = PixelJudge(album, threshold).look(pixels, moment, allowed)
        if verdict.state is State.UNKNOWN:
            return math.inf
        if verdict.state is State.FAILURE:
            threshold = glance.ratio
    return threshold


def _allowance(
    odd: Sequence[tuple[Run, int]], shelves: Mapping[str, ReferenceBuilder], threshold: float
) -> float:
    """New edges in one good run may be a mistake. In several, they are how the cell varies."""
    shown: dict[int, float] = {}
    for run, group in odd:
        for album, pixels, moment, allowed in _trials(run, group, shelves):
            glance = album.glance(pixels, moment, threshold, allowed)
            if glance.ratio > threshold:
                excess = refine(glance, threshold, album.view).edges.excess
                shown[group] = max(excess, shown.get(group, 0.0))
    beyond = [excess for excess in shown.values() if excess > 1]
    return min(MARGIN * max(beyond), WIDEST_ALLOWANCE) if len(beyond) > 1 else 1.0


def _trials(run: Run, group: int, shelves: Mapping[str, ReferenceBuilder]) -> Iterator[Trial]:
    """Every frame, kept or not, as every frame of a later run will be judged."""
    for name, frame, moment in named_shots(run, shelves):
        yield shelves[name].album, frame.pixels, moment, shelves[name].groups != group


def _each_picture(shelves: Mapping[str, ReferenceBuilder]) -> Iterator[Trial]:
    for album in (shelf.album for shelf in shelves.values() if len(shelf.groups) > 1):
        indices = np.arange(len(album.jpegs))
        for index in indices.tolist():
            moment = album.steps[index], album.phases[index]
            yield album, album.picture(index), moment, indices != index
