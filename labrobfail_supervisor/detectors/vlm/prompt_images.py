"""The pictures of a request, and how they are set among its words."""

from collections.abc import Sequence
from dataclasses import dataclass

from labrobfail_supervisor.cameras.buffer import Keyframe
from labrobfail_supervisor.cameras.decoding import encode_jpeg
from labrobfail_supervisor.detectors.vlm.tiling import draw_grid, views_of

Part = str | bytes
"""Words, or a JPEG."""


@dataclass(frozen=True)
class PromptImage:
    """One keyframe: its `FrameSet`'s index and stamp, and its strip if it has one."""

    index: int
    stamp_ns: int
    step_id: str
    jpeg: bytes = b""


@dataclass(frozen=True)
class PromptImages:
    """Keyframes, oldest first. With a `grid` that is the only picture."""

    views: tuple[str, ...]
    keyframes: tuple[PromptImage, ...]
    grid: bytes = b""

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
        return [*parts, f"\n{after}"] if after else parts


def as_grid(keyframes: Sequence[Keyframe], tile_px: int) -> PromptImages:
    moments = [keyframe.frames for keyframe in keyframes]
    images = tuple(PromptImage(k.frames.index, k.frames.stamp_ns, k.step_id) for k in keyframes)
    return PromptImages(tuple(views_of(moments)), images, encode_jpeg(draw_grid(moments, tile_px)))
