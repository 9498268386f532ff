"""Chooses the reference pictures of each view from good runs, and learns how they vary."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from labrobfail_supervisor.cameras.decoding import Decoder
from labrobfail_supervisor.cameras.frames import Frame
from labrobfail_supervisor.core.errors import InputError
from labrobfail_supervisor.detectors.taught.backbone import STILL_PATCHES
from labrobfail_supervisor.detectors.taught.pixels import pictures, viewpoint
from labrobfail_supervisor.detectors.taught.pixels.references import (
    ReferencePictures,
    StepPhase,
    View,
    compare,
)
from labrobfail_supervisor.detectors.taught.regions import Regions
from labrobfail_supervisor.recordings.run import Run
from labrobfail_supervisor.teaching.sampling import KeptPicture, Sampler, shots
from labrobfail_supervisor.teaching.threads import Track
from labrobfail_supervisor.teaching.variety import RunFingerprint, Variety
from labrobfail_supervisor.teaching.views import read_views, view_names

MOST_PICTURES, FEWEST_A_RUN, MOST_A_RUN = 4000, 16, 400
"""Of one view."""
SAME_SCENE = 0.5
ROAMING_SHARE = 0.15
"""A camera roams if this share of the good runs show a scene that no other does."""


@dataclass(frozen=True, eq=False)
class GroupedReferences:
    """One view's reference pictures, and the group of runs that each is from."""

    references: ReferencePictures
    groups: NDArray[np.intp]


def named_frames(run: Run, views: Iterable[str]) -> Iterator[tuple[str, Frame, StepPhase]]:
    """Yield each frame that shows anything, under the model's name for its view."""
    names = view_names(run, views)
    for view, frame, step_phase in shots(run):
        yield names[view], frame, step_phase


def gather(
    runs: Sequence[Run], clips: Sequence[Run], regions: Mapping[str, Regions], track: Track
) -> tuple[dict[str, GroupedReferences], Variety]:
    """Return the references by view, and the variety of `runs`. The `clips` are one more group."""
    views = read_views(runs[0], regions, STILL_PATCHES)
    most = min(max(MOST_PICTURES // (len(runs) + len(clips)), FEWEST_A_RUN), MOST_A_RUN)
    kept: dict[str, list[list[KeptPicture]]] = {name: [] for name in views}
    fingerprints = []
    for run in track([*runs, *clips], "Reading the good runs"):
        samplers = {name: Sampler(view, most) for name, view in views.items()}
        fingerprint = RunFingerprint()
        for name, frame, step_phase in named_frames(run, views):
            samplers[name].add(frame.pixels, step_phase)
            fingerprint.add(name, frame.pixels)
        for name, each in kept.items():
            if not samplers[name].kept:
                raise InputError(f"{run.name} shows nothing: the camera {name} was covered or dark")
            each.append(samplers[name].kept)
        fingerprints.append(fingerprint)
    variety = Variety(fingerprints[: len(runs)])
    groups, timed = variety.groups + [len(runs)] * len(clips), all(run.timed for run in runs)
    by_view = {
        name: _grouped_references(views[name], kept[name], groups, timed)
        for name in track(list(views), "Learning how they vary")
    }
    return by_view, variety


def _grouped_references(
    view: View, runs: list[list[KeptPicture]], group_of: list[int], timed: bool
) -> GroupedReferences:
    samples = [sample for run in runs for sample in run]
    groups = np.repeat(group_of, [len(run) for run in runs])
    steps, phases = np.array([sample.step_phase for sample in samples]).T.copy()
    gists = np.array([sample.gist for sample in samples])
    cells = np.floor_divide(view.small[::-1], pictures.CELL_PX)
    variation = np.zeros((len(samples), *cells), np.float32)
    references = ReferencePictures(
        view, [sample.jpeg for sample in samples], steps, phases, gists, variation
    )
    for index, sample in enumerate(samples):
        # A scene that only one run shows still varies within that run.
        for others in (groups != groups[index], np.arange(len(samples)) != index):
            nearest, likeness = references.nearest(sample.gist, sample.step_phase, others)
            if likeness >= SAME_SCENE:
                pair = references.picture(index), references.picture(nearest[0])
                variation[index] = compare(view, *pair).ratios
                break
    rides = timed and np.mean([_rides(view, run) for run in runs]) > 0.5
    roams = not rides and _roams(references, groups)
    view = view.model_copy(update={"rides": bool(rides), "roams": roams})
    return GroupedReferences(replace(references, view=view), groups)


def _roams(references: ReferencePictures, groups: NDArray[np.intp]) -> bool:
    numbers, firsts = np.unique(groups, return_index=True)
    if len(numbers) < 3:
        return False
    scores = (
        references.coarse_score(references.picture(index), ("", ""), 0.0, groups != number)
        for number, index in zip(numbers, firsts, strict=True)
    )
    unmatched = sum(not viewpoint.repeats(coarse, references.view) for coarse in scores)
    return unmatched >= max(3, ROAMING_SHARE * len(numbers))


def _rides(view: View, run: list[KeptPicture]) -> bool:
    furthest = min(run, key=lambda sample: float(sample.gist @ run[0].gist))
    pair = (Decoder().compressed(sample.jpeg) for sample in (run[0], furthest))
    return bool(viewpoint.mismatch(compare(view, next(pair), next(pair)), view))
