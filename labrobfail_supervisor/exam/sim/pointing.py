"""Questions that are answered on the picture: where to grasp, and which way to carry."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.random import Generator

from labrobfail_supervisor.cameras.decoding import encode_jpeg
from labrobfail_supervisor.exam.question import Footage, Form, Question
from labrobfail_supervisor.exam.sim.attempts import GOAL, TARGET, Scene
from labrobfail_supervisor.exam.sim.projection import STILL_PX, VIEW, CameraProjection, photographed
from labrobfail_supervisor.exam.sim.scene_builder import (
    COLOURS,
    MAT,
    NAMES,
    VESSELS,
    Items,
    one,
    scattered,
    some,
    vessel,
    written,
)
from labrobfail_supervisor.execution.pose import UP, Array
from labrobfail_supervisor.execution.world_model import WorldModel
from labrobfail_supervisor.protocol.fixtures import turned
from labrobfail_supervisor.protocol.shapes import grip_height_m, grip_radius_m
from labrobfail_supervisor.protocol.steps import Protocol
from labrobfail_supervisor.sim.bench import Bench

BOX_HEIGHT_M = 0.04
MISPLACED_M = (0.02, 0.04)
_PICK = {"skill": "pick", "object": TARGET}
_PLACE = {"skill": "place", "object": TARGET, "target": GOAL}
_HELD_BY = {
    "beaker": "its body, a little over halfway up",
    "flask": "its neck",
    "cylinder": "its upper part, three quarters of the way up",
    "bottle": "its body, halfway up",
}


@dataclass(frozen=True)
class PointingScene:
    """What `reflex` is given. The protocol misplaces the vessel and the mat, so it must look."""

    protocol: Protocol
    jpegs: dict[str, bytes]


def grip_m(protocol: Protocol, base_m: Array) -> Array:
    return np.asarray(base_m + grip_height_m(protocol.labware[TARGET]) * UP)


def way_m(protocol: Protocol, base_m: Array, goal_m: Array) -> Array:
    rise_m = WorldModel(protocol).carry_height_m(TARGET) * UP
    return np.array([base_m, base_m + rise_m, goal_m + rise_m, goal_m])


def grasp(name: str, rng: Generator) -> Question:
    items, words = _glassware(rng, 3)
    scene = Scene(written(scattered(items, [_PICK], rng), [_PICK]), int(rng.integers(2**31)))
    bench, item = scene.bench(), scene.protocol.labware[TARGET]
    camera, middle_m = CameraProjection(bench), grip_m(scene.protocol, bench.position_m(TARGET))
    halves_m = np.diag([0, grip_radius_m(item), BOX_HEIGHT_M / 2])[1:]
    box = np.abs(camera.places(middle_m + halves_m) - camera.places(middle_m - halves_m)).diagonal()
    text = f"Point to where a gripper should close on {words}. It is held by {_HELD_BY[item.kind]}."
    truth = camera.places(middle_m).round(5).tolist()
    seen = _seen(bench, rng)
    return Question(
        name, "grasp_point", Form.POINT, text, truth, box=tuple(box), attempt=scene.grasp, **seen
    )


def trajectory(name: str, rng: Generator) -> Question:
    items, words = _glassware(rng, 2)
    while True:
        placed = scattered(items | {GOAL: MAT}, [_PICK, _PLACE], rng)
        away_m, across_m = np.subtract(*(placed[each]["position_m"] for each in (GOAL, TARGET)))
        # A way that runs along the line of sight cannot be drawn on the picture.
        if abs(across_m) > max(0.1, 1.2 * abs(away_m)):
            break
    scene = Scene(written(placed, [_PICK, _PLACE]), int(rng.integers(2**31)))
    bench = scene.bench()
    points_m = way_m(scene.protocol, bench.position_m(TARGET), bench.position_m(GOAL))
    text = (
        f"A robot is to move {words} to the middle of the flat round mat. It lifts it straight "
        "up until its base is 3 cm higher than the tallest glassware stood, carries it across, "
        "and sets it straight down. Give the path of the middle of its base, from where it stands."
    )
    truth = CameraProjection(bench).places(points_m).round(5).tolist()
    seen = _seen(bench, rng)
    return Question(name, "trajectory", Form.PATH, text, truth, attempt=scene.carry, **seen)


def _glassware(rng: Generator, count: int) -> tuple[Items, str]:
    colours = some(rng, list(COLOURS), count)
    target, *others = (vessel(one(rng, VESSELS), colour) for colour in colours)
    items = {TARGET: target} | {f"other_{n}": other for n, other in enumerate(others)}
    return items, f"the {NAMES[target['kind']]} of {colours[0]} liquid"


def _seen(bench: Bench, rng: Generator) -> dict[str, Any]:
    jpegs = {view: encode_jpeg(pixels, 95) for view, pixels in photographed(bench).items()}
    data = bench.protocol.model_dump(exclude_unset=True)
    for name in (each for each in (TARGET, GOAL) if each in data["labware"]):
        slip_m = turned([rng.uniform(*MISPLACED_M), 0, 0], rng.uniform(0, 2 * np.pi))[:2]
        data["labware"][name]["position_m"] = (
            data["labware"][name]["position_m"] + slip_m
        ).tolist()
    cell = PointingScene(Protocol.model_validate(data), jpegs)
    return {"footage": Footage((jpegs[VIEW],)), "size_px": (STILL_PX, STILL_PX), "cell": cell}
