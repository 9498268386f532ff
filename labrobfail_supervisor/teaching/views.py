"""The views of a model, as the first good run shows them."""

from collections.abc import Iterable, Mapping

from labrobfail_supervisor.cameras.frames import FrameSet, Pixels
from labrobfail_supervisor.core.errors import InputError, not_one_of
from labrobfail_supervisor.detectors.taught.backbone import grid_for
from labrobfail_supervisor.detectors.taught.pixels import pictures
from labrobfail_supervisor.detectors.taught.pixels.references import View
from labrobfail_supervisor.detectors.taught.regions import Regions
from labrobfail_supervisor.recordings.run import Run


def read_views(run: Run, regions: Mapping[str, Regions], patches: int) -> dict[str, View]:
    """Return a run's views. `regions` are by view, or under "" for every view."""
    for name in regions.keys() - {"", *run.cameras}:
        raise InputError(f"a region is of an {not_one_of('view', name, run.cameras)}")
    first: dict[str, Pixels] = {}
    for frames in (message for message in run if isinstance(message, FrameSet)):
        first = {name: frame.pixels for name, frame in frames.frames.items()} | first
        if first.keys() == run.cameras.keys():
            return {
                name: _view(name, topic, first[name], regions, patches)
                for name, topic in run.cameras.items()
            }
    raise InputError(f"{run.name} has no frame of {', '.join(run.cameras.keys() - first.keys())}")


def view_names(run: Run, views: Iterable[str]) -> dict[str, str]:
    """Return the model's name for each of a run's cameras. A lone view needs no name."""
    names = list(views)
    if len(run.cameras) == len(names) == 1:
        return dict.fromkeys(run.cameras, names[0])
    if run.cameras.keys() != set(names):
        raise InputError(
            f"{run.name} has the views {', '.join(run.cameras)}, but the first run has "
            f"{', '.join(names)}; choose with --camera"
        )
    return {name: name for name in names}


def _view(
    name: str, topic: str, pixels: Pixels, regions: Mapping[str, Regions], patches: int
) -> View:
    given = [regions[key] for key in ("", name) if key in regions]
    own = Regions(
        watch=tuple(box for each in given for box in each.watch),
        ignore=tuple(box for each in given for box in each.ignore),
    )
    shape = pictures.size_of(pixels)
    size = pictures.sized(shape, min(max(*shape, pictures.SMALL_PX), pictures.FINE_PX))
    view = View(topic=topic, size=size, regions=own, grid=grid_for(shape, patches))
    if min(view.small) < 2 * pictures.CELL_PX:
        raise InputError(f"the view {name} is {shape[0]}x{shape[1]}, which is too narrow to teach")
    if not (own.watched(view.small).any() and own.watched(view.grid).any()):
        raise InputError(f"the regions leave nothing of the view {name} to watch")
    return view
