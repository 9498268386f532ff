"""Builds what does not belong on the bench: people, puddles and stray things.

Each prop is one body that is moved about, and starts out of sight.
"""

from collections.abc import Callable
from dataclasses import dataclass
from enum import StrEnum
from itertools import pairwise
from typing import Any

import numpy as np

from labrobfail_supervisor.execution.pose import UP, Array
from labrobfail_supervisor.sim.geoms import FIXED, GEOM, VISUAL, Colour, disc

BODY = "prop"
OUT_OF_SIGHT_M = np.array([0.0, 0.0, -4.0])
_GLOVES = (
    *((0.25, 0.45, 0.85), (0.45, 0.3, 0.7), (0.93, 0.92, 0.85), (0.2, 0.65, 0.5)),
    *((0.87, 0.67, 0.55), (0.5, 0.33, 0.24)),
)
_CLOTHES = ((0.95, 0.95, 0.95), (0.2, 0.3, 0.55), (0.55, 0.7, 0.85), (0.2, 0.2, 0.22))


class PropKind(StrEnum):
    PERSON = "person"
    LIQUID = "liquid"
    THING = "thing"


@dataclass(frozen=True)
class Prop:
    """`build` adds its shapes to a body. `name` is what a label calls it."""

    kind: PropKind
    name: str
    build: Callable[[Any], None]

    def add_to(self, spec: Any) -> None:
        self.build(spec.worldbody.add_body(name=BODY, pos=OUT_OF_SIGHT_M, mocap=True))


def level(bearing_rad: float) -> Array:
    return np.array([np.cos(bearing_rad), np.sin(bearing_rad), 0.0])


def _capsule(body: Any, start_m: Array, end_m: Array, radius_m: float, colour: Colour) -> None:
    ends, size = [*start_m, *end_m], [radius_m, 0, 0]
    body.add_geom(type=GEOM.mjGEOM_CAPSULE, fromto=ends, size=size, rgba=[*colour, 1], **VISUAL)


def _about_z(angle_rad: float) -> list[float]:
    return [np.cos(angle_rad / 2), 0, 0, np.sin(angle_rad / 2)]


def hand(bearing_rad: float, rng: np.random.Generator) -> Prop:
    """Return a hand and forearm. Its origin is the fingertips, and the arm leads that way."""
    glove, sleeve = rng.choice(_GLOVES), rng.choice(_CLOTHES)
    back, across = level(bearing_rad) + 0.3 * UP, level(bearing_rad + np.pi / 2)

    def build(body: Any) -> None:
        for side, length_m in zip((-1.5, -0.5, 0.5, 1.5), (0.02, 0.0, 0.005, 0.025), strict=True):
            knuckle_m = 0.085 * back + 0.019 * side * across
            _capsule(body, length_m * back + 0.024 * side * across, knuckle_m, 0.009, glove)
            _capsule(body, knuckle_m, 0.16 * back + 0.008 * side * across, 0.015, glove)
        _capsule(body, 0.075 * back - 0.07 * across, 0.15 * back - 0.025 * across, 0.011, glove)
        _capsule(body, 0.16 * back, 0.23 * back, 0.027, glove)
        _capsule(body, 0.25 * back, 0.6 * back, 0.042, sleeve)

    return Prop(PropKind.PERSON, "a person's hand", build)


def person(rng: np.random.Generator) -> Prop:
    """Return somebody who stands on the origin."""
    coat, trousers, skin = rng.choice(_CLOTHES), rng.choice(_CLOTHES), rng.choice(_GLOVES[-2:])

    def build(body: Any) -> None:
        for side_m in np.array([[0.08, 0.06, 0], [-0.08, -0.06, 0]]):
            _capsule(body, side_m + 0.07 * UP, side_m + 0.8 * UP, 0.075, trousers)
            _capsule(body, 2.3 * side_m + 0.85 * UP, 2 * side_m + 1.35 * UP, 0.045, coat)
        _capsule(body, 0.75 * UP, 1.3 * UP, 0.18, coat)
        _capsule(body, 1.58 * UP, 1.63 * UP, 0.095, skin)

    return Prop(PropKind.PERSON, "a person", build)


def puddle(colour: Colour, radius_m: float, rng: np.random.Generator) -> Prop:
    centres_m = rng.normal(0, 0.3 * radius_m, (5, 2))
    radii_m, rgba = radius_m * rng.uniform(0.45, 0.8, 5), [*colour, rng.uniform(0.45, 0.9)]

    def build(body: Any) -> None:
        for number, (centre_m, own_m) in enumerate(zip(centres_m, radii_m, strict=True)):
            disc(body, own_m, 0, 0.0012 + 0.0001 * number, centre_m, rgba=rgba, **VISUAL)

    return Prop(PropKind.LIQUID, "a puddle", build)


def solid(rng: np.random.Generator) -> Prop:
    """Return a box or a tin, from 3 to 6 cm across. It is as firm as the bench."""
    half_m, rgba = rng.uniform(0.015, 0.03, 3) * [1, 1, 0.7], [*rng.uniform(0.05, 0.95, 3), 1]
    boxy, quaternion = rng.random() < 0.5, _about_z(rng.uniform(0, np.pi))

    def build(body: Any) -> None:
        shape = GEOM.mjGEOM_BOX if boxy else GEOM.mjGEOM_CYLINDER
        size_m = half_m if boxy else half_m[[0, 2, 2]]
        body.add_geom(
            type=shape, size=size_m, pos=half_m[2] * UP, quat=quaternion, rgba=rgba, **FIXED
        )

    return Prop(PropKind.THING, "a foreign object", build)


def broken_glass(rng: np.random.Generator) -> Prop:
    """Return the shards of a clear, amber or green bottle."""
    count = int(rng.integers(8, 15))
    centres_m, angles_rad = rng.normal(0, 0.018, (count, 2)), rng.uniform(0, np.pi, count)
    halves_m = rng.uniform((0.006, 0.003, 0.001), (0.016, 0.008, 0.003), (count, 3))
    rgba = [*rng.choice([(0.85, 0.93, 0.95), (0.6, 0.33, 0.08), (0.2, 0.5, 0.25)]), 0.7]

    def build(body: Any) -> None:
        for centre_m, half_m, angle_rad in zip(centres_m, halves_m, angles_rad, strict=True):
            place = {"pos": [*centre_m, half_m[2]], "quat": _about_z(angle_rad)}
            body.add_geom(type=GEOM.mjGEOM_BOX, size=half_m, rgba=rgba, **place, **VISUAL)

    return Prop(PropKind.THING, "broken glass", build)


def cable(rng: np.random.Generator) -> Prop:
    """Return 40 cm of cable or tubing that winds through the origin."""
    bearings_rad = rng.uniform(0, np.pi) + np.cumsum(rng.normal(0, 0.35, 10))
    points_m = np.cumsum([0.04 * level(bearing_rad) for bearing_rad in bearings_rad], axis=0)
    radius_m = rng.uniform(0.004, 0.007)
    points_m += radius_m * UP - points_m[len(points_m) // 2]
    colour = rng.choice([(0.08, 0.08, 0.08), (0.9, 0.9, 0.88), (0.85, 0.35, 0.1), (0.8, 0.7, 0.4)])

    def build(body: Any) -> None:
        for start_m, end_m in pairwise(points_m):
            _capsule(body, start_m, end_m, radius_m, colour)

    return Prop(PropKind.THING, "a cable", build)
