"""The parts of a view that count."""

from typing import Annotated

import numpy as np
from pydantic import AfterValidator

from labrobfail_supervisor.detectors.taught.pixels.pictures import Mask, Size
from labrobfail_supervisor.documents.schema import Section, validate


def _a_box(box: tuple[float, ...]) -> tuple[float, ...]:
    if len(box) != 4 or not (0 <= box[0] < box[2] <= 1 and 0 <= box[1] < box[3] <= 1):
        raise ValueError(f"a region is left, top, right and bottom, each from 0 to 1, not {box}")
    return box


Box = Annotated[tuple[float, ...], AfterValidator(_a_box)]


class Regions(Section):
    """The boxes of a view to watch and to ignore. With nothing to `watch`, all is watched."""

    watch: tuple[Box, ...] = ()
    ignore: tuple[Box, ...] = ()

    def steady(self, size: Size) -> Mask:
        """Return the mask of all that is not ignored, by which the scene is recognised."""
        return ~_covered(self.ignore, size)

    def watched(self, size: Size) -> Mask:
        return self.steady(size) & _covered(self.watch or ((0, 0, 1, 1),), size)


def parse_regions(watch: list[str], ignore: list[str]) -> dict[str, Regions]:
    """Parse `[view:]left,top,right,bottom` by view. Those of every view come under ""."""
    found: dict[str, dict[str, list[list[str]]]] = {}
    for key, texts in (("watch", watch), ("ignore", ignore)):
        for text in texts:
            view, _, numbers = text.rpartition(":")
            found.setdefault(view, {}).setdefault(key, []).append(numbers.replace(",", " ").split())
    return {view: validate(Regions, boxes, "the regions") for view, boxes in found.items()}


def _covered(boxes: tuple[tuple[float, ...], ...], size: Size) -> Mask:
    mask = np.zeros(size[::-1], bool)
    for box in boxes:
        left, top = np.floor(np.multiply(box[:2], size)).astype(int)
        right, bottom = np.ceil(np.multiply(box[2:], size)).astype(int)
        mask[top:bottom, left:right] = True
    return mask
