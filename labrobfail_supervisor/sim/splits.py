"""Defines the splits, and varies a protocol's labware for one of them."""

from enum import StrEnum

import numpy as np

from labrobfail_supervisor.execution.grasps import GRIPPED_M
from labrobfail_supervisor.protocol.expected_state import ExpectedState
from labrobfail_supervisor.protocol.labware import CONTAINERS, Labware, LabwareKind
from labrobfail_supervisor.protocol.shapes import hollow
from labrobfail_supervisor.protocol.steps import Protocol
from labrobfail_supervisor.sim.layout import Layout
from labrobfail_supervisor.sim.scenery import NOVEL, SEEN, Range, Ranges

SEEN_SCALES: tuple[Range, Range] = ((0.97, 1.03), (0.97, 1.03))
NOVEL_SCALES: tuple[Range, Range] = ((1.06, 1.12), (0.9, 0.95))
"""Of a vessel's written diameter and height."""
LARGEST_M = 0.5
OFF_SIZE = (0.9, 1.1)
"""In a novel cell, the true diameter and height over those that the protocol gives."""
FULLEST = 0.85


class Split(StrEnum):
    SEEN = "seen"
    NOVEL_OBJECTS = "novel_objects"
    NOVEL_SCENES = "novel_scenes"
    NOVEL_BOTH = "novel_both"
    NOVEL_CELLS = "novel_cells"

    @property
    def novel_objects(self) -> bool:
        return self in (Split.NOVEL_OBJECTS, Split.NOVEL_BOTH)

    @property
    def scenes(self) -> Ranges:
        return SEEN if self in (Split.SEEN, Split.NOVEL_OBJECTS) else NOVEL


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


def off_size(protocol: Protocol, rng: np.random.Generator) -> Protocol:
    """Return the labware as it truly is. It still holds its liquids, and takes its cap."""
    capped = any(item.kind is LabwareKind.CAP for item in protocol.labware.values())
    states = [ExpectedState(protocol, steps) for steps in range(len(protocol.steps) + 1)]
    labware = dict(protocol.labware)
    for name, item in protocol.labware.items():
        if item.kind not in (*CONTAINERS, LabwareKind.PAD):
            continue
        most_ml = max(state.volume_ml(name) for state in states)
        for wider, taller in rng.uniform(*OFF_SIZE, (20, 2)):
            taller = 1.0 if capped and item.kind is LabwareKind.BOTTLE else taller
            sizes = {"diameter_m": item.diameter_m * wider, "height_m": item.height_m * taller}
            true = item.model_copy(update=sizes)
            if most_ml <= FULLEST * hollow(true).full_ml:
                labware[name] = true
                break
    return protocol.model_copy(update={"labware": labware})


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
