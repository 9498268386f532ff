"""A protocol: the labware, reagents and steps of one experiment."""

import re
import unicodedata
from collections.abc import Collection, Iterable
from itertools import product
from typing import Annotated, ClassVar, Literal, Self

from pydantic import Field, field_validator, model_validator

from labrobfail_supervisor.core.errors import LocatedError, Place, not_one_of
from labrobfail_supervisor.documents.schema import Document, Section
from labrobfail_supervisor.protocol.labware import (
    CONTAINERS,
    FURNITURE,
    INSTRUMENTS,
    LOOSE,
    RACK_SLOTS,
    TAKES,
    Labware,
    LabwareKind,
)

Fraction = Annotated[float, Field(ge=0, le=1)]


class Reagent(Section):
    hazards: tuple[str, ...] = ()
    incompatible_with: tuple[str, ...] = ()
    must_not_receive: tuple[str, ...] = ()
    spill: str = ""
    viscosity_mpa_s: float = Field(default=1.0, ge=0.1, le=10_000)
    colour: tuple[Fraction, Fraction, Fraction] = (0.3, 0.6, 0.9)


class GoalCondition(Section):
    """What must be true of one piece of labware at the end. A key that is left out asks nothing."""

    at: str = ""
    held: bool | None = None
    holds_ml: dict[str, Annotated[float, Field(ge=0)]] = {}
    mixed: bool | None = None
    heated_s: float = Field(default=0.0, ge=0)
    open: bool | None = None
    switched_on: bool | None = None


_KINDS_WITH = {
    "at": LOOSE,
    "held": LOOSE,
    "holds_ml": (*CONTAINERS, LabwareKind.PIPETTE),
    "mixed": CONTAINERS,
    "heated_s": CONTAINERS,
    "open": FURNITURE,
    "switched_on": INSTRUMENTS,
}


class Step(Section):
    """One step. `skill` is free text for a lab's own executor; ours lists those that it can run."""

    id: str = Field(min_length=1)
    skill: str = ""
    description: str = ""
    object: str = ""
    source: str = ""
    target: str = ""
    slot: int = Field(default=1, ge=1, le=RACK_SLOTS)
    volume_ml: float | None = Field(default=None, gt=0)
    rate_hz: float = Field(default=1.5, ge=0.5, le=4)
    duration_s: float = Field(default=0.0, ge=0)
    hazards: tuple[str, ...] = ()
    running: tuple[str, ...] = ()
    on_failure: str = ""
    irreversible: bool = False
    safe_stop: Literal["brake", "upright"] = "brake"
    max_hold_s: float = Field(default=30.0, gt=0)

    @field_validator("skill")
    @classmethod
    def _any_spelling(cls, skill: str) -> str:
        """A pour that was taken for a lab's own skill would lose its inspection and safe stop."""
        return re.sub(r"^\W+|\W+$", "", unicodedata.normalize("NFKC", skill)).lower()

    @model_validator(mode="after")
    def _pouring_cannot_be_undone(self) -> Self:
        # A lab's own skill, such as `pour_slowly`, counts as a pour unless it says otherwise.
        if re.search(r"(?<![a-z])(pour|decant)", self.skill):
            for key, value in (("irreversible", True), ("safe_stop", "upright")):
                if key not in self.model_fields_set:
                    object.__setattr__(self, key, value)
                elif self.skill == "pour" and getattr(self, key) != value:
                    raise LocatedError(f"a pour always has {key}: {str(value).lower()}", key)
        return self

    @property
    def cannot_be_undone(self) -> bool:
        """Whether the step is irreversible, as a pipetted dose is whatever the protocol says."""
        return self.irreversible or (self.skill == "pipette" and bool(self.target))


class Protocol(Document):
    LARGEST_BYTES: ClassVar[int] = 500_000
    name: str = Field(min_length=1)
    description: str = ""
    on_failure: str = ""
    reagents: dict[str, Reagent] = {}
    labware: dict[str, Labware] = {}
    steps: tuple[Step, ...] = Field(min_length=1)
    goal: dict[str, GoalCondition] = {}

    @model_validator(mode="after")
    def _references_resolve(self) -> Self:
        for name, reagent in self.reagents.items():
            for key in ("incompatible_with", "must_not_receive"):
                for index, other in enumerate(getattr(reagent, key)):
                    _require(("reagents", name, key, index), "reagent", other, self.reagents)
        for name, condition in self.goal.items():
            self._check_goal(name, condition)
        self._check_labware()
        self._check_steps()
        return self

    def _check_goal(self, name: str, condition: GoalCondition) -> None:
        _require(("goal", name), "labware", name, self.labware)
        kind = self.labware[name].kind
        for key, kinds in _KINDS_WITH.items():
            if key in condition.model_fields_set and kind not in kinds:
                raise _mistake(("goal", name, key), f"a {kind} has no '{key}'")
        for reagent in condition.holds_ml:
            _require(("goal", name, "holds_ml", reagent), "reagent", reagent, self.reagents)
        if condition.at:
            self._require_fit(("goal", name, "at"), kind, condition.at)

    def _require_fit(self, place: Place, kind: LabwareKind, holder: str) -> None:
        _require(place, "labware", holder, self.labware)
        if kind not in TAKES.get(self.labware[holder].kind, ()):
            raise _mistake(place, f"a {kind} cannot stand at a {self.labware[holder].kind}")

    def _check_labware(self) -> None:
        seated: dict[tuple[str, int], str] = {}
        for name, item in self.labware.items():
            for each in item.contents_ml:
                _require(("labware", name, "contents_ml", each), "reagent", each, self.reagents)
            if not item.at:
                continue
            self._require_fit(("labware", name, "at"), item.kind, item.at)
            holder = self.labware[item.at].kind
            if item.slot > 1 and holder is not LabwareKind.RACK:
                raise _mistake(("labware", name, "slot"), f"a {holder} has no slots")
            if (rival := seated.setdefault((item.at, item.slot), name)) != name:
                problem = f"'{rival}' and '{name}' have the same seat at '{item.at}'"
                raise LocatedError(problem, "labware", name, "at")

    def _check_steps(self) -> None:
        first_with: dict[str, int] = {}
        for index, step in enumerate(self.steps):
            for key in ("object", "source", "target"):
                if (name := getattr(step, key)) and name not in self.labware:
                    problem = f"step '{step.id}': {not_one_of('labware', name, self.labware)}"
                    raise LocatedError(problem, "steps", index, key)
            if first_with.setdefault(step.id, index) != index:
                raise LocatedError(f"two steps have the id '{step.id}'", "steps", index, "id")

    def index_of(self, step_id: str) -> int | None:
        return next((index for index, step in enumerate(self.steps) if step.id == step_id), None)

    def step(self, step_id: str) -> Step | None:
        return next((step for step in self.steps if step.id == step_id), None)

    def clash(self, added: Iterable[str], waiting: Iterable[str]) -> str:
        """Return why the first reagents must not be poured onto the others, or nothing."""
        for first, second in product(sorted(added), sorted(waiting)):
            if first in self.reagents[second].must_not_receive:
                return f"{first} with {second}, which must not receive it"
            if self.incompatible(first, second):
                return f"{first} with {second}, which are incompatible"
        return ""

    def incompatible(self, first: str, second: str) -> bool:
        return (
            second in self.reagents[first].incompatible_with
            or first in self.reagents[second].incompatible_with
        )


def _require(place: Place, what: str, name: str, defined: Collection[str]) -> None:
    if name not in defined:
        raise _mistake(place, not_one_of(what, name, defined))


def _mistake(place: Place, problem: str) -> LocatedError:
    return LocatedError(f"{place[0]}.{place[1]}: {problem}", *place)
