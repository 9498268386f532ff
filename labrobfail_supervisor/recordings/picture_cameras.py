"""Telling the cameras of one run among pictures, by their names or by those of their folders."""

import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path

from labrobfail_supervisor.cameras.depth import named_as_depth
from labrobfail_supervisor.files import files_in, natural_order
from labrobfail_supervisor.recordings.footage import FrameSource
from labrobfail_supervisor.recordings.pictures import PICTURES, colour_pictures, lazy_pictures
from labrobfail_supervisor.recordings.storage.reader import ENDINGS
from labrobfail_supervisor.recordings.video import VIDEOS
from labrobfail_supervisor.recordings.view_names import CAMERA_WORD, MOST_CAMERAS

_WORD = re.compile(r"(?:cam|camera|view)[-_ ]?\d(?!\d)|[^\W\d_]+|\d+")
_DEPTH_WORDS = ("depth", "map", "maps", "vis", "aligned")


def picture_cameras(folder: Path, warn: Callable[[str], None]) -> dict[str, FrameSource]:
    """Split `front_01.jpg`, `wrist_01.jpg` and so on into views, if each moment has them all."""
    moments: dict[str, dict[tuple[str, ...], Path]] = {}
    files = colour_pictures(folder, warn)
    for file in files:
        words = _WORD.findall(file.stem.lower())
        own = list(filter(_names_a_camera, words))
        moment = tuple(word for word in words if word not in own)
        moments.setdefault("_".join(own), {})[moment] = file
    if not 1 < len(moments) <= MOST_CAMERAS or "" in moments or len(files) == len(moments):
        return {}
    first, *others = moments.values()
    if all(each.keys() == first.keys() for each in others) and len(first) * len(moments) == len(
        files
    ):
        return {view: partial(lazy_pictures, [*each.values()]) for view, each in moments.items()}
    warn(
        f"its pictures are named like the cameras {', '.join(moments)}, but do not pair up, so "
        "they were read as one camera's; for views, give each moment a picture from each camera"
    )
    return {}


def camera_folders(folders: Sequence[Path]) -> dict[str, Path]:
    """Return the colour folders as views, if named like cameras and of equal length."""
    words = [set(_WORD.findall(each.name.lower())) for each in folders]
    if len(folders) < 2 or len(folders) > 2 * MOST_CAMERAS:
        return {}
    shared = set.intersection(*words)
    own = set.union(*words) - shared
    if not own or not all(word in _DEPTH_WORDS or _names_a_camera(word) for word in own):
        return {}
    colour = sorted((each for each in folders if not named_as_depth(each.name)), key=natural_order)
    with suppress(OSError):
        counts = {len(files_in(each, PICTURES)) for each in colour}
        if len(counts) == 1 and counts.pop() > 1 and not any(map(_holds_runs, colour)):
            return {each.name: each for each in colour}
    return {}


def _holds_runs(folder: Path) -> bool:
    return bool(files_in(folder, (*VIDEOS, *ENDINGS))) or any(map(Path.is_dir, folder.iterdir()))


def _names_a_camera(word: str) -> bool:
    return bool(CAMERA_WORD.fullmatch(re.sub("[-_ ]", "", word)))
