"""Keeps an episode's pictures and news, to make an annotated video of it afterwards."""

from contextlib import closing
from copy import copy
from pathlib import Path

from labrobfail_supervisor.cameras.decoding import Decoder
from labrobfail_supervisor.recordings.bag import Picture
from labrobfail_supervisor.recordings.footage import VideoWriter
from labrobfail_supervisor.stepped.annotation import annotate
from labrobfail_supervisor.stepped.report import Report

LAST_FRAME_S = 2.0


class Film:
    """Give it each picture, and each line that `report` has for people."""

    def __init__(self, report: Report) -> None:
        self._report, self._news = report, tuple[str, ...]()
        self._frames: dict[int, tuple[dict[str, bytes], Report, tuple[str, ...]]] = {}

    def add(self, message: object, line: str) -> None:
        self._news += (line,) * bool(line)
        if isinstance(message, Picture):
            moment = self._frames.setdefault(message.stamp_ns, ({}, copy(self._report), self._news))
            moment[0][message.camera] = message.jpeg

    def write(self, path: Path, title: str, conclusion: str, rate_hz: float) -> None:
        """Write the video, which dwells on its last frame with the conclusion."""
        decoder = Decoder()
        with closing(VideoWriter(path, round(rate_hz))) as video:
            pictures = {}
            for jpegs, report, news in self._frames.values():
                pictures = {view: decoder.compressed(jpeg) for view, jpeg in jpegs.items()}
                video.add(annotate(title, pictures, report, news))
            last = annotate(title, pictures, self._report, [*self._news, conclusion])
            for _ in range(round(LAST_FRAME_S * rate_hz)):
                video.add(last)
