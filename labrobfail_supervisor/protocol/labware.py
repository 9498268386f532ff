"""The things that a protocol can name on the bench."""

from enum import StrEnum
from typing import Annotated, Literal, Self

from pydantic import Field, field_validator, model_validator

from labrobfail_supervisor.core.errors import not_one_of
from labrobfail_supervisor.documents.schema import Section

Millilitres = Annotated[float, Field(gt=0)]


class LabwareKind(StrEnum):
    VESSEL = "vessel"
    BEAKER = "beaker"
    FLASK = "flask"
    TEST_TUBE = "test_tube"
    CYLINDER = "cylinder"
    BOTTLE = "bottle"
    VIAL = "vial"
    CAP = "cap"
    ROD = "rod"
    PIPETTE = "pipette"
    PAD = "pad"
    RACK = "rack"
    STAND = "stand"
    HOTPLATE = "hotplate"
    BALANCE = "balance"
    CABINET = "cabinet"
    DRAWER = "drawer"


CONTAINERS = tuple(LabwareKind)[: tuple(LabwareKind).index(LabwareKind.CAP)]
TOOLS = (LabwareKind.ROD, LabwareKind.PIPETTE)
LOOSE = (*CONTAINERS, LabwareKind.CAP, *TOOLS)
INSTRUMENTS = (LabwareKind.HOTPLATE, LabwareKind.BALANCE)
FURNITURE = (LabwareKind.CABINET, LabwareKind.DRAWER)
RACK_SLOTS = 3

TAKES: dict[LabwareKind, tuple[LabwareKind, ...]] = {
    LabwareKind.PAD: (*CONTAINERS, LabwareKind.CAP),
    LabwareKind.HOTPLATE: CONTAINERS,
    LabwareKind.BALANCE: CONTAINERS,
    LabwareKind.CABINET: CONTAINERS,
    LabwareKind.DRAWER: (LabwareKind.VIAL,),
    LabwareKind.RACK: (LabwareKind.TEST_TUBE,),
    LabwareKind.STAND: TOOLS,
    LabwareKind.BOTTLE: (LabwareKind.CAP,),
}
"""For each kind that has a seat, the kinds that can stand in it."""

_SIZES_M = {
    LabwareKind.BEAKER: (0.05, 0.09),
    LabwareKind.FLASK: (0.07, 0.11),
    LabwareKind.TEST_TUBE: (0.024, 0.1),
    LabwareKind.CYLINDER: (0.034, 0.14),
    LabwareKind.BOTTLE: (0.052, 0.105),
    LabwareKind.VIAL: (0.032, 0.05),
    LabwareKind.CAP: (0.038, 0.034),
    LabwareKind.ROD: (0.024, 0.154),
    LabwareKind.PIPETTE: (0.026, 0.154),
    LabwareKind.RACK: (0.16, 0.04),
    LabwareKind.STAND: (0.06, 0.12),
    LabwareKind.HOTPLATE: (0.11, 0.045),
    LabwareKind.BALANCE: (0.11, 0.035),
    LabwareKind.CABINET: (0.18, 0.2),
    LabwareKind.DRAWER: (0.15, 0.08),
}
_FIXED_SIZE = (*TOOLS, LabwareKind.RACK, LabwareKind.STAND, *FURNITURE)
_KINDS_WITH = {
    "open": FURNITURE,
    "switched_on": INSTRUMENTS,
    "stroke_ml": (LabwareKind.PIPETTE,),
    "at": LOOSE,
}


class Labware(Section):
    """One item. It stands at `position_m`, x and y in the base frame, or `at` other labware."""

    kind: LabwareKind = LabwareKind.VESSEL
    form: Literal["standard", "variant"] = "standard"
    position_m: tuple[float, float] | None = None
    at: str = ""
    slot: int = Field(default=1, ge=1, le=RACK_SLOTS)
    diameter_m: float = Field(default=0.044, gt=0, le=0.5)
    height_m: float = Field(default=0.1, gt=0, le=0.5)
    contents_ml: dict[str, Millilitres] = {}
    sample: str = ""
    stroke_ml: float = Field(default=5.0, gt=0, le=25)
    open: bool = False
    switched_on: bool = False

    @field_validator("kind", mode="before")
    @classmethod
    def _known_kind(cls, kind: object) -> LabwareKind:
        word = str(kind).strip().lower().replace(" ", "_")
        if word not in list(LabwareKind):
            raise ValueError(not_one_of("kind", str(kind), LabwareKind))
        return LabwareKind(word)

    @model_validator(mode="after")
    def _suits_its_kind(self) -> Self:
        for key, kinds in _KINDS_WITH.items():
            if self.kind not in kinds and getattr(self, key) != Labware.model_fields[key].default:
                raise ValueError(f"a {self.kind} has no '{key}'")
        if self.at and self.position_m:
            raise ValueError("give 'position_m' or 'at', not both")
        for key, usual_m in zip(
            ("diameter_m", "height_m"), _SIZES_M.get(self.kind, ()), strict=False
        ):
            if key not in self.model_fields_set:
                object.__setattr__(self, key, usual_m)
            elif self.kind in _FIXED_SIZE and getattr(self, key) != usual_m:
                raise ValueError(f"a {self.kind} comes in one size; leave '{key}' out")
        return self
