"""The keyframes that a request shows, and how their pictures are set among its words."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from labrobfail_supervisor.cameras.buffer import Keyframe
from labrobfail_supervisor.cameras.decoding import encode_jpeg
from labrobfail_supervisor.detectors.interface import Observation
from labrobfail_supervisor.detectors.vlm.prompt_format import PromptFormat
from labrobfail_supervisor.detectors.vlm.tiling import draw_grid, strip_jpeg, views_of

Part = str | bytes
"""Words, or a JPEG."""


@dataclass(frozen=True)
class PromptImage:
    """One keyframe: its `FrameSet`'s index and times, and its strip if it has one."""

    index: int
    stamp_ns: int
    step_id: str
    jpeg: bytes = b""
    captured_s: float = -math.inf

    @classmethod
    def of(cls, row: Keyframe, jpeg: bytes = b"") -> "PromptImage":
        return cls(row.frames.index, row.frames.stamp_ns, row.step_id, jpeg, row.frames.captured_s)


@dataclass(frozen=True)
class PromptImages:
    """Keyframes, oldest first. With a `grid` that is the only picture.

    `alarm` shows the place of another detector's alarm, now and in a good run.
    """

    views: tuple[str, ...]
    keyframes: tuple[PromptImage, ...]
    grid: bytes = b""
    alarm: bytes = b""

    @property
    def legend(self) -> str:
        if self.grid:
            return (
                "The picture is a grid: each row is one moment, with its time index drawn on it, "
                "and each column is one camera. The last row is now."
            )
        return "Each picture is one moment, and follows its time index. The last one is now."

    def between(self, before: str, after: str) -> list[Part]:
        """Put the pictures between two texts. With strips, all before `after` can be cached."""
        views = ", ".join(self.views)
        if self.grid:
            rows = ", ".join(
                f"{n} {image.step_id or 'idle'}" for n, image in enumerate(self.keyframes)
            )
            named = any(image.step_id for image in self.keyframes)
            lines = [f"Columns: {views}.", f"Rows: {rows}" if named else "", after]
            return [before, self.grid, "\n".join(filter(None, lines))]
        parts: list[Part] = []
        lead, step_id = f"{before}\nViews: {views}.", ""
        for number, image in enumerate(self.keyframes):
            news = f" {image.step_id or 'idle'}" if image.step_id != step_id else ""
            parts += [f"{lead}\n{number}{news}", image.jpeg]
            lead, step_id = "", image.step_id
        if self.alarm:
            parts += ["\nThe alarm's place now (left), and in a good run (right):", self.alarm]
        return [*parts, f"\n{after}"] if after else parts


def as_grid(keyframes: Sequence[Keyframe], tile_px: int) -> PromptImages:
    moments = [keyframe.frames for keyframe in keyframes]
    images = tuple(map(PromptImage.of, keyframes))
    return PromptImages(tuple(views_of(moments)), images, encode_jpeg(draw_grid(moments, tile_px)))


FEWEST_KEPT = 4


def keyframes_and_now(observation: Observation) -> list[Keyframe]:
    rows = [row for row in observation.keyframes if row.frames is not observation.frames]
    step_id = observation.event.step_id if observation.event else ""
    return [*rows, Keyframe(observation.frames, step_id)]


class KeyframeHistory:
    """The keyframes of a run so far. They only grow, so each request begins as the last did."""

    def __init__(self, prompt_format: PromptFormat) -> None:
        self.prompt_format = prompt_format
        self._images: list[PromptImage] = []
        self._views: tuple[str, ...] = ()
        self._run_id, self._corrected_s = "", -math.inf
        self._newest = PromptImage(-1, 0, "")

    def extend(self, observation: Observation) -> PromptImages:
        """Add what is new. Another run, a correction or a step back in time starts afresh."""
        *earlier, now = keyframes_and_now(observation)
        run_id = observation.event.run_id if observation.event else ""
        views = sorted(views_of([row.frames for row in (*earlier, now)]))
        if (
            (run_id, observation.corrected_s) != (self._run_id, self._corrected_s)
            or now.frames.index <= self._newest.index
            or now.frames.stamp_ns < self._newest.stamp_ns
            or not set(views) <= set(self._views)
        ):
            self._images, self._newest = [], PromptImage(-1, 0, "")
            self._views = tuple(sorted({*self._views, *views}))
            self._run_id, self._corrected_s = run_id, observation.corrected_s
        unseen = [
            row
            for row in earlier
            if row.frames.index > self._newest.index and row.frames.captured_s > self._corrected_s
        ]
        self._add([*unseen, now][-self.prompt_format.keyframes :])
        return PromptImages(self._views, tuple(self._images))

    def shorten(self) -> None:
        """Drop the older half of the keyframes.

        After an error, a server that has lost its cache may never get through a long history in
        time. After a failure, its onset must age out, or it is reported for ever.
        """
        self._images = self._images[-max(len(self._images) // 2, FEWEST_KEPT) :]

    def _add(self, rows: Sequence[Keyframe]) -> None:
        most = self.prompt_format.keyframes
        if len(self._images) + len(rows) > most:
            # Dropping one at a time would spoil the cache on every request from here on.
            kept = min(most // 4, most - len(rows))
            self._images = self._images[len(self._images) - min(kept, len(self._images)) :]
        for row in rows:
            jpeg = strip_jpeg(row.frames, self._views, self.prompt_format)
            self._images.append(PromptImage.of(row, jpeg))
        self._newest = self._images[-1]
