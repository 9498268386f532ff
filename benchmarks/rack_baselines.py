"""Two plain ways to learn from good pictures, for comparison with `taught`."""

from functools import cache
from typing import Any

import cv2
import numpy as np
import torch
from transformers import AutoModel

from labrobfail_supervisor.cameras.frames import Pixels


class PixelDifference:
    """The mean absolute difference in grey from the nearest good picture."""

    def describe(self, pixels: Pixels) -> Any:
        grey = cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY)
        return cv2.resize(grey, (160, 120), interpolation=cv2.INTER_AREA).astype(np.float32)

    def score(self, seen: Any, good: list[Any]) -> float:
        return float(min(np.abs(seen - each).mean() for each in good))


class NearestPatch:
    """The cosine distance of the DINOv2 patch that is furthest from every good patch."""

    def describe(self, pixels: Pixels) -> Any:
        small = cv2.resize(pixels, (224, 224), interpolation=cv2.INTER_AREA) / 255
        levelled = (small - [0.485, 0.456, 0.406]) / [0.229, 0.224, 0.225]
        with torch.no_grad():
            batch = torch.tensor(levelled, dtype=torch.float32).permute(2, 0, 1)[None]
            patches = _encoder()(batch).last_hidden_state[0, 1:]
        return torch.nn.functional.normalize(patches).numpy()

    def score(self, seen: Any, good: list[Any]) -> float:
        return float(1 - (seen @ np.concatenate(good).T).max(axis=1).min())


@cache
def _encoder() -> Any:
    return AutoModel.from_pretrained("facebook/dinov2-small").eval()
