"""The pictures of a good run that are worth keeping."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import cv2
import numpy as np

from labrobfail_supervisor.cameras.decoding import encode_jpeg
from labrobfail_supervisor.cameras.frames import Frame, FrameSet, Pixels
from labrobfail_supervisor.cameras.health import is_covered
from labrobfail_supervisor.core.signals import StepEvent
from labrobfail_supervisor.detectors.taught.pixels import pictures
from labrobfail_supervisor.detectors.taught.pixels.pictures import Map
from labrobfail_supervisor.detectors.taught.pixels.references import StepPhase, View, step_phase_of
from labrobfail_supervisor.recordings.run import Run
from labrobfail_supervisor.supervision.progress import Progress

REPEAT_LEVELS = 8
"""A picture whose every small pixel is this near to the last one kept shows nothing new."""


def shots(run: Run) -> Iterator[tuple[str, Frame, StepPhase]]:
    """Yield each frame that shows anything, with its view's name, its step and its phase."""
    progress = Progress(None)
    for message in run:
        if isinstance(message, StepEvent):
            progress.on_event(message)
        elif isinstance(message, FrameSet):
            for view, frame in message.frames.items():
                if not is_covered(frame.pixels):
                    yield view, frame, step_phase_of(progress.event)


@dataclass(eq=False)
class KeptPicture:
    """A chosen picture. `novelty` is its distance from the last, or infinite in a new phase."""

    jpeg: bytes
    step_phase: StepPhase
    gist: Map
    novelty: float


class Sampler:
    """Keeps at most `most` pictures of a run, evenly spaced by how much has changed."""

    def __init__(self, view: View, most: int) -> None:
        self.kept: list[KeptPicture] = []
        self._view, self._most = view, most
        self._last: Pixels | None = None

    def add(self, pixels: Pixels, step_phase: StepPhase) -> None:
        picture = pictures.resized(pixels, self._view.size)
        small = pictures.resized(picture, self._view.small)
        calm = np.asarray(cv2.blur(small, (3, 3)), np.uint8)
        goes_on = self._last is not None and self.kept[-1].step_phase == step_phase
        if goes_on and self._last is not None:
            watched = self._view.regions.watched(self._view.small)
            if cv2.absdiff(calm, self._last)[watched].max(initial=0) <= REPEAT_LEVELS:
                return
        self._last, gist = calm, self._view.gist(small)
        novelty = float(np.linalg.norm(gist - self.kept[-1].gist)) if goes_on else math.inf
        self.kept.append(KeptPicture(encode_jpeg(picture, 92), step_phase, gist, novelty))
        if len(self.kept) > self._most:
            dullest = min(range(1, len(self.kept) - 1), key=lambda n: self.kept[n].novelty)
            self.kept[dullest + 1].novelty += self.kept[dullest].novelty
            del self.kept[dullest]
