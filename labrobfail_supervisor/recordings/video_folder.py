"""Whether the videos of a folder are the cameras of one run, or a run each."""

import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from itertools import islice
from pathlib import Path

from labrobfail_supervisor.cameras.depth import named_as_depth
from labrobfail_supervisor.core.errors import InputError
from labrobfail_supervisor.files import files_in
from labrobfail_supervisor.recordings.joints_csv import joint_tables
from labrobfail_supervisor.recordings.video import VIDEOS, holds_depth, video_length
from labrobfail_supervisor.recordings.view_names import CAMERA_WORD, MOST_CAMERAS, find_view

MOST_SIBLINGS = 200
_RUN = re.compile(
    r"(run|episode|ep|take|trial|try|demo|rollout|attempt|test|traj|trajectory|clip|rec|recording"
    r"|img|vid|mvi|mov|dsc|pxl|gopr|gx|gh|good|bad|ok|fail|failed|failure|success)\d*"
)
_DATE = re.compile(r"(?<!\d)20\d\d[-_.]?[01]\d[-_.]?[0-3]\d(?!\d)")


def colour_videos(folder: Path) -> list[Path]:
    """The folder's videos in natural order, but for those of a camera's depth."""
    videos = files_in(folder, VIDEOS)

    def rest(video: Path) -> tuple[str, ...]:
        return tuple(re.findall(r"[a-z]+|\d+", re.sub("depth|rgb|colou?r", "", video.stem.lower())))

    colour = {rest(video) for video in videos if not named_as_depth(video.stem)}
    # `wrong_depth.mp4` is a run.
    return [
        video
        for video in videos
        if not named_as_depth(video.stem)
        or not (rest(video) in colour or all(map(_is_camera_word, rest(video))))
        if len(videos) == 1 or not holds_depth(video)
    ]


def names_a_camera(video: Path) -> bool:
    """Return whether a video is named as a camera: `wrist.mp4`, but not `wrist_run3.mp4`."""
    words = _words(video)
    numbered_run = any(map(_RUN.fullmatch, words)) or _DATE.search(video.stem)
    return any(map(CAMERA_WORD.fullmatch, words)) and not numbered_run


def are_cameras(videos: Sequence[Path], cameras: Mapping[str, str]) -> bool:
    """Return whether a folder's videos are one run's cameras. Raises InputError if unclear."""
    folder, stems = videos[0].parent, {video.stem: video for video in videos}
    if cameras and all(find_view(name, source, stems) for name, source in cameras.items()):
        return True
    shared = set.intersection(*(set(_words(video)) for video in videos))
    own = [[word for word in _words(video) if word not in shared] for video in videos]
    # `wrist_1` and `wrist_2` may as well be two runs of one camera.
    numbered = {re.sub(r"\d+", "", video.stem.lower()) for video in videos}
    by_number = len(numbered) == 1 and not re.search(r"cam|view|angle", numbered.pop())
    views = [() if by_number else tuple(filter(CAMERA_WORD.fullmatch, words)) for words in own]
    runs = any(_RUN.fullmatch(word) for words in own for word in words)
    dated = all(_DATE.search(video.stem) for video in videos)
    if all(views) and (runs or dated) and len(set(views)) < len(views):
        raise InputError(
            f"{folder} holds several cameras of several runs ({_listed(videos)}); give each run a "
            "folder with one video for each camera, or list the videos of one camera"
        )
    if runs or (dated and not all(views)):
        return False
    if joint_tables(folder):
        return True
    if len(videos) > MOST_CAMERAS:
        return False
    lengths_s = _lengths_s(videos)
    spread_s = max(lengths_s, default=0) - min(lengths_s, default=0)
    sibling = _sibling(folder, videos)
    if all(views) or (sibling and not by_number):
        if spread_s <= max(1.0, 0.05 * max(lengths_s, default=0)):
            return True
        raise _unclear(videos, "are named like cameras, but differ in length")
    if spread_s > 0.3 or len(lengths_s) < 2:
        return False
    # Numbered videos are cameras if their common length changes from folder to folder.
    others_s = _lengths_s(sibling)
    if others_s and max(others_s) - min(others_s) <= 0.3 < abs(others_s[0] - lengths_s[0]):
        return True
    raise _unclear(videos, "are equally long, and their names do not tell")


def _words(video: Path) -> list[str]:
    """Each with the number that follows it: `Cam_1-left` gives `cam1` and `left`."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", video.stem).lower()
    found = re.findall(r"([^\W\d_]+)[-_ ]?(\d*)|(\d+)", _DATE.sub(" . ", spaced))
    return ["".join(parts) for parts in found]


def _is_camera_word(word: str) -> bool:
    return word.isdigit() or word in ("image", "map") or bool(CAMERA_WORD.fullmatch(word))


def _lengths_s(videos: Sequence[Path]) -> list[float]:
    return [length.duration_s for video in videos if (length := video_length(video))]


def _sibling(folder: Path, videos: Sequence[Path]) -> list[Path]:
    """The videos of a folder beside this one that have the very same names, if there is one."""
    folder, names = folder.resolve(), [video.name for video in videos]
    with suppress(OSError):
        for other in islice(sorted(folder.parent.iterdir()), MOST_SIBLINGS):
            with suppress(OSError):
                if (other / names[0]).is_file() and not other.samefile(folder):
                    theirs = colour_videos(other)
                    if [video.name for video in theirs] == names:
                        return theirs
    return []


def _listed(videos: Sequence[Path]) -> str:
    return ", ".join(video.name for video in videos[:4]) + ", ..." * (len(videos) > 4)


def _unclear(videos: Sequence[Path], why: str) -> InputError:
    folder = videos[0].parent
    options = " ".join(f"--camera {video.stem}" for video in videos)
    return InputError(
        f"{folder} may be one run or several: its videos ({_listed(videos)}) {why}. For a run "
        f"each, give {folder / ('*' + videos[0].suffix)}; for the cameras of one run, add {options}"
    )
