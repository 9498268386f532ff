"""Teaches a model of single pictures, and calibrates its pixel comparison."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import chain

import numpy as np

from labrobfail_supervisor.core.verdict import State
from labrobfail_supervisor.detectors.taught.backbone import Backbone
from labrobfail_supervisor.detectors.taught.memory_bank import MemoryBank
from labrobfail_supervisor.detectors.taught.model import StillsModel
from labrobfail_supervisor.detectors.taught.pixels.judge import PixelJudge
from labrobfail_supervisor.detectors.taught.pixels.pictures import Mask
from labrobfail_supervisor.detectors.taught.regions import Regions
from labrobfail_supervisor.detectors.taught.stills_judge import StillsJudge, still_readings
from labrobfail_supervisor.recordings.run import Run
from labrobfail_supervisor.teaching import limits, synthetic_failures
from labrobfail_supervisor.teaching.pixel_limits import calibrate_pixels
from labrobfail_supervisor.teaching.references import SAME_SCENE, ReferenceBuilder, gather
from labrobfail_supervisor.teaching.synthetic_failures import EditOutcome
from labrobfail_supervisor.teaching.threads import Track, in_parallel

MOST_ENCODED = 200
"""Of one view's pictures, so many go through the backbone."""


def teach_stills(
    runs: Sequence[Run],
    clips: Sequence[Run],
    rate: float,
    regions: Mapping[str, Regions],
    backbone: Backbone,
    track: Track,
) -> tuple[StillsModel, list[EditOutcome]]:
    """Return the model and its self-test."""
    shelves, variety = gather(runs, clips, regions, track)
    card, examiners = calibrate_pixels(runs, shelves, variety, rate, track)
    banks, found = {}, dict[str, float]()
    for name, shelf in shelves.items():
        examiner, count = examiners[name], len(shelf.groups)
        indices = np.linspace(0, count - 1, min(count, MOST_ENCODED)).round().astype(int)
        banks[name], peaks = _learn_view(name, shelf, examiner, indices, backbone, track)
        found |= {k: v for each in peaks for k, v in limits.limits(each, rate).items()}
    card = card.model_copy(update={"limits": found})
    model = StillsModel(card, examiners, banks, backbone)
    trials = in_parallel(
        lambda n: _trial(model, shelves, n),
        range(synthetic_failures.TRIALS),
        track,
        "Testing itself",
    )
    return model, list(chain(*trials))


def _learn_view(
    name: str,
    shelf: ReferenceBuilder,
    examiner: PixelJudge,
    indices: np.ndarray,
    backbone: Backbone,
    track: Track,
) -> tuple[MemoryBank, list[list[limits.Peaks]]]:
    """Return the bank, and each run's peaks as a known view and as a new one."""
    album, groups = shelf.album, shelf.groups[indices]
    features = np.array(
        list(
            in_parallel(
                lambda n: backbone.features(album.picture(n), album.view),
                indices.tolist(),
                track,
                f"Encoding {name}",
            )
        )
    )
    numbers = np.unique(groups)
    bank = MemoryBank.of([features[groups == group] for group in numbers])
    bank = replace(bank, groups=numbers[bank.groups])
    known: dict[int, dict[str, float]] = {}
    new: dict[int, dict[str, float]] = {}
    for index, group, own in zip(indices, groups, features, strict=True):
        if not (others := _others(shelf, index)).any():
            continue
        moment = album.steps[index], album.phases[index]
        passed = examiner.look(album.picture(index), moment, others)[0].state is State.OK
        alike = shelf.groups[album.gists @ album.gists[index] >= SAME_SCENE]
        for peaks, left_out in (
            (known, [group] if passed else numbers),
            (new, [group, *alike]),
        ):
            if (kept := ~np.isin(bank.groups, left_out)).any():
                highest = peaks.setdefault(group, {})
                for each in still_readings(
                    bank.only(kept).novelty(own), name, album.view, peaks is new
                ):
                    highest[each.channel] = max(each.value, highest.get(each.channel, 0.0))
    return bank, [list(each.values()) for each in (known, new) if len(each) > 1]


def _others(shelf: ReferenceBuilder, index: int) -> Mask:
    """The pictures of the other runs; if there is only one run, its other pictures."""
    others = shelf.groups != shelf.groups[index]
    return np.asarray(others if others.any() else np.arange(len(others)) != index)


def _trial(
    model: StillsModel, shelves: Mapping[str, ReferenceBuilder], number: int
) -> list[EditOutcome]:
    """Paste objects into a good picture, and judge it without its run where that passes it."""
    name = list(shelves)[number % len(shelves)]
    shelf, bank = shelves[name], model.banks[name]
    index = round(number * (len(shelf.groups) - 1) / (synthetic_failures.TRIALS - 1))
    album, others = shelf.album, _others(shelf, index)
    pixels, moment = album.picture(index), (album.steps[index], album.phases[index])
    kept = bank.groups != shelf.groups[index]
    judge = StillsJudge(replace(model, banks={name: bank.only(kept) if kept.any() else bank}))
    allowed: Mask | None = others
    if (
        not others.any()
        or judge.judge_view(name, pixels, moment, allowed=others).state is not State.OK
    ):
        # An alarm that the picture raises unedited would pass for a catch.
        judge, allowed = StillsJudge(model), None
    outcomes = []
    for kind, share in synthetic_failures.OBJECT_SHARES.items():
        spoiled = synthetic_failures.with_object(pixels, share, album.view, number)
        verdict = judge.judge_view(name, spoiled, moment, allowed=allowed)
        outcomes.append(
            EditOutcome.of(kind, verdict.state is not State.OK, spoiled, verdict.region)
        )
    return outcomes
