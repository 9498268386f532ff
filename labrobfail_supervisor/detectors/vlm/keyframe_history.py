"""The keyframes of a run so far. They only grow, so each request begins as the last one did."""

import math
from collections.abc import Sequence

from labrobfail_supervisor.cameras.buffer import Keyframe
from labrobfail_supervisor.detectors.interface import Observation
from labrobfail_supervisor.detectors.vlm.prompt_format import PromptFormat
from labrobfail_supervisor.detectors.vlm.prompt_images import PromptImage, PromptImages
from labrobfail_supervisor.detectors.vlm.tiling import strip_jpeg, views_of

FEWEST_KEPT = 4


def keyframes_and_now(observation: Observation) -> list[Keyframe]:
    rows = [row for row in observation.keyframes if row.frames is not observation.frames]
    step_id = observation.event.step_id if observation.event else ""
    return [*rows, Keyframe(observation.frames, step_id)]


class KeyframeHistory:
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
            self._images.append(
                PromptImage(row.frames.index, row.frames.stamp_ns, row.step_id, jpeg)
            )
        self._newest = self._images[-1]
