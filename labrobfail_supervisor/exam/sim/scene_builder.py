"""Builds a bench to fit an answer, once the words of the question have been drawn.

Nothing here may turn an answer down, or the answers that are left could be guessed.
"""

from collections.abc import Mapping, Sequence
from string import ascii_uppercase
from typing import Any, TypeVar

import numpy as np
from numpy.random import Generator

from labrobfail_supervisor.cameras.sim_mounts import FRAMED_M
from labrobfail_supervisor.core.errors import InputError
from labrobfail_supervisor.execution.pose import Array
from labrobfail_supervisor.protocol.labware import INSTRUMENTS
from labrobfail_supervisor.protocol.steps import Protocol
from labrobfail_supervisor.sim.bench import Bench
from labrobfail_supervisor.sim.layout import Layout

T = TypeVar("T")
Items = dict[str, dict[str, Any]]
Steps = Sequence[Mapping[str, Any]]

COLOURS = {
    "red": (0.9, 0.08, 0.08),
    "yellow": (0.98, 0.9, 0.05),
    "green": (0.05, 0.7, 0.15),
    "blue": (0.05, 0.25, 0.95),
    "purple": (0.6, 0.1, 0.75),
    "black": (0.04, 0.04, 0.04),
}
NAMES = {
    "beaker": "beaker",
    "flask": "conical flask",
    "cylinder": "measuring cylinder",
    "bottle": "bottle",
    "rod": "stirring rod",
    "pipette": "pipette",
    "hotplate": "hotplate",
    "balance": "balance",
    "rack": "test tube rack",
}
VESSELS = ("beaker", "flask", "cylinder", "bottle")
MAT = {"kind": "pad", "diameter_m": 0.07}
IDLE = ({"skill": "wait"},)
_FILLS_ML = {"beaker": 90, "flask": 130, "cylinder": 65, "bottle": 110}
_CAMERA_M, _ROW_M = 1.06, 0.41
_TRIES = 3000


def some(rng: Generator, among: Sequence[T], count: int) -> list[T]:
    """Draw `count` different items, in a random order."""
    return [among[index] for index in rng.permutation(len(among))[:count]]


def one(rng: Generator, among: Sequence[T]) -> T:
    return among[int(rng.integers(len(among)))]


def lettered(texts: Sequence[str], right: int) -> dict[str, Any]:
    options = dict(zip(ascii_uppercase, texts, strict=False))
    return {"options": options, "truth": ascii_uppercase[right]}


def vessel(kind: str, colour: str) -> dict[str, Any]:
    return {"kind": kind, "contents_ml": {colour: _FILLS_ML[kind]}}


def written(items: Items, steps: Steps) -> Protocol:
    """Make the protocol of some labware and steps. A step's id is its index."""
    return Protocol.model_validate(
        {
            "name": "exam",
            "reagents": {name: {"colour": colour} for name, colour in COLOURS.items()},
            "labware": items,
            "steps": [{"id": str(index), **step} for index, step in enumerate(steps)],
        }
    )


def bench_of(items: Items, steps: Steps, rng: Generator) -> Bench:
    return Bench(written(items, steps), int(rng.integers(2**31)))


def in_a_row(items: Items, rng: Generator) -> Items:
    """Place labware in a random order across the front view, so that nothing hides anything."""
    standing = some(rng, [name for name in items if "at" not in items[name]], len(items))
    # An instrument's panel stands out on its left.
    panels_m = np.array([0.055 * (items[name]["kind"] in INSTRUMENTS) for name in standing])
    widths_m = np.where(panels_m, 0.165, 0.068)
    widths_m += (_ROW_M - widths_m.sum()) / len(standing)
    ys_m = np.cumsum(widths_m) - (widths_m - panels_m + _ROW_M) / 2
    return items | {
        name: {**items[name], "position_m": (rng.uniform(0.55, 0.57), y_m)}
        for name, y_m in zip(standing, ys_m, strict=True)
    }


def scattered(items: Items, steps: Steps, rng: Generator) -> Items:
    """Place labware where the hand has room, and the front view shows each beside the others."""
    loose = [name for name, item in items.items() if not {"at", "position_m"} & item.keys()]
    draft = written(items | {n: {**items[n], "position_m": (0.5, 0)} for n in loose}, steps)
    layout, halves_m = Layout(draft), {n: item.diameter_m / 2 for n, item in draft.labware.items()}
    fixed_m = {name: at_m for name, at_m in layout.written_m.items() if name not in loose}

    def fits(name: str, places_m: dict[str, Array]) -> bool:
        x_m, y_m = places_m[name]
        return (
            abs(y_m) + halves_m[name] < min(FRAMED_M, 0.42 * (_CAMERA_M - x_m))
            and layout.in_reach(name, places_m[name])
            and all(
                abs(_across_m(places_m[name]) - _across_m(other_m))
                > min(halves_m[name], 0.03) + min(halves_m[other], 0.03)
                for other, other_m in places_m.items()
                if other != name
            )
            and layout.has_room(places_m, name)
        )

    for _ in range(_TRIES):
        places_m = dict(fixed_m)
        for name in some(rng, loose, len(loose)):
            spots_m = rng.uniform((0.36, -0.21), (0.6, 0.21), (60, 2)).round(4)
            spot_m = next((each for each in spots_m if fits(name, places_m | {name: each})), None)
            if spot_m is None:
                break
            places_m[name] = spot_m
        else:
            return items | {n: {**items[n], "position_m": places_m[n].tolist()} for n in loose}
    raise InputError(f"the bench has no room for {', '.join(items)}; try another --seed")


def _across_m(place_m: Array) -> float:
    """Where it seems to stand from the front, as if it were in the middle of the bench."""
    return float(place_m[1] * (_CAMERA_M - 0.5) / (_CAMERA_M - place_m[0]))
