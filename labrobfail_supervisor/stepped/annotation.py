"""Draws one frame of the annotated video: the views, and what the supervisor reports."""

import textwrap
from collections.abc import Mapping, Sequence

import cv2
import numpy as np

from labrobfail_supervisor.cameras.frames import Pixels
from labrobfail_supervisor.cameras.sim_mounts import CAMERAS
from labrobfail_supervisor.core.signals import Motion
from labrobfail_supervisor.stepped.report import Report

TILE = 320
BANNER, PANEL = 40, 120
_WHITE, _DARK = (240, 240, 240), (24, 26, 30)
_COLOURS = {
    Motion.RUNNING: (30, 110, 60),
    Motion.HOLDING: (150, 110, 10),
    Motion.CORRECTING: (20, 90, 170),
    Motion.STOPPED: (175, 25, 25),
}


def annotate(
    title: str, pictures: Mapping[str, Pixels], report: Report, news: Sequence[str]
) -> Pixels:
    width = TILE * len(CAMERAS)
    canvas = np.full((BANNER + TILE + PANEL, width, 3), _DARK, np.uint8)
    motion = report.gate.motion if report.gate else Motion.HOLDING
    canvas[:BANNER] = _COLOURS[motion]
    state = "FINISHED" if report.finished and not report.stop else motion.upper()
    _write(canvas, state, 12, 28, 0.75)
    _write(canvas, title, 190, 27, 0.55)
    for column, name in enumerate(CAMERAS):
        if name in pictures:
            tile = canvas[BANNER : BANNER + TILE, column * TILE : (column + 1) * TILE]
            tile[:] = cv2.resize(pictures[name], (TILE, TILE))
            tile[:22, :58] = _DARK
            _write(canvas, name, column * TILE + 6, BANNER + 16, 0.5)
    for row, line in enumerate(news[-5:]):
        _write(canvas, textwrap.shorten(line, 135), 12, BANNER + TILE + 22 + 22 * row, 0.45)
    return canvas


def _write(canvas: Pixels, text: str, x: int, y: int, scale: float) -> None:
    cv2.putText(canvas, text, (x, y), cv2.FONT_HERSHEY_SIMPLEX, scale, _WHITE, 1, cv2.LINE_AA)
