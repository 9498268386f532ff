"""Turns a question's footage into the JPEGs that are sent."""

from bisect import bisect_right
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

import av
import cv2
import numpy as np

from labrobfail_supervisor.cameras.decoding import Decoder, encode_jpeg
from labrobfail_supervisor.cameras.frames import Pixels
from labrobfail_supervisor.core.errors import InputError
from labrobfail_supervisor.detectors.vlm.tiling import fit_into
from labrobfail_supervisor.exam.question import Footage, digest
from labrobfail_supervisor.files import files_in
from labrobfail_supervisor.recordings.footage import read_footage
from labrobfail_supervisor.recordings.pictures import PICTURES
from labrobfail_supervisor.recordings.video import is_video, open_video


def evenly(total: int, count: int) -> list[int]:
    """Return the middles of `count` equal parts, or all indices if there are no more."""
    count = min(count, total)
    return [(2 * part + 1) * total // (2 * count) for part in range(count)]


def sent_size(size_px: tuple[int, int], longest_px: int) -> tuple[int, int]:
    scale = min(longest_px / max(size_px), 1.0)
    return max(round(size_px[0] * scale), 1), max(round(size_px[1] * scale), 1)


def identity(footage: Footage) -> str:
    """Return a digest of the pictures, without decoding. Raises InputError if they are gone."""
    source = footage.source
    if not isinstance(source, Path):
        return digest([jpeg.hex() for jpeg in source])
    try:
        read_footage(source)
        files = files_in(source, PICTURES) if source.is_dir() else [source]
        return digest([(str(f.resolve()), f.stat().st_size, f.stat().st_mtime_ns) for f in files])
    except (OSError, ValueError) as error:
        raise InputError(str(error)) from None


def pictures_of(footage: Footage, longest_px: int) -> tuple[list[bytes], int]:
    """Return the pictures, none longer than `longest_px`, and how many frames they hold."""
    source, tile_px = footage.source, longest_px // 2 if footage.grids else longest_px
    if isinstance(source, Path):
        frames = _sampled(source, footage.frames, tile_px)
    else:
        chosen = (source[index] for index in evenly(len(source), footage.frames))
        frames = _shrunk(map(Decoder().compressed, chosen), tile_px)
    if not footage.grids or len(frames) == 1:
        return [encode_jpeg(frame) for frame in frames], len(frames)
    return [encode_jpeg(_grid(frames, first)) for first in range(0, len(frames), 4)], len(frames)


def _sampled(path: Path, count: int, longest_px: int) -> list[Pixels]:
    if is_video(path):
        # A file that cannot be sought in is read through, which also names what is wrong with it.
        with suppress(av.FFmpegError, OSError, LookupError):
            return _shrunk(_sought(path, count), longest_px)
    wanted = set(evenly(sum(1 for _ in read_footage(path)), count))
    frames = (frame.pixels for index, frame in enumerate(read_footage(path)) if index in wanted)
    return _shrunk(frames, longest_px)


def _sought(path: Path, count: int) -> Iterator[Pixels]:
    """Decoding all of a ten-minute video would take longer than the model does."""
    with open_video(path) as container:
        stream = container.streams.video[0]
        if not stream.codec_context:
            raise LookupError
        packets = [
            (packet.pts, packet.is_keyframe)
            for packet in container.demux(stream)
            if packet.size and not packet.is_discard
        ]
        times = sorted(time for time, _ in packets if time is not None)
        keys = sorted(time for time, key in packets if key and time is not None)
        if not keys or len(set(times)) < len(packets):
            raise LookupError
        frames: Iterator[av.VideoFrame] = iter(())
        reached = None
        for time in (times[index] for index in evenly(len(times), count)):
            key = keys[max(bisect_right(keys, time) - 1, 0)]
            if reached is None or key > reached:
                container.seek(key, stream=stream)
                frames = container.decode(stream)
            frame = next((each for each in frames if each.pts is None or each.pts >= time), None)
            if frame is None or frame.pts != time:
                raise LookupError
            reached = time
            turned = np.rot90(frame.to_ndarray(format="rgb24"), round(frame.rotation / 90))
            yield np.ascontiguousarray(turned, np.uint8)


def _shrunk(frames: Iterable[Pixels], longest_px: int) -> list[Pixels]:
    def shrunk(pixels: Pixels) -> Pixels:
        size = sent_size((pixels.shape[1], pixels.shape[0]), longest_px)
        return np.asarray(cv2.resize(pixels, size, interpolation=cv2.INTER_AREA), np.uint8)

    return [shrunk(frame) for frame in frames]


def _grid(frames: list[Pixels], first: int) -> Pixels:
    """Four frames in reading order, each with its number."""
    height, width, _ = frames[0].shape
    grid = np.zeros((2 * height, 2 * width, 3), np.uint8)
    scale = min(height, width) / 400
    for index, frame in enumerate(frames[first : first + 4]):
        tile = grid[index // 2 * height :, index % 2 * width :][:height, :width]
        fit_into(tile, frame)
        corner = (index % 2 * width + 3, index // 2 * height + round(26 * scale) + 3)
        for colour, weight in (((0, 0, 0), 6), ((255, 255, 0), 2)):
            number, thickness = str(first + index + 1), max(round(weight * scale), 1)
            cv2.putText(grid, number, corner, cv2.FONT_HERSHEY_SIMPLEX, scale, colour, thickness)
    return grid
