"""Reading a picture, a video or a folder of pictures as a stream of frames."""

from collections.abc import Callable, Iterator
from pathlib import Path

import av
import cv2
import numpy as np

from labrobfail_supervisor.core.decoding import Decoder
from labrobfail_supervisor.core.errors import InputError
from labrobfail_supervisor.core.frames import Frame, Pixels
from labrobfail_supervisor.core.image_size import MOST_PIXELS
from labrobfail_supervisor.files import files_in, require_file

PICTURES = (".jpg", ".jpeg", ".png", ".bmp", ".tif", ".tiff", ".webp")
VIDEOS = (".mp4", ".mov", ".m4v", ".mkv", ".webm", ".avi", ".mpg", ".mpeg", ".gif")
STILL_PERIOD_S = 1.0
LARGEST_PICTURE_BYTES = 600_000_000
# FFmpeg decodes while it opens a file, and a video may change its size at any frame.
_WITHIN_LIMIT = {"max_pixels": str(MOST_PIXELS)}


def is_video(path: Path) -> bool:
    return path.suffix.lower() in VIDEOS and not path.is_dir()


def read_footage(path: Path, warn: Callable[[str], None] | None = None) -> Iterator[Frame]:
    """Times count from the first frame; pictures are taken to be `STILL_PERIOD_S` apart.

    A path that cannot be a run is refused at once; a damaged frame, when it is reached. With
    `warn`, a damaged picture among others is left out, and a damaged video ends there.
    """
    if not path.exists():
        raise InputError(f"{path} does not exist")
    if is_video(path):
        require_file(path)
        return _read_video(path, warn)
    if not (pictures := files_in(path, PICTURES)):
        raise InputError(
            f"{path} is not a picture ({', '.join(PICTURES)}), a video ({', '.join(VIDEOS)}), "
            "a bag (.mcap, .db3) or a folder with pictures directly in it"
        )
    return _read_pictures(pictures, warn)


def _read_pictures(files: list[Path], warn: Callable[[str], None] | None) -> Iterator[Frame]:
    unread = 0
    for number, file in enumerate(files):
        try:
            require_file(file, LARGEST_PICTURE_BYTES)
            pixels = Decoder().compressed(file.read_bytes())
        except (InputError, OSError) as error:
            trouble, unread = f"cannot read the picture {file}: {error}", unread + 1
            if warn is None or unread == len(files):
                raise InputError(trouble) from error
            warn(trouble)
        else:
            yield _frame(pixels, number * STILL_PERIOD_S)


def _frame(pixels: Pixels, time_s: float) -> Frame:
    return Frame(pixels, round(time_s * 1e9), time_s)


def _read_video(path: Path, warn: Callable[[str], None] | None) -> Iterator[Frame]:
    count, first_s = 0, None
    try:
        with path.open("rb") as file, av.open(file, "r", options=_WITHIN_LIMIT) as container:
            for stream in container.streams.video:
                if stream.codec_context:
                    stream.codec_context.options = dict(_WITHIN_LIMIT)
            for frame in container.decode(video=0) if container.streams.video else ():
                time_s = count / 30 if frame.time is None else frame.time
                first_s = time_s if first_s is None else first_s
                # A phone stores its pictures sideways, with the turn in the metadata.
                pixels = np.rot90(frame.to_ndarray(format="rgb24"), round(frame.rotation / 90))
                yield _frame(np.ascontiguousarray(pixels, np.uint8), time_s - first_s)
                count += 1
    except (av.FFmpegError, OSError) as error:
        trouble = f"cannot read the video {path} at frame {count}: {error.strerror}"
        if isinstance(error, ValueError):
            # FFmpeg gives one code for both.
            trouble += f"; it is damaged, or over the limit of {MOST_PIXELS / 1e6:g} megapixels"
        if warn is None or not count:
            raise InputError(trouble) from error
        warn(trouble)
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
