"""A video as a stream of frames."""

import math
import struct
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from itertools import chain, pairwise
from pathlib import Path
from typing import Any, NamedTuple

import av
import cv2
import numpy as np
from av.container import InputContainer
from av.stream import Disposition
from av.video.reformatter import VideoReformatter
from av.video.stream import VideoStream

from labrobfail_supervisor.cameras.decoding import Decoder
from labrobfail_supervisor.cameras.depth import looks_like_depth
from labrobfail_supervisor.cameras.frames import Pixels
from labrobfail_supervisor.cameras.image_size import MOST_PIXELS
from labrobfail_supervisor.core.errors import InputError
from labrobfail_supervisor.recordings.tracks import LazyFrame, unreadable
from labrobfail_supervisor.recordings.video_damage import LEAP_S, Damage, checked_frames, reason_of

VIDEOS = (
    *(".mp4", ".mov", ".m4v", ".mkv", ".webm", ".avi", ".mpg", ".mpeg", ".gif", ".ts", ".mts"),
    *(".m2ts", ".wmv", ".flv", ".ogv", ".3gp", ".mjpeg", ".mjpg", ".h264", ".h265"),
    *(".qt", ".y4m", ".f4v", ".3g2", ".asf", ".vob", ".m2v", ".hevc", ".264", ".265", ".nut"),
)
USUAL_PERIOD_S = 1 / 30
LEAP_PERIODS = 100
SET_BACK_S = 0.5
# FFmpeg decodes while it opens a file, and a video may change its size at any frame.
_WITHIN_LIMIT = {"max_pixels": str(MOST_PIXELS)}


class VideoLength(NamedTuple):
    duration_s: float
    frames: int


def is_video(path: Path) -> bool:
    return path.suffix.lower() in VIDEOS and not path.is_dir()


def video_length(path: Path) -> VideoLength | None:
    """Return the length in a video's header, or None if it has none or cannot be read."""
    with suppress(av.FFmpegError, OSError), open_video(path) as container:
        for stream in _cameras(container)[:1]:
            duration_s = (container.duration or 0) / av.time_base
            if stream.duration and stream.time_base:
                duration_s = float(stream.duration * stream.time_base)
            frames = stream.frames or round(duration_s * (stream.average_rate or 0))
            return VideoLength(duration_s, frames) if duration_s > 0 and frames else None
    return None


def camera_tracks(path: Path) -> list[str]:
    """Name the cameras in one file, by their titles if they have such. Empty if it is damaged."""
    with suppress(av.FFmpegError, OSError), open_video(path) as container:
        titles = [stream.metadata.get("title", "") for stream in _cameras(container)]
        told_apart = all(titles) and len(set(titles)) == len(titles)
        return titles if told_apart else [f"track_{n}" for n in range(1, len(titles) + 1)]
    return []


def holds_depth(path: Path) -> bool:
    with suppress(av.FFmpegError, OSError, StopIteration), open_video(path) as container:
        for stream in filter(_is_deep_grey, _cameras(container)[:1]):
            return looks_like_depth(_grey_samples(next(container.decode(stream))))
    return False


def lazy_video(
    path: Path, track: int = 0, start_s: float = -math.inf, end_s: float = math.inf
) -> Iterator[LazyFrame]:
    """Yield a camera's frames, or those from `start_s` and before `end_s` on the video's clock.

    The pixels of a damaged frame raise InputError, and so do those of one that stands for a missing
    end. A video with no frames raises it at once.
    """
    count, first_s, last_s = 0, None, 0.0

    def damage(time_s: float, why: object) -> LazyFrame:
        return LazyFrame(
            time_s, unreadable(f"cannot read the video {path} at frame {count}: {why}")
        )

    try:
        with open_video(path) as container:
            if start_s > 0:
                container.seek(int(start_s * av.time_base))
            stream = next(iter(_cameras(container)[track:]), None)
            converter = _Converter(float((stream and stream.sample_aspect_ratio) or 1))
            for time_s, frame in _timed(checked_frames(container, stream)) if stream else ():
                if time_s >= end_s:
                    break
                if time_s < start_s and start_s > 0:
                    continue
                first_s = time_s if first_s is None else first_s
                last_s = round(time_s - first_s, 9)
                if isinstance(frame, Damage):
                    yield damage(last_s, frame.why)
                else:
                    yield LazyFrame(last_s, partial(converter.upright_rgb, frame))
                count += 1
    except (av.FFmpegError, OSError) as error:
        if not count:
            damage(0.0, reason_of(error)).pixels()
        yield damage(last_s, reason_of(error))
    if not count:
        where = f" from {start_s:.1f} s on" if start_s > 0 else ""
        raise InputError(f"the video {path} has no frames{where}")


@contextmanager
def open_video(path: Path) -> Iterator[InputContainer]:
    """Open it so that no frame over the limit is decoded, whatever its tags hold."""
    with (
        path.open("rb") as file,
        av.open(file, "r", options=_WITHIN_LIMIT, metadata_errors="replace") as container,
    ):
        for stream in container.streams.video:
            if stream.codec_context:
                stream.codec_context.options = dict(_WITHIN_LIMIT)
        yield container


def _cameras(container: InputContainer) -> list[VideoStream]:
    """A cover picture is no camera, nor are the depth and infrared beside a colour track."""
    stills = Disposition.attached_pic | Disposition.timed_thumbnails
    moving = [stream for stream in container.streams.video if not stream.disposition & stills]
    return [stream for stream in moving if not _is_deep_grey(stream)] or moving


def _is_deep_grey(stream: VideoStream) -> bool:
    form = stream.codec_context and stream.codec_context.format
    return bool(form and form.name.startswith("gray16"))


def _grey_samples(frame: av.VideoFrame) -> Any:
    return cv2.cvtColor(frame.to_ndarray(format="gray16le"), cv2.COLOR_GRAY2RGB)


def _timed(
    frames: Iterator[av.VideoFrame | Damage],
) -> Iterator[tuple[float, av.VideoFrame | Damage]]:
    """Frames leave the decoder in their order, so a time that goes back or leaps is wrong."""
    last_s: float | None = None
    shift_s, period_s = 0.0, USUAL_PERIOD_S
    for frame, following in pairwise(chain(frames, [None])):
        assert frame is not None
        if frame.time is None:
            step_s = 0.0 if isinstance(frame, Damage) else period_s
            last_s = 0.0 if last_s is None else last_s + step_s
        elif last_s is None:
            last_s = frame.time
        elif isinstance(frame, Damage) and following is None:
            last_s = max(last_s, frame.time + shift_s)
        else:
            step_s = frame.time + shift_s - last_s
            next_s = math.inf if following is None or following.time is None else following.time
            if step_s > 5 * period_s and last_s <= next_s + shift_s < frame.time + shift_s:
                last_s = (last_s + next_s + shift_s) / 2
            elif step_s < -SET_BACK_S or step_s > max(LEAP_S, LEAP_PERIODS * period_s):
                last_s += period_s
                shift_s = (
                    shift_s if last_s <= next_s + shift_s < last_s + 1 else last_s - frame.time
                )
            elif step_s > 0:
                last_s, period_s = frame.time + shift_s, step_s
        yield last_s, frame


class _Converter:
    """A phone stores its pictures sideways or mirrored, and a camcorder squeezed. Tags say how."""

    def __init__(self, pixel_aspect: float) -> None:
        self._stretch = pixel_aspect if 0.5 <= pixel_aspect <= 2 else 1.0
        self._reformatter, self._deep = VideoReformatter(), Decoder()
        self._mirrored: bool | None = None

    def upright_rgb(self, frame: av.VideoFrame) -> Pixels:
        if frame.format.name.startswith("gray16"):
            pixels: Any = self._deep.eight_bit(_grey_samples(frame))
        else:
            pixels = self._reformatter.reformat(frame, format="rgb24").to_ndarray()
        if self._stretch != 1:
            pixels = cv2.resize(
                pixels, (math.ceil(frame.width * self._stretch - 0.5) or 1, frame.height)
            )
        if self._mirrored is None:
            matrix = frame.side_data.get("DISPLAYMATRIX")
            a, b, _, c, d = struct.unpack_from("5i", bytes(matrix)) if matrix else (0,) * 5
            self._mirrored = a * d < b * c
        unmirrored = pixels[::-1] if self._mirrored else pixels
        return np.ascontiguousarray(np.rot90(unmirrored, round(frame.rotation / 90)), np.uint8)
