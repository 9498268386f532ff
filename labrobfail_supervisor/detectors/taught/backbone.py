"""Pretrained features for the patches of a picture."""

from threading import Lock
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from labrobfail_supervisor.cameras.frames import Pixels
from labrobfail_supervisor.detectors.network import open_network
from labrobfail_supervisor.detectors.taught.cuda import open_on_gpu
from labrobfail_supervisor.detectors.taught.pixels.pictures import Map, Size, resized
from labrobfail_supervisor.detectors.taught.pixels.references import View

USUAL_BACKBONE = "facebook/dinov2-small"
PATCH_PX = 14
VIDEO_PATCHES, STILL_PATCHES = 126, 256
_GREY = 128


class Backbone:
    """Runs an ONNX graph from `teaching.dinov2`. Several threads may call it at once."""

    def __init__(self, graph: bytes) -> None:
        self.graph = graph
        self._on_gpu, self._lock = open_on_gpu(graph), Lock()
        self._sessions: dict[Size, Any] = {}

    def features(self, pixels: Pixels, view: View) -> Map:
        """Return rows x columns x features, each patch of length 1.

        Ignored regions are painted over, as every patch's features depend on the whole picture.
        """
        columns, rows = view.grid
        size = columns * PATCH_PX, rows * PATCH_PX
        picture = resized(pixels, size)
        picture[~view.regions.steady(size)] = _GREY
        [tokens] = (self._on_gpu or self._session_for(size)).run(None, {"pixels": picture})
        return unit(tokens.reshape(rows, columns, -1))

    def _session_for(self, size: Size) -> Any:
        """Resizing the position embeddings for each picture would take as long as all else."""
        with self._lock:
            if size not in self._sessions:
                sides = {"width": size[0], "height": size[1]}
                self._sessions[size] = open_network(self.graph, dimensions=sides)
            return self._sessions[size]


def grid_for(size: Size, patches: int) -> Size:
    """Return the columns and rows of about that many patches that fit a picture's shape."""
    rows = min(max(round((patches * size[1] / size[0]) ** 0.5), 3), patches // 3)
    return round(patches / rows), rows


def unit(vectors: NDArray[np.floating]) -> Map:
    """Scale to length 1 along the last axis."""
    lengths = np.sqrt(np.einsum("...i,...i->...", vectors, vectors))[..., None]
    return np.asarray(vectors / np.maximum(lengths, 1e-9), np.float32)


def pooled(values: Map) -> Map:
    """Average a map over 2 x 2 patches, so that one odd patch counts for little."""
    return np.asarray(cv2.blur(values, (2, 2)), np.float32)
