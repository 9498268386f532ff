"""Defines the four splits, and varies a protocol's labware for one of them."""

from enum import StrEnum

import numpy as np

from labrobfail_supervisor.execution.grasps import GRIPPED_M
from labrobfail_supervisor.protocol.labware import CONTAINERS, Labware, LabwareKind
from labrobfail_supervisor.protocol.steps import Protocol
from labrobfail_supervisor.sim.layout import Layout
from labrobfail_supervisor.sim.scenery import NOVEL, SEEN, Range, Ranges

SEEN_SCALES: tuple[Range, Range] = ((0.97, 1.03), (0.97, 1.03))
NOVEL_SCALES: tuple[Range, Range] = ((1.06, 1.12), (0.9, 0.95))
"""Of a vessel's written diameter and height."""
LARGEST_M = 0.5


class Split(StrEnum):
    SEEN = "seen"
    NOVEL_OBJECTS = "novel_objects"
    NOVEL_SCENES = "novel_scenes"
    NOVEL_BOTH = "novel_both"

    @property
    def novel_objects(self) -> bool:
        return self in (Split.NOVEL_OBJECTS, Split.NOVEL_BOTH)

    @property
    def scenes(self) -> Ranges:
        return NOVEL if self in (Split.NOVEL_SCENES, Split.NOVEL_BOTH) else SEEN


def vary(protocol: Protocol, split: Split, rng: np.random.Generator) -> Protocol:
    """Return the same steps and amounts, with labware of the split's shapes in other places."""
    data = protocol.model_dump(exclude_unset=True)
    for name, item in protocol.labware.items():
        data["labware"][name] |= _reshaped(item, split, rng)
    for name, reagent in protocol.reagents.items():
        colour = np.clip(reagent.colour + rng.normal(0, 0.04, 3), 0, 1)
        data["reagents"][name]["colour"] = colour.round(3).tolist()
    for name, position_m in Layout(Protocol.model_validate(data)).shuffled(rng).items():
        data["labware"][name]["position_m"] = position_m.round(4).tolist()
    return Protocol.model_validate(data)


def _reshaped(item: Labware, split: Split, rng: np.random.Generator) -> dict[str, object]:
    changes: dict[str, object] = {"form": "variant" if split.novel_objects else "standard"}
    if item.kind in (*CONTAINERS, LabwareKind.PAD):
        wider, taller = NOVEL_SCALES if split.novel_objects else SEEN_SCALES
        diameter_m = item.diameter_m * rng.uniform(*wider)
        low_m, high_m = GRIPPED_M if item.diameter_m <= GRIPPED_M[1] else (0.0, LARGEST_M)
        changes["diameter_m"] = round(min(max(diameter_m, low_m), high_m), 4)
        changes["height_m"] = round(
            min(max(item.height_m * rng.uniform(*taller), 1e-3), LARGEST_M), 4
        )
    return changes
