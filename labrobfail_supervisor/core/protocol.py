"""A protocol: the labware, reagents and steps of one experiment."""

from collections.abc import Iterable
from typing import Annotated, Literal, Self

from pydantic import Field, field_validator, model_validator

from labrobfail_supervisor.core.errors import not_one_of
from labrobfail_supervisor.core.schema import Document, Section

Fraction = Annotated[float, Field(ge=0, le=1)]


class Reagent(Section):
    hazards: tuple[str, ...] = ()
    incompatible_with: tuple[str, ...] = ()
    colour: tuple[Fraction, Fraction, Fraction] = (0.3, 0.6, 0.9)


class Labware(Section):
    """`position_m` is x and y of the centre on the bench, in the arm's base frame."""

    kind: Literal["vessel", "pad"] = "vessel"
    position_m: tuple[float, float] | None = None
    diameter_m: float = Field(default=0.044, gt=0, le=0.5)
    height_m: float = Field(default=0.1, gt=0, le=0.5)
    contents_ml: dict[str, Annotated[float, Field(gt=0)]] = {}


class Step(Section):
    """`skill` is free text for a lab's own executor; ours lists those that it can run."""

    id: str = Field(min_length=1)
    skill: str = ""
    description: str = ""
    object: str = ""
    target: str = ""
    duration_s: float = Field(default=0.0, ge=0)
    hazards: tuple[str, ...] = ()
    irreversible: bool = False
    safe_stop: Literal["brake", "upright"] = "brake"
    max_hold_s: float = Field(default=30.0, gt=0)

    @field_validator("skill")
    @classmethod
    def _any_letter_case(cls, skill: str) -> str:
        return skill.strip().lower()

    @model_validator(mode="after")
    def _pouring_cannot_be_undone(self) -> Self:
        if self.skill == "pour":
            for key, value in (("irreversible", True), ("safe_stop", "upright")):
                if key in self.model_fields_set and getattr(self, key) != value:
                    raise ValueError(f"a pour always has {key}: {str(value).lower()}")
                object.__setattr__(self, key, value)
        return self


class Protocol(Document):
    name: str = Field(min_length=1)
    description: str = ""
    reagents: dict[str, Reagent] = {}
    labware: dict[str, Labware] = {}
    steps: tuple[Step, ...] = Field(min_length=1)

    @model_validator(mode="after")
    def _references_resolve(self) -> Self:
        for name, reagent in self.reagents.items():
            _require(f"reagents.{name}", "reagent", reagent.incompatible_with, self.reagents)
        for name, item in self.labware.items():
            _require(f"labware.{name}", "reagent", item.contents_ml, self.reagents)
        for index, step in enumerate(self.steps):
            named = [name for name in (step.object, step.target) if name]
            _require(f"step '{step.id}'", "labware", named, self.labware)
            if self.index_of(step.id) != index:
                raise ValueError(f"two steps have the id '{step.id}'")
        return self

    def index_of(self, step_id: str) -> int | None:
        return next((index for index, step in enumerate(self.steps) if step.id == step_id), None)

    def step(self, step_id: str) -> Step | None:
        return next((step for step in self.steps if step.id == step_id), None)

    def contents_before(self, step_id: str, labware: str) -> set[str]:
        """The reagents in `labware` when the step begins, if all before it went as written.

        An emptied vessel still counts as holding its reagents: a residue is left.
        """
        contents = {name: set(item.contents_ml) for name, item in self.labware.items()}
        for step in self.steps[: self.index_of(step_id)]:
            if step.skill == "pour" and step.object and step.target:
                contents[step.target] |= contents[step.object]
        return contents.get(labware, set())

    def hazards_of(self, step_id: str, labware: str) -> list[str]:
        """What is at stake if `labware` is dropped or spilt during the step."""
        step = self.step(step_id)
        hazards = set(step.hazards if step else ())
        for name in self.contents_before(step_id, labware):
            hazards.update(self.reagents[name].hazards)
        return sorted(hazards)

    def incompatible(self, first: str, second: str) -> bool:
        return (
            second in self.reagents[first].incompatible_with
            or first in self.reagents[second].incompatible_with
        )


def _require(where: str, what: str, names: Iterable[str], defined: Iterable[str]) -> None:
    for name in names:
        if name not in defined:
            raise ValueError(f"{where}: {not_one_of(what, name, defined)}")
