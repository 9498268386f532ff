"""A simulated cell's cameras and light, as a user's file sets them or as a novel cell has them."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated, Self

import numpy as np
from pydantic import Field, field_validator, model_validator
from scipy.spatial.transform import Rotation

from labrobfail_supervisor.cameras.sim_mounts import CAMERAS, WRIST, Mount, fixed_mounts
from labrobfail_supervisor.core.errors import LocatedError, not_one_of
from labrobfail_supervisor.documents.schema import Document, Section
from labrobfail_supervisor.execution.pose import UP, Array
from labrobfail_supervisor.files import read_document
from labrobfail_supervisor.protocol.steps import Fraction, Protocol
from labrobfail_supervisor.sim.scenery import Range

Metres = Annotated[float, Field(ge=-5, le=5)]
Point = tuple[Metres, Metres, Metres]


class CellCamera(Section):
    """Points are in the base frame, or the flange's for `wrist`. What is left out is as drawn."""

    position_m: Point | None = None
    looks_at_m: Point | None = None
    view_deg: float | None = Field(default=None, ge=15, le=120)
    roll_deg: float | None = Field(default=None, ge=-180, le=180)

    @model_validator(mode="after")
    def _looks_somewhere(self) -> Self:
        if self.position_m and self.position_m == self.looks_at_m:
            raise ValueError("a camera cannot look at its own position")
        return self

    def applied_to(self, mount: Mount) -> Mount:
        at_m = np.array(self.looks_at_m or mount.at_m)
        away_m = np.array(self.position_m or mount.position_m) - at_m
        roll_rad = mount.roll_rad if self.roll_deg is None else np.radians(self.roll_deg)
        return Mount(self.view_deg or mount.view_deg, at_m, away_m, mount.up, roll_rad)


class CellLight(Section):
    """`direction` is where the lamp shines, in the base frame. What is left out is as drawn."""

    direction: Point | None = None
    colour: tuple[Fraction, Fraction, Fraction] | None = None
    ambient: Fraction | None = None
    shadows: bool | None = None
    auto_exposure: bool | None = None

    @field_validator("direction")
    @classmethod
    def _from_above(cls, direction: Point | None) -> Point | None:
        if direction and direction[2] >= 0:
            raise ValueError("the lamp must shine downwards, so z must be less than 0")
        return direction


class Cell(Document):
    """One cell. Its `seed` draws the room, the layout and all that the file does not set."""

    seed: int = Field(default=0, ge=0)
    cameras: dict[str, CellCamera] = {}
    light: CellLight = CellLight()

    @model_validator(mode="after")
    def _known_cameras(self) -> Self:
        for name in self.cameras.keys() - set(CAMERAS):
            raise LocatedError(not_one_of("camera", name, CAMERAS), "cameras", name)
        return self


def read_cell(path: Path | None) -> Cell | None:
    return read_document(Cell, path) if path else None


@dataclass(frozen=True)
class Play:
    """How far a camera may be from its mount, and the range of factors on its angle of view."""

    shift_m: float
    turn_deg: float
    view_factors: Range


FIXED_PLAY, WRIST_PLAY = Play(0.15, 10.0, (0.85, 1.35)), Play(0.015, 5.0, (0.85, 1.15))
DRAWS = 200


def nominal_mounts(protocol: Protocol) -> dict[str, Mount]:
    return {**fixed_mounts(protocol), "wrist": WRIST}


def moved_mounts(protocol: Protocol, rng: np.random.Generator) -> dict[str, Mount]:
    """Draw the cameras of a novel cell. As in any lab, the fixed ones have the labware in view."""
    points_m = np.array(
        [
            (*item.position_m, height_m)
            for item in protocol.labware.values()
            for height_m in (0.0, item.height_m)
            if item.position_m
        ]
    )
    mounts = {}
    for name, mount in fixed_mounts(protocol).items():
        needed = mount.shows(points_m)
        draws = (_moved(mount, FIXED_PLAY, rng) for _ in range(DRAWS))
        mounts[name] = next((each for each in draws if each.shows(points_m)[needed].all()), mount)
    return mounts | {"wrist": _moved(WRIST, WRIST_PLAY, rng)}


def with_cameras(mounts: Mapping[str, Mount], cell: Cell) -> dict[str, Mount]:
    return {**mounts, **{name: own.applied_to(mounts[name]) for name, own in cell.cameras.items()}}


def _moved(mount: Mount, play: Play, rng: np.random.Generator) -> Mount:
    """It is moved, aimed at the same point again, and then turned."""
    away_m = mount.away_m + play.shift_m * rng.uniform(0.3, 1) * Rotation.random(rng=rng).apply(UP)
    moved = replace(mount, away_m=away_m)
    turn_rad = np.radians(play.turn_deg) * rng.uniform(0.3, 1) * Rotation.random(rng=rng).apply(UP)
    aside: Array = moved.axes[:, :2] @ turn_rad[:2] * np.linalg.norm(away_m)
    view_deg = mount.view_deg * rng.uniform(*play.view_factors)
    return Mount(view_deg, mount.at_m + aside, away_m - aside, mount.up, turn_rad[2])
