"""Telling a video's damaged frames from the others. FFmpeg paints over most damage."""

import math
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

import av
from av.container import InputContainer
from av.video.frame import PictureType
from av.video.stream import VideoStream

from labrobfail_supervisor.cameras.image_size import MOST_PIXELS
from labrobfail_supervisor.cameras.jpeg_damage import is_damaged_frame

MISSING_S, LEAP_S = 0.5, 600.0
MOST_HELD = 16
_HOLE = bytes(16)


class Damage(NamedTuple):
    """Stands in place of a damaged or missing frame."""

    time: float | None
    why: str


def reason_of(error: av.FFmpegError | OSError) -> str:
    # FFmpeg gives one code for both.
    limit = f"; it is damaged, or over the limit of {MOST_PIXELS / 1e6:g} megapixels"
    return f"{error.strerror}{limit * isinstance(error, ValueError)}"


def checked_frames(
    container: InputContainer, stream: VideoStream
) -> Iterator[av.VideoFrame | Damage]:
    """Yield a stream's frames, with `Damage` in place of the damaged ones.

    A B-frame builds on the frame after it too, so it waits until that is known to be whole.
    """
    held: list[av.VideoFrame] = []
    for frame in _decoded(container, stream):
        if isinstance(frame, Damage):
            yield from (Damage(each.time, frame.why) for each in held)
        elif frame.pict_type == PictureType.B and len(held) < MOST_HELD:
            held.append(frame)
            continue
        else:
            yield from held
        held = []
        yield frame
    yield from held


def _decoded(container: InputContainer, stream: VideoStream) -> Iterator[av.VideoFrame | Damage]:
    """Damage spreads to the frames that build on a damaged one, up to the next key frame."""
    damaged_at: float | None = None
    reached_s, why, before = 0.0, "", None
    for packet in container.demux(stream):
        step_s = _step_s(before, before := packet) if container.format.name == "mpegts" else 0.0
        if step_s < 0 and damaged_at is not None:
            damaged_at = -math.inf
        elif MISSING_S < step_s < LEAP_S:
            damaged_at, why = (packet.pts or 0) - 1, f"{step_s:.1f} s of it are missing"
            yield Damage(None, why)
        if packet.pts is not None and packet.time_base:
            end = packet.pts + (packet.duration or 0)
            reached_s = max(reached_s, float(end * packet.time_base))
        try:
            frames = packet.decode()
        except av.FFmpegError as error:
            damaged_at, why = packet.pts or 0, reason_of(error)
            yield Damage(None, why)
            continue
        if spoiled := bool(packet.size) and _is_spoiled(packet, stream.codec_context):
            damaged_at, why = packet.pts or 0, "it is damaged"
        for frame in frames:
            if frame.is_corrupt:
                damaged_at, why = frame.pts or 0, "it is damaged"
            elif damaged_at is not None and frame.key_frame and not spoiled:
                damaged_at = None if frame.pts is None or frame.pts > damaged_at else damaged_at
            yield frame if damaged_at is None else Damage(frame.time, why)
    if 0 < reached_s < (stated_s := _stated_end_s(container, stream)) - MISSING_S:
        yield Damage(stated_s, f"it is cut short, and ends at {reached_s:.1f} of {stated_s:.1f} s")


def _step_s(before: Any, packet: Any) -> float:
    """The time between two packets, or 0 if it is ordinary. MPEG-TS has no index to miss one by."""
    if before is None or None in (before.dts, packet.dts) or not packet.duration:
        return 0.0
    step = packet.dts - before.dts
    return 0.0 if 0 <= step <= 5 * packet.duration else float(step * packet.time_base)


def _is_spoiled(packet: Any, codec: Any) -> bool:
    """Damage that the decoder passes over. H.264 and H.265 forbid a row of zeros inside a unit."""
    if packet.is_corrupt:
        return True
    if codec.name == "mjpeg":
        return is_damaged_frame(bytes(packet))
    # Only in MP4 and Matroska does each unit follow its length.
    if codec.name not in ("h264", "hevc") or (codec.extradata or b"")[:1] != b"\1":
        return False
    data, at = bytes(packet), 0
    if _HOLE not in data:
        return False
    while at < len(data):
        start, at = at + 4, at + 4 + int.from_bytes(data[at : at + 4])
        if _HOLE in data[start:at].rstrip(b"\0"):
            return True
    return False


def _stated_end_s(container: InputContainer, stream: VideoStream) -> float:
    """0 where FFmpeg could only estimate it, or knows only when the sound ends."""
    kind = container.format.name
    if kind == "avi" and stream.time_base:
        return float(stream.frames * stream.time_base)
    if "mp4" in kind and stream.time_base:
        return float((stream.duration or 0) * stream.time_base)
    tag = re.fullmatch(r"(\d+):(\d+):(\d+(\.\d*)?)", stream.metadata.get("DURATION", ""))
    if tag and "matroska" in kind:
        return int(tag[1]) * 3600 + int(tag[2]) * 60 + float(tag[3])
    return 0.0
