"""Chooses the reference pictures of each view from good runs, and learns how they vary."""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

import cv2
import numpy as np
from numpy.typing import NDArray

from labrobfail_supervisor.cameras.decoding import Decoder, encode_jpeg
from labrobfail_supervisor.cameras.frames import Frame, FrameSet, Pixels
from labrobfail_supervisor.cameras.health import is_covered
from labrobfail_supervisor.core.errors import InputError
from labrobfail_supervisor.core.signals import StepEvent
from labrobfail_supervisor.detectors.taught.backbone import STILL_PATCHES
from labrobfail_supervisor.detectors.taught.pixels import pictures, viewpoint
from labrobfail_supervisor.detectors.taught.pixels.pictures import Map
from labrobfail_supervisor.detectors.taught.pixels.references import (
    ReferencePictures,
    StepPhase,
    View,
    compare,
    step_phase_of,
)
from labrobfail_supervisor.detectors.taught.regions import Regions
from labrobfail_supervisor.recordings.run import Run
from labrobfail_supervisor.supervision.progress import Progress
from labrobfail_supervisor.teaching.threads import Track
from labrobfail_supervisor.teaching.variety import RunFingerprint, Variety
from labrobfail_supervisor.teaching.views import read_views, view_names

MOST_PICTURES, FEWEST_A_RUN, MOST_A_RUN = 4000, 16, 400
"""Of one view."""
SAME_SCENE = 0.5
ROAMING_SHARE = 0.15
"""A camera roams if this share of the good runs show a scene that no other does."""

REPEAT_LEVELS = 8
"""A picture whose every small pixel is this near to the last one kept shows nothing new."""


def visible_frames(run: Run) -> Iterator[tuple[str, Frame, StepPhase]]:
    """Yield each frame that shows anything, with its view's name, its step and its phase."""
    progress = Progress(None)
    for message in run:
        if isinstance(message, StepEvent):
            progress.on_event(message)
        elif isinstance(message, FrameSet):
            for view, frame in message.frames.items():
                if not is_covered(frame.pixels):
                    yield view, frame, step_phase_of(progress.event)


@dataclass(eq=False)
class KeptPicture:
    """A chosen picture. `novelty` is its distance from the last, or infinite in a new phase."""

    jpeg: bytes
    step_phase: StepPhase
    gist: Map
    novelty: float


class Sampler:
    """Keeps at most `most` pictures of a run, evenly spaced by how much has changed."""

    def __init__(self, view: View, most: int) -> None:
        self.kept: list[KeptPicture] = []
        self._view, self._most = view, most
        self._last: Pixels | None = None

    def add(self, pixels: Pixels, step_phase: StepPhase) -> None:
        picture = pictures.resized(pixels, self._view.size)
        small = pictures.resized(picture, self._view.small)
        calm = np.asarray(cv2.blur(small, (3, 3)), np.uint8)
        goes_on = self._last is not None and self.kept[-1].step_phase == step_phase
        if goes_on and self._last is not None:
            watched = self._view.regions.watched(self._view.small)
            if cv2.absdiff(calm, self._last)[watched].max(initial=0) <= REPEAT_LEVELS:
                return
        self._last, gist = calm, self._view.gist(small)
        novelty = float(np.linalg.norm(gist - self.kept[-1].gist)) if goes_on else math.inf
        self.kept.append(KeptPicture(encode_jpeg(picture, 92), step_phase, gist, novelty))
        if len(self.kept) > self._most:
            dullest = min(range(1, len(self.kept) - 1), key=lambda n: self.kept[n].novelty)
            self.kept[dullest + 1].novelty += self.kept[dullest].novelty
            del self.kept[dullest]


@dataclass(frozen=True, eq=False)
class GroupedReferences:
    """One view's reference pictures, and the group of runs that each is from."""

    references: ReferencePictures
    groups: NDArray[np.intp]


def named_frames(run: Run, views: Iterable[str]) -> Iterator[tuple[str, Frame, StepPhase]]:
    """Yield each frame that shows anything, under the model's name for its view."""
    names = view_names(run, views)
    for view, frame, step_phase in visible_frames(run):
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
    rides = timed and np.mean([_is_on_the_arm(view, run) for run in runs]) > 0.5
    roams = not rides and _viewpoint_varies(references, groups)
    view = view.model_copy(update={"rides": bool(rides), "roams": roams})
    return GroupedReferences(replace(references, view=view), groups)


def _viewpoint_varies(references: ReferencePictures, groups: NDArray[np.intp]) -> bool:
    numbers, firsts = np.unique(groups, return_index=True)
    if len(numbers) < 3:
        return False
    scores = (
        references.coarse_score(references.picture(index), ("", ""), 0.0, groups != number)
        for number, index in zip(numbers, firsts, strict=True)
    )
    unmatched = sum(not viewpoint.repeats(coarse, references.view) for coarse in scores)
    return unmatched >= max(3, ROAMING_SHARE * len(numbers))


def _is_on_the_arm(view: View, run: list[KeptPicture]) -> bool:
    furthest = min(run, key=lambda sample: float(sample.gist @ run[0].gist))
    pair = (Decoder().compressed(sample.jpeg) for sample in (run[0], furthest))
    return bool(viewpoint.mismatch(compare(view, next(pair), next(pair)), view))
