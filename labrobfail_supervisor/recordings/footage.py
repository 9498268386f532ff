"""Reading a picture, a video or a folder of pictures as a stream of frames."""

import re
from collections.abc import Iterator
from pathlib import Path

import av
import cv2
import numpy as np

from labrobfail_supervisor.core.decoding import Decoder
from labrobfail_supervisor.core.errors import InputError
from labrobfail_supervisor.core.frames import Frame, Pixels

PICTURES = (".jpg", ".jpeg", ".png", ".bmp", ".tif", ".tiff", ".webp")
VIDEOS = (".mp4", ".mov", ".m4v", ".mkv", ".webm", ".avi", ".mpg", ".mpeg", ".gif")
STILL_PERIOD_S = 1.0


def is_video(path: Path) -> bool:
    return path.suffix.lower() in VIDEOS and not path.is_dir()


def read_footage(path: Path) -> Iterator[Frame]:
    """Times count from the first frame; pictures are taken to be `STILL_PERIOD_S` apart.

    A path that cannot be a run is refused at once; a damaged frame, when it is reached.
    """
    if not path.exists():
        raise InputError(f"{path} does not exist")
    if is_video(path):
        return _read_video(path)
    candidates = sorted(path.iterdir(), key=_natural) if path.is_dir() else [path]
    pictures = [
        file
        for file in candidates
        if file.suffix.lower() in PICTURES and (file == path or not file.name.startswith("."))
    ]
    if not pictures:
        raise InputError(
            f"{path} is not a picture ({', '.join(PICTURES)}), a video ({', '.join(VIDEOS)}) "
            "or a folder with pictures directly in it"
        )
    return (_frame(_read_picture(file), n * STILL_PERIOD_S) for n, file in enumerate(pictures))


def _natural(path: Path) -> list[tuple[int, str]]:
    parts = re.split(r"([0-9]+)", path.name.lower())
    return [(int(part), "") if index % 2 else (-1, part) for index, part in enumerate(parts)]


def _frame(pixels: Pixels, time_s: float) -> Frame:
    return Frame(pixels, round(time_s * 1e9), time_s)


def _read_picture(path: Path) -> Pixels:
    try:
        return Decoder().compressed(path.read_bytes())
    except (InputError, OSError) as error:
        raise InputError(f"cannot read the picture {path}: {error}") from error


def _read_video(path: Path) -> Iterator[Frame]:
    count, first_s = 0, None
    try:
        with path.open("rb") as file, av.open(file, "r") as container:
            for frame in container.decode(video=0) if container.streams.video else ():
                time_s = count / 30 if frame.time is None else frame.time
                first_s = time_s if first_s is None else first_s
                # A phone stores its pictures sideways, with the turn in the metadata.
                pixels = np.rot90(frame.to_ndarray(format="rgb24"), round(frame.rotation / 90))
                yield _frame(np.ascontiguousarray(pixels, np.uint8), time_s - first_s)
                count += 1
    except (av.FFmpegError, OSError) as error:
        raise InputError(
            f"cannot read the video {path} at frame {count}: {error.strerror}"
        ) from error
    if not count:
        raise InputError(f"the video {path} has no frames")


class VideoWriter:
    """H.264 in MP4, which browsers play. An earlier file is replaced only by one with frames."""

    def __init__(self, path: Path, rate_hz: int) -> None:
        path.parent.mkdir(parents=True, exist_ok=True)
        if path.is_dir():
            raise InputError(f"{path} is a folder; name a video file")
        self._path, self._partial = path, path.with_name(path.name + ".partial")
        self._file = self._partial.open("wb")
        self._container = av.open(self._file, "w", format="mp4")
        options = {"preset": "ultrafast", "threads": "1"}
        self._stream = self._container.add_stream("h264", rate_hz, options)
        self._sized = False

    def add(self, pixels: Pixels) -> None:
        if not self._sized:
            self._stream.height, self._stream.width = (side // 2 * 2 for side in pixels.shape[:2])
            self._sized = True
        fitted = np.asarray(cv2.resize(pixels, (self._stream.width, self._stream.height)), np.uint8)
        self._container.mux(self._stream.encode(av.VideoFrame.from_ndarray(fitted, format="rgb24")))

    def close(self) -> None:
        if self._sized:
            self._container.mux(self._stream.encode())
        self._container.close()
        self._file.close()
        if self._sized:
            self._partial.replace(self._path)
        else:
            self._partial.unlink()
