"""A recorded run of any kind, as a stream that can be read more than once."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping
from pathlib import Path

from labrobfail_supervisor.core.frames import Frame, FrameSet
from labrobfail_supervisor.core.signals import GateState, Joints, StepEvent
from labrobfail_supervisor.recordings.footage import is_video, read_footage

Message = FrameSet | Joints | StepEvent | GateState
MOST_WARNINGS = 20


class Run(ABC):
    """Attributes:
    cameras: The topic of each view, where it has one.
    timed: False for pictures, which may have been taken at any times.
    warnings: What could not be read, and was left out.
    """

    def __init__(self, name: str, cameras: Mapping[str, str], timed: bool) -> None:
        self.name, self.cameras, self.timed = name, cameras, timed
        self.warnings: list[str] = []

    def warn(self, text: str) -> None:
        if text not in self.warnings and len(self.warnings) < MOST_WARNINGS:
            self.warnings.append(text)

    def protocol_yaml(self) -> str:
        """What its executor announced, if anything."""
        return ""

    @abstractmethod
    def __iter__(self) -> Iterator[Message]: ...


class FootageRun(Run):
    """Pictures or videos, one for each view. They begin together, and the first sets the pace."""

    def __init__(self, files: Mapping[str, Path]) -> None:
        name = ", ".join(map(str, files.values()))
        super().__init__(name, dict.fromkeys(files, ""), all(map(is_video, files.values())))
        self._files = files
        for file in files.values():
            read_footage(file)

    def __iter__(self) -> Iterator[Message]:
        (lead, pace), *others = ((v, read_footage(f, self.warn)) for v, f in self._files.items())
        shown: dict[str, Frame] = {}
        for index, frame in enumerate(pace):
            for view, frames in others:
                while view not in shown or shown[view].captured_s < frame.captured_s - 1e-6:
                    if (later := next(frames, None)) is None:
                        return
                    shown[view] = later
            yield FrameSet(index if self.timed else round(frame.captured_s), {lead: frame, **shown})
