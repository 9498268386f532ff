"""A picture, or a folder of them, as a stream of frames."""

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from labrobfail_supervisor.cameras.decoding import Decoder, read_samples
from labrobfail_supervisor.cameras.depth import looks_like_depth, named_as_depth
from labrobfail_supervisor.cameras.frames import Pixels
from labrobfail_supervisor.core.errors import InputError
from labrobfail_supervisor.files import files_in, require_file
from labrobfail_supervisor.recordings.picture_order import in_order_taken
from labrobfail_supervisor.recordings.picture_pages import pages
from labrobfail_supervisor.recordings.tracks import LazyFrame, MakePixels, unreadable

PICTURES = (
    *(".jpg", ".jpeg", ".jpe", ".jfif", ".png", ".apng", ".bmp", ".tif", ".tiff", ".webp"),
    *(".pgm", ".ppm"),
)
STILL_PERIOD_S = 1.0
LARGEST_PICTURE_BYTES = 600_000_000
_DEEP_GREY_PNG = slice(24, 26), b"\x10\0"


def colour_pictures(path: Path, warn: Callable[[str], None]) -> list[Path]:
    """Return the picture, or a folder's in the order of their taking, without those of depth."""
    files = files_in(path, PICTURES)
    kinds: dict[str, list[Path]] = {}
    for file in files if path.is_dir() else ():
        kinds.setdefault(re.sub(r"\d+", "0", file.name.lower()), []).append(file)
    deep = {file for kind in kinds.values() for file in _deep_grey(kind)}
    depth = {file for file in deep if named_as_depth(f"{path.name}/{file.name}")}
    if len(deep) < len(files):
        depth |= set(filter(_holds_depth, deep - depth))
    # Depth that was made a picture for people has only its name. A lone `wrong_depth.jpg` is none.
    if not all(map(named_as_depth, kinds)):
        series = [kind for name, kind in kinds.items() if named_as_depth(name) and len(kind) > 1]
        depth.update(*series)
    if depth:
        warn(f"{len(depth)} depth images were left out, such as {min(depth).name}")
    return in_order_taken([file for file in files if file not in depth], warn)


def lazy_pictures(files: Sequence[Path]) -> Iterator[LazyFrame]:
    """Yield every page of each file. They are taken to be `STILL_PERIOD_S` apart."""
    decoder = Decoder(thorough=True)
    for number, pixels in enumerate(chain.from_iterable(_pages(file, decoder) for file in files)):
        yield LazyFrame(number * STILL_PERIOD_S, pixels)


def _pages(file: Path, decoder: Decoder) -> Iterator[MakePixels]:
    def named(pixels: MakePixels) -> Pixels:
        try:
            return pixels()
        except InputError as error:
            raise InputError(f"cannot read the picture {file}: {error}") from error

    try:
        require_file(file, LARGEST_PICTURE_BYTES)
        yield from (partial(named, page) for page in pages(file.read_bytes(), decoder))
    except (InputError, OSError) as error:
        yield partial(named, unreadable(str(error)))


def _deep_grey(kind: list[Path]) -> list[Path]:
    """A PNG's header tells. Of other files that are named alike, the first stands for all."""
    if kind[0].suffix.lower() not in (".tif", ".tiff", ".pgm"):
        return list(filter(_is_deep_grey_png, kind))
    with suppress(InputError, OSError):
        samples = _samples(kind[0])
        return kind if samples.dtype != np.uint8 and not np.ptp(samples[::4, ::4], 2).any() else []
    return []


def _samples(file: Path) -> NDArray[Any]:
    require_file(file, LARGEST_PICTURE_BYTES)
    return read_samples(file.read_bytes())


def _is_deep_grey_png(file: Path) -> bool:
    with suppress(OSError), file.open("rb") as source:
        place, kind = _DEEP_GREY_PNG
        return (head := source.read(place.stop)).startswith(b"\x89PNG") and head[place] == kind
    return False


def _holds_depth(file: Path) -> bool:
    with suppress(InputError, OSError):
        return looks_like_depth(_samples(file))
    return False
