"""Teaches a model of single pictures, and calibrates its pixel comparison."""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import chain
from statistics import median_low

import numpy as np

from labrobfail_supervisor.cameras.frames import Pixels
from labrobfail_supervisor.core import conformal
from labrobfail_supervisor.core.verdict import State
from labrobfail_supervisor.detectors.taught.backbone import Backbone
from labrobfail_supervisor.detectors.taught.card import TaughtCard
from labrobfail_supervisor.detectors.taught.memory_bank import MemoryBank
from labrobfail_supervisor.detectors.taught.model import StillsModel
from labrobfail_supervisor.detectors.taught.pixels.judge import PixelJudge
from labrobfail_supervisor.detectors.taught.pixels.pictures import Map, Mask
from labrobfail_supervisor.detectors.taught.pixels.references import ReferencePictures, StepPhase
from labrobfail_supervisor.detectors.taught.pixels.refinement import refine
from labrobfail_supervisor.detectors.taught.regions import Regions
from labrobfail_supervisor.detectors.taught.stills_judge import StillsJudge, still_readings
from labrobfail_supervisor.recordings.run import Run
from labrobfail_supervisor.teaching import limits, synthetic_failures
from labrobfail_supervisor.teaching.references import (
    SAME_SCENE,
    GroupedReferences,
    gather,
    named_frames,
)
from labrobfail_supervisor.teaching.synthetic_failures import EditOutcome
from labrobfail_supervisor.teaching.threads import Track, in_parallel
from labrobfail_supervisor.teaching.variety import Variety

MARGIN = 1.25
WIDEST_ALLOWANCE = 2.0
"""Beyond this, most failures would pass too."""
ODD_BEYOND = 4.0
"""A run whose score is this many times the usual one would set a threshold that nothing exceeds."""
FEWEST_USUAL, USUAL_SHARE = 5, 0.15
"""If so many runs are odd, that is how the cell varies."""
OTHER_STATION = 10.0
"""Among a few runs, one that scores over this shows a station of its own, and not a variation."""

Trial = tuple[ReferencePictures, Pixels, StepPhase, Mask]
"""A picture, and the references that it may be compared with."""
MOST_ENCODED = 200
"""Of one view's pictures, so many go through the backbone."""


def calibrate_pixels(
    runs: Sequence[Run],
    by_view: Mapping[str, GroupedReferences],
    variety: Variety,
    rate: float,
    track: Track,
) -> tuple[TaughtCard, dict[str, PixelJudge]]:
    basis = variety.basis(rate, conformal.runs_needed(rate))
    if several := basis["distinct_runs"] > 1:
        members = list(zip(runs, variety.groups, strict=True))
        each = [
            _score(_trials(r, n, by_view)) for r, n in track(members, "Leaving each out in turn")
        ]
        if not basis["calibrated"] and _typical(each) > OTHER_STATION:
            each = [math.inf if score > OTHER_STATION else score for score in each]
        scores = variety.worst_of_each(each)
    else:
        members, each, scores = [], [], [_score([trial]) for trial in _each_picture(by_view)]

    roams = any(grouped.references.view.roams for grouped in by_view.values())
    odd_beyond = _highest_usual(scores, math.inf if basis["calibrated"] or roams else OTHER_STATION)
    common = [score for score in scores if score <= odd_beyond]
    threshold, allowance = conformal.bound(scores, rate), 1.0
    basis["calibrated"] &= several and threshold <= odd_beyond
    if not basis["calibrated"]:
        threshold = MARGIN * max(conformal.bound(common, rate), 1.0)
        odd = [m for m, score in zip(members, each, strict=True) if odd_beyond < score < math.inf]
        allowance = _allowance(odd, by_view, threshold)
    pictures_of = {name: grouped.references for name, grouped in by_view.items()}
    steps = (str(step) for references in pictures_of.values() for step in references.steps if step)
    card = TaughtCard(
        format=TaughtCard.NEWEST_FORMAT,
        threshold=threshold,
        allowance=allowance,
        lone_runs=len(scores) - len(common) if several else 0,
        pictures=sum(len(references.jpegs) for references in pictures_of.values()),
        steps=tuple(dict.fromkeys(steps)),
        views={name: references.view for name, references in pictures_of.items()},
        **basis,
    )
    return card, {name: PixelJudge(pictures_of[name], threshold, allowance) for name in by_view}


def _typical(scores: Iterable[float]) -> float:
    return median_low([score for score in scores if score < math.inf] or [1.0])


def _highest_usual(scores: Sequence[float], varies_up_to: float) -> float:
    """Return the score beyond which a run is odd."""
    beyond = ODD_BEYOND * _typical(scores)
    varied = [score for score in scores if beyond < score < varies_up_to]
    return max(varied) if len(varied) >= max(FEWEST_USUAL, USUAL_SHARE * len(scores)) else beyond


def _score(trials: Iterable[Trial]) -> float:
    """A threshold, of at least 1, at which none of them would raise an alarm."""
    threshold = 1.0
    for references, pixels, step_phase, allowed in trials:
        verdict, coarse = PixelJudge(references, threshold).detect(pixels, step_phase, allowed)
        if verdict.state is State.UNKNOWN:
            return math.inf
        if verdict.state is State.FAILURE:
            threshold = coarse.ratio
    return threshold


def _allowance(
    odd: Sequence[tuple[Run, int]], by_view: Mapping[str, GroupedReferences], threshold: float
) -> float:
    """New edges in one good run may be a mistake. In several, they are how the cell varies."""
    shown: dict[int, float] = {}
    for run, group in odd:
        for references, pixels, step_phase, allowed in _trials(run, group, by_view):
            coarse = references.coarse_score(pixels, step_phase, threshold, allowed)
            if coarse.ratio > threshold:
                excess = refine(coarse, threshold, references.view).edges.excess
                shown[group] = max(excess, shown.get(group, 0.0))
    beyond = [excess for excess in shown.values() if excess > 1]
    return min(MARGIN * max(beyond), WIDEST_ALLOWANCE) if len(beyond) > 1 else 1.0


def _trials(run: Run, group: int, by_view: Mapping[str, GroupedReferences]) -> Iterator[Trial]:
    """Every frame, kept or not, as every frame of a later run will be judged."""
    for name, frame, step_phase in named_frames(run, by_view):
        yield by_view[name].references, frame.pixels, step_phase, by_view[name].groups != group


def _each_picture(by_view: Mapping[str, GroupedReferences]) -> Iterator[Trial]:
    for references in (each.references for each in by_view.values() if len(each.groups) > 1):
        indices = np.arange(len(references.jpegs))
        for index in indices.tolist():
            pixels, step_phase = references.picture(index), references.step_phase(index)
            yield references, pixels, step_phase, indices != index


def teach_stills(
    runs: Sequence[Run],
    clips: Sequence[Run],
    rate: float,
    regions: Mapping[str, Regions],
    backbone: Backbone,
    track: Track,
) -> tuple[StillsModel, list[EditOutcome]]:
    """Return the model and its self-test."""
    by_view, variety = gather(runs, clips, regions, track)
    card, pixel_judges = calibrate_pixels(runs, by_view, variety, rate, track)
    banks, found = {}, dict[str, float]()
    for name, grouped in by_view.items():
        pixel_judge, count = pixel_judges[name], len(grouped.groups)
        indices = np.linspace(0, count - 1, min(count, MOST_ENCODED)).round().astype(int)
        banks[name], peaks = _learn_view(name, grouped, pixel_judge, indices, backbone, track)
        found |= {k: v for each in peaks for k, v in limits.limits(each, rate).items()}
    card = card.model_copy(update={"limits": found})
    model = StillsModel(card, pixel_judges, banks, backbone)
    trials = in_parallel(
        lambda n: _self_test(model, by_view, n),
        range(synthetic_failures.TRIALS),
        track,
        "Testing itself",
    )
    return model, list(chain(*trials))


def _learn_view(
    name: str,
    grouped: GroupedReferences,
    pixel_judge: PixelJudge,
    indices: np.ndarray,
    backbone: Backbone,
    track: Track,
) -> tuple[MemoryBank, list[list[limits.Peaks]]]:
    """Return the bank, and each run's peaks as a known view and as a new one."""
    references, groups = grouped.references, grouped.groups[indices]

    def encode(index: int) -> Map:
        return backbone.features(references.picture(index), references.view)

    features = np.array(list(in_parallel(encode, indices.tolist(), track, f"Encoding {name}")))
    numbers = np.unique(groups)
    bank = MemoryBank.of([features[groups == group] for group in numbers])
    bank = replace(bank, groups=numbers[bank.groups])
    known: dict[int, dict[str, float]] = {}
    new: dict[int, dict[str, float]] = {}
    for index, group, own in zip(indices, groups, features, strict=True):
        if not (others := _others(grouped, index)).any():
            continue
        pixels, step_phase = references.picture(index), references.step_phase(index)
        passed = pixel_judge.detect(pixels, step_phase, others)[0].state is State.OK
        alike = grouped.groups[references.gists @ references.gists[index] >= SAME_SCENE]
        for peaks, left_out in ((known, [group] if passed else numbers), (new, [group, *alike])):
            if (kept := ~np.isin(bank.groups, left_out)).any():
                highest = peaks.setdefault(group, {})
                novelty = bank.only(kept).novelty(own)
                for each in still_readings(novelty, name, references.view, peaks is new):
                    highest[each.channel] = max(each.value, highest.get(each.channel, 0.0))
    return bank, [list(each.values()) for each in (known, new) if len(each) > 1]


def _others(grouped: GroupedReferences, index: int) -> Mask:
    """The pictures of the other runs; if there is only one run, its other pictures."""
    others = grouped.groups != grouped.groups[index]
    return np.asarray(others if others.any() else np.arange(len(others)) != index)


def _self_test(
    model: StillsModel, by_view: Mapping[str, GroupedReferences], number: int
) -> list[EditOutcome]:
    """Paste objects into a good picture, and judge it without its run where that passes it."""
    name = list(by_view)[number % len(by_view)]
    grouped, bank = by_view[name], model.banks[name]
    index = round(number * (len(grouped.groups) - 1) / (synthetic_failures.TRIALS - 1))
    references, others = grouped.references, _others(grouped, index)
    pixels, step_phase = references.picture(index), references.step_phase(index)
    kept = bank.groups != grouped.groups[index]
    judge = StillsJudge(replace(model, banks={name: bank.only(kept) if kept.any() else bank}))
    allowed: Mask | None = others
    if (
        not others.any()
        or judge.judge_view(name, pixels, step_phase, allowed=others).state is not State.OK
    ):
        # An alarm that the picture raises unedited would pass for a catch.
        judge, allowed = StillsJudge(model), None
    outcomes = []
    for kind, share in synthetic_failures.OBJECT_SHARES.items():
        edited = synthetic_failures.with_object(pixels, share, references.view, number)
        verdict = judge.judge_view(name, edited, step_phase, allowed=allowed)
        outcomes.append(EditOutcome.of(kind, verdict.state is not State.OK, edited, verdict.region))
    return outcomes
