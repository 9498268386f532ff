"""From a path to its runs, whatever is there."""

import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from labrobfail_supervisor.cameras.depth import named_as_depth
from labrobfail_supervisor.cameras.names import LONE_VIEW
from labrobfail_supervisor.core.errors import InputError, describe_failure
from labrobfail_supervisor.files import files_in, natural_order
from labrobfail_supervisor.recordings.bag_run import BagRun
from labrobfail_supervisor.recordings.joints_csv import TABLES, find_joints_csv, joint_tables
from labrobfail_supervisor.recordings.lerobot.episode_run import open_episodes
from labrobfail_supervisor.recordings.lerobot.metadata import is_data_set, split_episodes
from labrobfail_supervisor.recordings.picture_cameras import camera_folders
from labrobfail_supervisor.recordings.pictures import PICTURES, colour_pictures
from labrobfail_supervisor.recordings.run import FootageRun, Run, UnreadableRun
from labrobfail_supervisor.recordings.storage.reader import ENDINGS, METADATA, are_parts, bag_files
from labrobfail_supervisor.recordings.video import VIDEOS
from labrobfail_supervisor.recordings.video_folder import are_cameras, colour_videos, names_a_camera
from labrobfail_supervisor.recordings.view_names import chosen_views

OTHER_FOOTAGE = (
    *(".heic", ".heif", ".avif", ".jxl", ".jp2", ".exr", ".dng", ".cr2", ".cr3", ".nef", ".arw"),
    *(".svo", ".svo2", ".seq", ".cine", ".mxf"),
)
SIDECARS = (".m4a", ".thm", ".lrv")
_FOOTAGE = re.compile(rb"\xff\xd8\xff|\x89PNG|....ftyp|\x1aE\xdf\xa3|RIFF....AVI ", re.DOTALL)


def open_runs(path: Path, cameras: Mapping[str, str] | None = None) -> list[Run]:
    """Open every run that a path holds, in natural order, without reading any through.

    Args:
        path: A picture, a video, a bag, a LeRobot data set (`DATASET:7` or `DATASET:0-19` for
            some of its episodes), a folder that is one run, or a folder of any of these.
        cameras: The topics or views to take, by the names to give them. A lone video or pictures
            get the first name.

    Raises:
        InputError: If the path holds no run, or one that cannot be opened. Among several, such a
            run is an `UnreadableRun`, which raises when it is used.
    """
    if episodes := split_episodes(path):
        return open_episodes(*episodes, cameras or {})
    if not (runs := _runs(path, cameras or {}, ())):
        raise InputError(
            f"{path} is not a picture ({', '.join(PICTURES)}), a video ({', '.join(VIDEOS)}), "
            "a bag (.mcap, .db3, .bag), a LeRobot data set or a folder with any of these in it"
        )
    if all(isinstance(run, UnreadableRun) for run in runs):
        next(iter(runs[0]))
    return runs


def open_run(path: Path, cameras: Mapping[str, str] | None = None) -> Run:
    """Open a path that must hold exactly one run. See `open_runs`."""
    first, *others = open_runs(path, cameras)
    if others:
        raise InputError(f"{path} holds {1 + len(others)} runs; name one, such as {first.name}")
    return first


def _runs(path: Path, cameras: Mapping[str, str], above: tuple[Path, ...]) -> list[Run]:
    """`above` are the folders that led here, to which a link may lead back."""
    try:
        if path.is_dir():
            real = path.resolve()
            return [] if real in above else _folder(path, cameras, (*above, real))
        if bag_files(path):
            return [BagRun(path, cameras)]
        if path.is_file() and path.suffix.lower() not in PICTURES + VIDEOS:
            return []
        return [_lone_view(path, cameras)]
    except OSError as error:
        raise InputError(f"cannot read {error.filename or path}: {error.strerror}") from error


def _folder(folder: Path, cameras: Mapping[str, str], above: tuple[Path, ...]) -> list[Run]:
    if is_data_set(folder):
        return open_episodes(folder, "", cameras)
    bags, videos = bag_files(folder), colour_videos(folder)
    described = (folder / METADATA).is_file()
    if bags and (described or are_parts(bags)):
        return [_alone(BagRun(folder, cameras), folder, bags)]
    if are_cameras(videos, cameras) if len(videos) > 1 else videos and find_joints_csv(folder):
        return [_alone(_video_run(folder, videos, cameras), folder, files_in(folder, VIDEOS))]
    entries = [each for each in folder.iterdir() if not each.name.startswith(".")]
    # A link that leads nowhere may have been a run, so it gets its error.
    inner = [each for each in entries if each.is_dir() or not each.exists()]
    if not (bags or videos or files_in(folder, PICTURES)) and (views := camera_folders(inner)):
        if len(views) == 1:
            return _runs(next(iter(views.values())), cameras, above)
        chosen = chosen_views(views, cameras, str(folder))
        return [FootageRun(chosen, str(folder), named_views=True)]
    runs = [
        run
        for each in sorted([*bags, *videos, *inner], key=natural_order)
        for run in _one_of_several(each, cameras, above)
    ]
    thumbnails = {video.stem for video in videos}
    pictures = [p for p in colour_pictures(folder, lambda _: None) if p.stem not in thumbnails]
    unreadable = _other_footage(folder)
    if len(pictures) > len(runs) and not bags:
        stills = _lone_view(folder, cameras)
        if runs:
            stills.warn(f"only its pictures were read, and not other runs such as {runs[0].name}")
        runs, pictures = [stills], []
    elif len(runs) == 1 and (bags or videos):
        runs = [BagRun(folder, cameras) if bags else _video_run(folder, videos, cameras)]
    elif described and not runs:
        raise InputError(f"the bag {folder} has its {METADATA}, but no .mcap or .db3 file")
    elif tables := joint_tables(folder):
        if not runs:
            raise InputError(f"{folder} has {tables[0].name}, but no video")
        runs[0].warn(f"{tables[0]} was left out, as its folder holds several runs")
    if pictures:
        runs[0].warn(f"pictures beside runs were left out, such as {pictures[0]}")
    if unreadable:
        trouble = (
            f"{unreadable[0]} is of a kind that cannot be read; give it its format's usual ending, "
            "or convert it to PNG or MP4"
        )
        if not runs:
            raise InputError(trouble)
        runs[0].warn(trouble)
    return runs


def _alone(run: Run, folder: Path, own: Sequence[Path]) -> Run:
    """Name whatever else might be a recording in the folder of one run."""
    stems, endings = {file.stem for file in own}, (*ENDINGS, *VIDEOS, *PICTURES, *OTHER_FOOTAGE)
    found = [*files_in(folder, endings), *_other_footage(folder)]
    others = [each for each in found if each.stem not in stems]
    for inner in sorted(folder.iterdir()):
        with suppress(OSError):
            if inner.is_dir() and inner.name[0] != "." and files_in(inner, endings):
                others.append(inner)
    if others := [each for each in others if not named_as_depth(each.name)]:
        run.warn(f"other recordings in its folder were left out, such as {others[0]}")
    return run


def _other_footage(folder: Path) -> list[Path]:
    """Files of known kinds that are not read, and any that begin as a picture or a video does."""

    def is_footage(file: Path) -> bool:
        with suppress(OSError), file.open("rb") as source:
            return file.suffix.lower() in OTHER_FOOTAGE or bool(_FOOTAGE.match(source.read(12)))
        return False

    known = (*PICTURES, *VIDEOS, *SIDECARS)
    files = [file for file in files_in(folder, ("",)) if file.suffix.lower() not in known]
    return list(filter(is_footage, files))


def _one_of_several(path: Path, cameras: Mapping[str, str], above: tuple[Path, ...]) -> list[Run]:
    try:
        return _runs(path, cameras, above)
    except Exception as error:
        return [UnreadableRun(str(path), InputError(describe_failure(str(path), error)))]


def _lone_view(path: Path, cameras: Mapping[str, str]) -> Run:
    return FootageRun({next(iter(cameras or [LONE_VIEW])): path}, tracks=cameras)


def _video_run(folder: Path, videos: Sequence[Path], cameras: Mapping[str, str]) -> Run:
    views = {video.stem: video for video in videos}
    if twice := [video for video in videos if views[video.stem] != video]:
        raise InputError(f"{folder} has two videos of the camera {twice[0].stem}; keep one")
    named = len(videos) > 1 or names_a_camera(videos[0])
    lone = {next(iter(cameras or [LONE_VIEW])): videos[0]}
    files = chosen_views(views, cameras, str(folder)) if named else lone
    run = FootageRun(files, str(folder), find_joints_csv(folder), named, {} if named else cameras)
    unused = [each for each in files_in(folder, TABLES) if "label" not in each.stem.lower()]
    if unused and not run.has_joints:
        run.warn(f"{unused[0].name} was left out; if it has joint positions, call it joints.csv")
    return run
