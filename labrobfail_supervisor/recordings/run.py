"""A recorded run of any kind, as a stream that can be read more than once."""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping
from functools import cached_property, partial
from pathlib import Path

from labrobfail_supervisor.cameras.frames import FrameSet
from labrobfail_supervisor.core.errors import InputError
from labrobfail_supervisor.core.signals import GateState, Joints, Phase, StepEvent
from labrobfail_supervisor.core.verdict import Verdict
from labrobfail_supervisor.files import files_in
from labrobfail_supervisor.recordings.footage import FrameSource, open_footage
from labrobfail_supervisor.recordings.joints_csv import read_joints_csv
from labrobfail_supervisor.recordings.picture_cameras import picture_cameras
from labrobfail_supervisor.recordings.pictures import PICTURES, STILL_PERIOD_S
from labrobfail_supervisor.recordings.tracks import LazyFrameSet, frame_sets, with_joints
from labrobfail_supervisor.recordings.video import camera_tracks, is_video, lazy_video, video_length
from labrobfail_supervisor.recordings.view_names import chosen_views, view_topic

Signal = Joints | StepEvent | GateState
Message = FrameSet | Signal
MOST_WARNINGS = 20
PERIOD_TOLERANCE = 0.09
"""The share of a sampling period by which a frame may come early. No usual rate lands on it."""


class Run(ABC):
    """Frame sets and other messages in order of time, joint states before their moment's frames.

    Attributes:
        name: What a user can give as RUN to get this run alone.
        timed: False for pictures, which may have been taken at any times.
        complete: False for a clip from the middle of a run, whose end is not the run's end.
        has_joints: Whether it has joint states.
        has_steps: Whether it has step events.
        compressed: The topics of its cameras that carried compressed images.
        warnings: What could not be read, and was left out.
        cut_short: Whether its end could not be read. Like the next, known once it has been read.
        unreadable_s: The longest time for which it had frames, but none that could be read.
    """

    def __init__(self, name: str, cameras: Mapping[str, str], timed: bool) -> None:
        self.name, self._cameras, self.timed = name, cameras, timed
        self.complete, self.has_joints, self.has_steps = True, False, False
        self.compressed: set[str] = set()
        self.warnings: list[str] = []
        self.cut_short, self.unreadable_s = False, 0.0

    @property
    def cameras(self) -> Mapping[str, str]:
        """The topic of each view. A lone video and pictures have none."""
        return self._cameras

    @property
    def duration_s(self) -> float | None:
        """Its length, estimated without decoding. None if the files do not say."""
        return None

    def warn(self, text: str) -> None:
        if text not in self.warnings:
            more = len(self.warnings) >= MOST_WARNINGS
            self.warnings[MOST_WARNINGS:] = ["more was left out than is listed" if more else text]

    def verdicts(self) -> list[Verdict]:
        """Return what a supervisor said while it was recorded."""
        return []

    def protocol_yaml(self) -> str:
        """Return the protocol that its executor announced, if any."""
        return ""

    def __iter__(self) -> Iterator[Message]:
        return self.sampled(0.0)

    def sampled(self, period_s: float) -> Iterator[Message]:
        """Yield every message, but only frame sets that are about `period_s` or more apart.

        The first and the last set always come. So does the first of each inspection, and every
        picture of an untimed run.
        Raises InputError if the run cannot be read.
        """
        least_s = period_s * (1 - PERIOD_TOLERANCE) if self.timed and period_s else -math.inf
        kept_s: float | None = None
        # A skipped set may prove to be the last, so what follows it has to wait.
        skipped: LazyFrameSet | None = None
        waiting: list[Signal] = []
        broken = inspecting = False

        def decode(frames: LazyFrameSet) -> Iterator[FrameSet]:
            nonlocal kept_s, broken
            views = frames.decode()
            if self.timed and (broken or not views):
                self.unreadable_s = max(self.unreadable_s, frames.captured_s - (kept_s or 0.0))
            broken = not views
            if views:
                kept_s = frames.captured_s
                yield FrameSet(frames.index, views)

        for each in self._read():
            if not isinstance(each, LazyFrameSet):
                inspecting = (
                    each.phase is Phase.INSPECT if isinstance(each, StepEvent) else inspecting
                )
                if skipped:
                    waiting.append(each)
                else:
                    yield each
                continue
            yield from waiting
            skipped, waiting = None, []
            if kept_s is not None and each.captured_s - kept_s < least_s and not inspecting:
                skipped = each
            else:
                inspecting = False
                yield from decode(each)
        yield from decode(skipped) if skipped else ()
        yield from waiting
        self.cut_short |= broken
        if kept_s is None:
            why = "; ".join(self.warnings) or "its cameras have none at the same time"
            raise InputError(f"{self.name} has no frames that can be used: {why}")

    @abstractmethod
    def _read(self) -> Iterator[LazyFrameSet | Signal]: ...


class FootageRun(Run):
    """Pictures or videos, one for each view. They begin together.

    With `named_views`, each view has the topic that goes with its name. A video or a folder
    with several cameras gives a view for each, and `tracks` chooses among those of a lone one.
    """

    def __init__(
        self,
        files: Mapping[str, Path],
        name: str = "",
        joints_csv: Path | None = None,
        named_views: bool = False,
        tracks: Mapping[str, str] | None = None,
    ) -> None:
        name = name or ", ".join(map(str, files.values()))
        super().__init__(name, {}, all(map(is_video, files.values())))
        self._joints_csv, self.has_joints = joints_csv, joints_csv is not None
        self._lead, self._sources = next(iter(files.values())), {}
        for view, file in files.items():
            source = open_footage(file, self.warn)
            titles = camera_tracks(file) if is_video(file) else []
            sources: dict[str, FrameSource] = {
                t: partial(lazy_video, file, n) for n, t in enumerate(titles)
            }
            if file.is_dir() and len(files) == 1:
                sources = picture_cameras(file, self.warn)
            if len(sources) < 2:
                self._sources[view] = source
                continue
            prefix, named_views = f"{view}_" * (len(files) > 1), True
            sources = {prefix + title: each for title, each in sources.items()}
            self._sources |= chosen_views(sources, tracks or {}, name)
        self._cameras = {view: view_topic(view) if named_views else "" for view in self._sources}

    @cached_property
    def duration_s(self) -> float | None:
        if not is_video(self._lead):
            return len(files_in(self._lead, PICTURES)) * STILL_PERIOD_S
        return length.duration_s if (length := video_length(self._lead)) else None

    def _read(self) -> Iterator[LazyFrameSet | Signal]:
        table = self._joints_csv
        joints = read_joints_csv(table, self._lead, self.warn) if table else []
        views = {view: source() for view, source in self._sources.items()}
        return with_joints(frame_sets(views, self.timed, self.warn), joints, self.warn)


class UnreadableRun(Run):
    """One of several runs, which could not be opened. Any use but of its name raises the error."""

    def __init__(self, name: str, error: InputError) -> None:
        super().__init__(name, {}, timed=True)
        self._error = error

    @property
    def cameras(self) -> Mapping[str, str]:
        raise self._error

    def _read(self) -> Iterator[LazyFrameSet | Signal]:
        raise self._error
