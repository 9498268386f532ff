"""Gathering good runs into an album for each view."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from labrobfail_supervisor.core.decoding import Decoder
from labrobfail_supervisor.core.errors import InputError, not_one_of
from labrobfail_supervisor.core.frames import Frame
from labrobfail_supervisor.detectors.taught import pictures, viewpoint
from labrobfail_supervisor.detectors.taught.album import Album, Moment, View
from labrobfail_supervisor.detectors.taught.regions import Regions
from labrobfail_supervisor.recordings.run import Run
from labrobfail_supervisor.teaching.sampling import Sample, Sampler, shots
from labrobfail_supervisor.teaching.variety import Print, Variety

MOST_PICTURES, FEWEST_A_RUN, MOST_A_RUN = 4000, 16, 400
"""Of one view."""
SAME_SCENE = 0.5

Track = Callable[[Sequence[Any], str], Iterable[Any]]
"""Shows progress through some work, under a title."""


@dataclass(frozen=True, eq=False)
class Shelf:
    """An album, and which group of runs each of its pictures is from."""

    album: Album
    groups: NDArray[np.intp]


def named_shots(run: Run, views: Iterable[str]) -> Iterator[tuple[str, Frame, Moment]]:
    """Under the model's names. A lone view needs no name to be known by."""
    names = list(views)
    if len(run.cameras) != len(names) or (len(names) > 1 and run.cameras.keys() != set(names)):
        raise InputError(
            f"{run.name} has the views {', '.join(run.cameras)}, but the first run has "
            f"{', '.join(names)}; choose with --camera"
        )
    for view, frame, moment in shots(run):
        yield names[0] if len(names) == 1 else view, frame, moment


def gather(
    runs: Sequence[Run], regions: Mapping[str, Regions], track: Track
) -> tuple[dict[str, Shelf], Variety]:
    """`regions` are by view, or under "" for every view."""
    topics = runs[0].cameras
    for name in regions.keys() - {"", *topics}:
        raise InputError(f"a region is of an {not_one_of('view', name, topics)}")
    most = min(max(MOST_PICTURES // len(runs), FEWEST_A_RUN), MOST_A_RUN)
    views: dict[str, View] = {}
    kept: dict[str, list[list[Sample]]] = {name: [] for name in topics}
    prints = []
    for run in track(runs, "Reading the good runs"):
        samplers, whole = dict[str, Sampler](), Print()
        for name, frame, moment in named_shots(run, topics):
            if name not in views:
                views[name] = _view(name, topics[name], frame, regions)
            samplers.setdefault(name, Sampler(views[name], most)).add(frame.pixels, moment)
            whole.add(name, frame.pixels)
        for name, each in kept.items():
            if name not in samplers:
                raise InputError(f"{run.name} shows nothing: the camera {name} was covered or dark")
            each.append(samplers[name].kept)
        prints.append(whole)
    variety = Variety(prints)
    timed = all(run.timed for run in runs)
    shelves = {
        name: _shelf(views[name], kept[name], variety.groups, timed)
        for name in track(list(topics), "Learning how they vary")
    }
    return shelves, variety


def _view(name: str, topic: str, frame: Frame, regions: Mapping[str, Regions]) -> View:
    given = [regions[key] for key in ("", name) if key in regions]
    watch, ignore = (
        [box for each in given for box in getattr(each, k)] for k in ("watch", "ignore")
    )
    shape = pictures.size_of(frame.pixels)
    size = pictures.sized(shape, min(max(*shape, pictures.SMALL_PX), pictures.FINE_PX))
    view = View(topic=topic, size=size, regions=Regions(watch=tuple(watch), ignore=tuple(ignore)))
    if not view.regions.watched(view.small).any():
        raise InputError(f"the regions leave nothing of the view {name} to watch")
    return view


def _shelf(view: View, runs: list[list[Sample]], group_of: list[int], timed: bool) -> Shelf:
    samples = [sample for run in runs for sample in run]
    groups = np.repeat(group_of, [len(run) for run in runs])
    steps, phases = np.array([sample.moment for sample in samples]).T.copy()
    gists = np.array([sample.gist for sample in samples])
    cells = np.floor_divide(view.small[::-1], pictures.CELL_PX)
    variation = np.zeros((len(samples), *cells), np.float32)
    album = Album(view, [sample.jpeg for sample in samples], steps, phases, gists, variation)
    for index, sample in enumerate(samples):
        # A scene that only one run shows still varies within that run.
        for others in (groups != groups[index], np.arange(len(samples)) != index):
            nearest, likeness = album.nearest(sample.gist, sample.moment, others)
            if likeness >= SAME_SCENE:
                pair = album.picture(index), album.picture(nearest[0])
                variation[index] = album.compare(*pair).ratios
                break
    rides = timed and np.mean([_rides(album, run) for run in runs]) > 0.5
    return Shelf(replace(album, view=view.model_copy(update={"rides": bool(rides)})), groups)


def _rides(album: Album, run: list[Sample]) -> bool:
    furthest = min(run, key=lambda sample: float(sample.gist @ run[0].gist))
    pair = (Decoder().compressed(sample.jpeg) for sample in (run[0], furthest))
    return bool(viewpoint.complaint(album.compare(next(pair), next(pair)), album.view))
