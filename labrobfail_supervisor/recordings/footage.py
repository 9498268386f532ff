"""Reading a picture, a video or a folder of pictures as a stream of frames, and writing videos."""

from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import av
import cv2
import numpy as np

from labrobfail_supervisor.cameras.frames import Frame, Pixels
from labrobfail_supervisor.core.errors import InputError
from labrobfail_supervisor.files import path_in_errors, require_file
from labrobfail_supervisor.recordings.pictures import PICTURES, colour_pictures, lazy_pictures
from labrobfail_supervisor.recordings.tracks import LazyFrame
from labrobfail_supervisor.recordings.video import VIDEOS, is_video, lazy_video

FrameSource = Callable[[], Iterator[LazyFrame]]
"""Gives one camera's frames anew each time that it is called."""


def read_footage(path: Path) -> Iterator[Frame]:
    """Yield the frames of a picture, a video or a folder, timed from the first.

    A path that cannot be a run is refused at once; a damaged frame, when it is reached.
    """
    return (frame.decode() for frame in open_footage(path, lambda _: None)())


def open_footage(path: Path, warn: Callable[[str], None]) -> FrameSource:
    """Open footage without decoding it. Raises InputError if it cannot be a run."""
    if not path.exists():
        raise InputError(f"{path} does not exist")
    if is_video(path):
        require_file(path)
        return partial(lazy_video, path)
    if not (pictures := colour_pictures(path, warn)):
        raise InputError(
            f"{path} is not a picture ({', '.join(PICTURES)}), a video ({', '.join(VIDEOS)}), "
            "a bag (.mcap, .db3, .bag) or a folder with pictures directly in it"
        )
    return partial(lazy_pictures, pictures)


class VideoWriter:
    """Writes H.264 in MP4, for browsers. An earlier file is replaced only by one with frames."""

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
        frame = av.VideoFrame.from_ndarray(fitted, format="rgb24")
        with path_in_errors(self._path):
            self._container.mux(self._stream.encode(frame))

    def close(self) -> None:
        with path_in_errors(self._path), self._file:
            if self._sized:
                self._container.mux(self._stream.encode())
            self._container.close()
        if self._sized:
            self._partial.replace(self._path)
        else:
            self._partial.unlink()
