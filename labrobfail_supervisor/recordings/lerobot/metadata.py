"""What a data set's `meta/` says: its cameras, its joints, and where each episode is stored."""

import json
import math
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pydantic import BaseModel, Field, ValidationError

from labrobfail_supervisor.cameras.depth import named_as_depth
from labrobfail_supervisor.core.errors import InputError
from labrobfail_supervisor.documents.schema import describe_errors
from labrobfail_supervisor.files import read_text
from labrobfail_supervisor.recordings.lerobot.tables import EPISODE, read_rows

INFO = "meta/info.json"
_STATES = ("observation.state", "state")
_RANGE = r"\d+(-\d+)?"


class Feature(BaseModel):
    dtype: str
    names: Any = None
    info: dict[str, Any] | None = None
    video_info: dict[str, Any] | None = None

    @property
    def is_depth(self) -> bool:
        flags = {**(self.video_info or {}), **(self.info or {})}
        return bool(flags.get("is_depth_map") or flags.get("video.is_depth_map"))

    def value_names(self, count: int) -> list[str] | None:
        """A name for each value, from a list, lists in groups, or a dict of their places."""
        names = self.names or []
        if isinstance(names, dict):
            placed = all(isinstance(place, int) for place in names.values())
            names = sorted(names, key=names.__getitem__) if placed else list(names.values())
        groups = names if isinstance(names, list) else [names]
        flat = [str(n) for group in groups for n in (group if isinstance(group, list) else [group])]
        return flat if len(set(flat)) == len(flat) == count else None


class Info(BaseModel):
    codebase_version: str
    fps: float = Field(gt=0)
    features: dict[str, Feature]
    data_path: str
    video_path: str | None = None
    chunks_size: int = Field(default=1000, gt=0)

    @property
    def views(self) -> dict[str, str]:
        """The key of each colour camera, by its name without `observation.images.`."""
        keys = [
            key
            for key, feature in self.features.items()
            if feature.dtype in ("video", "image")
            if not feature.is_depth and not named_as_depth(key)
        ]
        views = {short_name(key): key for key in keys}
        return views if len(views) == len(keys) else {key: key for key in keys}

    @property
    def state_keys(self) -> list[str]:
        """The features that hold the arm's measured state: the usual one, or else its parts."""
        numbers = [key for key, each in self.features.items() if each.dtype.startswith("float")]
        parts = [
            key
            for key in numbers
            if key.startswith("observation.") and re.search("joint|gripper|qpos", key)
            if not re.search("vel|effort|torque|force", key)
        ]
        return [key for key in _STATES if key in numbers][:1] or parts


@dataclass(frozen=True)
class Segment:
    """The part of a video file that shows one episode."""

    path: Path
    start_s: float = 0.0
    end_s: float = math.inf


@dataclass(frozen=True)
class LeRobotEpisode:
    """Where an episode is stored. `videos` are by feature key, and `table` may hold others too."""

    number: int
    frames: int
    table: Path
    videos: Mapping[str, Segment]


def short_name(key: str) -> str:
    """`observation.images.top` gives `top`, and `observation.image` gives `image`."""
    return re.sub(r"^(observations?\.)?(images?[._](?=.))?", "", key)


def is_data_set(path: Path) -> bool:
    return (path / INFO).is_file()


def split_episodes(path: Path) -> tuple[Path, str] | None:
    """The data set and the episodes of `DATASET:0-19`. None if there is a file of that name."""
    folder, colon, episodes = str(path).rpartition(":")
    named = colon and not path.exists() and is_data_set(Path(folder))
    return (Path(folder), episodes) if named else None


def read_info(root: Path) -> Info:
    try:
        fields = json.loads(read_text(root / INFO))
        version = str(fields.get("codebase_version")) if isinstance(fields, dict) else "None"
        if not re.match(r"v?[23]\b", version):
            raise InputError(
                f"{root / INFO} gives the codebase_version {version:.20}; "
                "LeRobot data sets of v2.0, v2.1 and v3.0 can be read"
            )
        return Info.model_validate(fields)
    except json.JSONDecodeError as error:
        raise InputError(f"{root / INFO}, line {error.lineno}: {error.msg}") from error
    except ValidationError as error:
        raise InputError(f"{root / INFO}: {describe_errors(error)}") from error


def read_episodes(root: Path, info: Info, wanted: str = "") -> list[LeRobotEpisode]:
    """All the episodes in order, or those of `wanted`, such as `7`, `0-19` or `0-4,9`."""
    keys = [key for key in info.views.values() if info.features[key].dtype == "video"]
    listing = _v3 if info.codebase_version.lstrip("v").startswith("3") else _v2
    try:
        episodes = {episode.number: episode for episode in listing(root, info, keys)}
    except InputError:
        raise
    except (LookupError, ValueError, TypeError, AttributeError) as error:
        raise InputError(
            f"{root / 'meta'} does not say where its episodes are: {error!r}"
        ) from error
    if not episodes:
        raise InputError(f"the data set {root} lists no episodes in its meta folder")
    numbers = _numbers(root, wanted, sorted(episodes)) if wanted else sorted(episodes)
    return [episodes[number] for number in numbers]


def _numbers(root: Path, wanted: str, known: list[int]) -> list[int]:
    if not re.fullmatch(rf"{_RANGE}(,{_RANGE})*", wanted):
        raise InputError(f"'{wanted}' names no episodes; write {root}:7, :0-19 or :0-4,9")
    chosen: set[int] = set()
    for part in wanted.split(","):
        first, last = int(part.split("-")[0]), int(part.split("-")[-1])
        if first > last or first not in known or last not in known:
            raise InputError(f"{root} has the episodes {known[0]} to {known[-1]}, and not {part}")
        chosen.update(number for number in known if first <= number <= last)
    return sorted(chosen)


def _v2(root: Path, info: Info, keys: list[str]) -> Iterator[LeRobotEpisode]:
    """Each episode has files of its own."""
    for line in filter(str.strip, read_text(root / "meta/episodes.jsonl").split("\n")):
        row = json.loads(line)
        number = int(row[EPISODE])
        place = {EPISODE: number, "episode_chunk": number // info.chunks_size}
        video = info.video_path or ""
        videos = {key: Segment(root / video.format(video_key=key, **place)) for key in keys}
        yield LeRobotEpisode(
            number, int(row["length"]), root / info.data_path.format(**place), videos
        )


def _v3(root: Path, info: Info, keys: list[str]) -> Iterator[LeRobotEpisode]:
    """Episodes follow one another in shared files."""
    place, times = ("chunk_index", "file_index"), ("from_timestamp", "to_timestamp")
    columns = ["length", *(f"data/{name}" for name in place)]
    columns += [f"videos/{key}/{name}" for key in keys for name in (*place, *times)]

    def file(pattern: str, row: Mapping[str, Any], prefix: str, key: str = "") -> Path:
        indices = {name: int(row[f"{prefix}/{name}"]) for name in place}
        return root / pattern.format(video_key=key, **indices)

    for listing in sorted((root / "meta/episodes").glob("*/[!.]*.parquet")):
        for row in read_rows(listing, columns):
            videos = {
                key: Segment(
                    file(info.video_path or "", row, f"videos/{key}", key),
                    *(float(row[f"videos/{key}/{name}"]) for name in times),
                )
                for key in keys
            }
            table = file(info.data_path, row, "data")
            yield LeRobotEpisode(int(row[EPISODE]), int(row["length"]), table, videos)
