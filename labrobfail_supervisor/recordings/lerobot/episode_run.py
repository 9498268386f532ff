"""An episode of a LeRobot data set as a run."""

import math
from collections.abc import Iterator, Mapping
from functools import partial
from pathlib import Path
from typing import Any

from labrobfail_supervisor.cameras.decoding import Decoder
from labrobfail_supervisor.cameras.frames import Pixels
from labrobfail_supervisor.core.errors import InputError
from labrobfail_supervisor.core.signals import Joints
from labrobfail_supervisor.files import require_file
from labrobfail_supervisor.recordings.lerobot.metadata import (
    Info,
    LeRobotEpisode,
    read_episodes,
    read_info,
    short_name,
)
from labrobfail_supervisor.recordings.lerobot.tables import read_episode
from labrobfail_supervisor.recordings.pictures import LARGEST_PICTURE_BYTES
from labrobfail_supervisor.recordings.run import Run, Signal
from labrobfail_supervisor.recordings.tracks import LazyFrame, LazyFrameSet, frame_sets, with_joints
from labrobfail_supervisor.recordings.video import lazy_video
from labrobfail_supervisor.recordings.view_names import chosen_views, view_topic


def open_episodes(root: Path, wanted: str, cameras: Mapping[str, str]) -> list[Run]:
    """Open the episodes that `wanted` names, or all. Only `meta/` is read."""
    info = read_info(root)
    if not info.views:
        features = ", ".join(info.features)
        raise InputError(f"the data set {root} has no colour camera; its features are {features}")
    view_of = {key: view for view, key in info.views.items()}
    asked = {view_of.get(name, name): view_of.get(key, key) for name, key in cameras.items()}
    keys = chosen_views(info.views, asked, str(root))
    return [EpisodeRun(root, info, each, keys) for each in read_episodes(root, info, wanted)]


class EpisodeRun(Run):
    """Reads one episode. `keys` are its cameras' features, by view, and its state is joints."""

    def __init__(
        self, root: Path, info: Info, episode: LeRobotEpisode, keys: Mapping[str, str]
    ) -> None:
        cameras = {view: view_topic(view) for view in keys}
        super().__init__(f"{root}:{episode.number}", cameras, timed=True)
        self._root, self._info, self._episode, self._keys = root, info, episode, keys
        self.has_joints = bool(info.state_keys)

    @property
    def duration_s(self) -> float:
        return self._episode.frames / self._info.fps

    def _read(self) -> Iterator[LazyFrameSet | Signal]:
        views = {view: self._frames(key) for view, key in self._keys.items()}
        end_s = 0.0
        for each in with_joints(frame_sets(views, True, self.warn), self._joints(), self.warn):
            end_s = each.captured_s if isinstance(each, LazyFrameSet) else end_s
            yield each
        if end_s < self.duration_s - max(0.5, 2.5 / self._info.fps):
            self.cut_short = True
            self.warn(f"its frames end at {end_s:.1f} s of {self.duration_s:.1f} s")

    def _frames(self, key: str) -> Iterator[LazyFrame]:
        if video := self._episode.videos.get(key):
            require_file(video.path)
            # The stated times are sums of rounded durations.
            margin_s = 0.5 / self._info.fps
            return lazy_video(video.path, 0, video.start_s - margin_s, video.end_s - margin_s)
        decoder = Decoder(thorough=True)
        rows = read_episode(self._episode.table, [key], self._episode.number)
        return (
            LazyFrame(index / self._info.fps, partial(self._picture, row[key], index, decoder))
            for index, row in enumerate(rows)
        )

    def _picture(self, cell: Any, index: int, decoder: Decoder) -> Pixels:
        """A cell holds the picture's bytes, or else its path."""
        try:
            if not isinstance(cell, dict) or not (cell.get("bytes") or cell.get("path")):
                raise InputError("the table holds no picture there")
            if cell.get("bytes"):
                return decoder.compressed(cell["bytes"])
            require_file(file := self._root / cell["path"], LARGEST_PICTURE_BYTES)
            return decoder.compressed(file.read_bytes())
        except (InputError, OSError) as error:
            raise InputError(f"cannot read frame {index} of {self.name}: {error}") from error

    def _joints(self) -> list[Joints]:
        if not (keys := self._info.state_keys):
            return []
        rows = read_episode(self._episode.table, keys, self._episode.number)
        states = [{n: v for key in keys for n, v in self._named(key, row[key])} for row in rows]
        if not states:
            raise InputError(f"{self._episode.table} has no rows of episode {self._episode.number}")
        joints = [
            Joints(round(index / self._info.fps * 1e9), state)
            for index, state in enumerate(states)
            if all(isinstance(value, float) and math.isfinite(value) for value in state.values())
        ]
        if len(joints) < len(states):
            self.warn(
                f"{len(states) - len(joints)} of its states are not numbers, and were left out"
            )
        return joints

    def _named(self, key: str, cell: Any) -> Iterator[tuple[str, Any]]:
        values = cell if isinstance(cell, list) else [cell]
        names = self._info.features[key].value_names(len(values))
        if names and len(self._info.state_keys) > 1:
            names = [f"{short_name(key)}.{name}" for name in names]
        numbered = [f"{short_name(key)}_{index}" for index in range(len(values))]
        return zip(names or numbered, values, strict=True)
