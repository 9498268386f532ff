"""Asks where to grasp and which way to carry, and executes the answers in the simulator.

A picture has no depth, so an answer is given the true one: it is put on an upright plane through
the vessel. Its errors across the picture and in height are then executed as they are.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.random import Generator

from labrobfail_supervisor.cameras.decoding import encode_jpeg
from labrobfail_supervisor.core.signals import Phase
from labrobfail_supervisor.exam.metrics import resampled
from labrobfail_supervisor.exam.question import Footage, Form, Place, Question
from labrobfail_supervisor.exam.sim.capture import STILL_PX, VIEW, CameraProjection, photographed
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
from labrobfail_supervisor.execution.config import ExecutorConfig
from labrobfail_supervisor.execution.grasps import grasp_pose, stood_off
from labrobfail_supervisor.execution.kinematics import UnreachableError
from labrobfail_supervisor.execution.moves import Grip, Move, Reach, displaced
from labrobfail_supervisor.execution.panda import HOME
from labrobfail_supervisor.execution.planner import Planner
from labrobfail_supervisor.execution.pose import UP, Array
from labrobfail_supervisor.execution.skills.pick import pick
from labrobfail_supervisor.execution.world_model import WorldModel
from labrobfail_supervisor.protocol.fixtures import turned
from labrobfail_supervisor.protocol.shapes import grip_height_m, grip_radius_m
from labrobfail_supervisor.protocol.steps import Protocol
from labrobfail_supervisor.sim.bench import Bench, UnstableError
from labrobfail_supervisor.sim.harms import HarmLog
from labrobfail_supervisor.sim.mechanisms import UPRIGHT_RAD

TARGET, GOAL = "target", "mat"
LIFTED_M = 0.03
NUDGED_M = 0.005
MOST_WAYPOINTS = 16
_TICK_S, _SETTLE_S = 0.04, 0.6
_OUT_OF_REACH = "it is out of the arm's reach"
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
class Scene:
    """A simulated bench on which answers are executed. The first step picks `TARGET`.

    Each attempt returns what went wrong, or an empty string.
    """

    protocol: Protocol
    seed: int

    def bench(self) -> Bench:
        return Bench(self.protocol, self.seed)

    def grasp(self, place: Place) -> str:
        """Run the executor's own pick, aimed at the place."""
        bench = self.bench()
        camera, base_m = CameraProjection(bench), bench.position_m(TARGET)
        aim_m = camera.on_plane(place, base_m, (camera.position_m - base_m) * [1, 1, 0])
        if aim_m is None:
            return _OUT_OF_REACH
        moves = self._pick()
        reaches = (move for move in moves if isinstance(move, Reach))
        usual_m = next(move.pose.position_m for move in reaches if move.phase is Phase.ACT)
        if problem := _play(bench, [displaced(move, aim_m - usual_m) for move in moves]):
            return problem
        piece = bench.pieces[TARGET]
        if bench.gripped != TARGET or piece.base_m[2] < LIFTED_M:
            return "the vessel was not lifted"
        return "the vessel hangs tilted" if piece.tilt_rad > UPRIGHT_RAD else ""

    def carry(self, path: Sequence[Place]) -> str:
        """Grasp well, take the base through each waypoint, and let go at the last."""
        bench, item = self.bench(), self.protocol.labware[TARGET]
        camera, base_m = CameraProjection(bench), bench.position_m(TARGET)
        normal = np.cross(bench.position_m(GOAL) - base_m, UP)
        grasp = grasp_pose(item, WorldModel(self.protocol).where_m(TARGET))
        hold_m = grasp.position_m - base_m - grip_height_m(item) * UP
        poses = []
        for place in resampled(path, MOST_WAYPOINTS) if len(path) > MOST_WAYPOINTS else path:
            if (point_m := camera.on_plane(place, base_m, normal)) is None:
                return _OUT_OF_REACH
            # An arm knows where its bench is, and does not push through it.
            point_m[2] = max(point_m[2], 0.001)
            poses.append(grasp_pose(item, point_m + hold_m))
        moves = [move for move in self._pick() if move.phase is not Phase.LEAVE]
        moves += [Reach(Phase.ACT, pose, speed=0.6) for pose in poses]
        moves += [Grip(Phase.LEAVE), Reach(Phase.LEAVE, stood_off(poses[-1]), speed=0.5)]
        if problem := _play(bench, moves):
            return problem
        seated = bench.mechanisms.seats.get(TARGET) == (GOAL, 1)
        return "" if seated else "the vessel does not stand on the mat"

    def _pick(self) -> list[Move]:
        return pick(self.protocol.steps[0], WorldModel(self.protocol))


def _play(bench: Bench, moves: Sequence[Move]) -> str:
    """It is all planned first, as the executor refuses what it cannot finish."""
    planner, harms, streams, joints = Planner(ExecutorConfig()), HarmLog(bench), [], HOME
    try:
        for move in moves:
            streams.append(planner.plan(move, joints, None))
            joints = streams[-1].path.at(1.0)
        for stream in streams:
            while not stream.finished:
                bench.command(stream.advance(bench.time_s))
                bench.run_until(bench.time_s + _TICK_S)
            if found := harms.update():
                return found[0].description
        bench.run_until(bench.time_s + _SETTLE_S)
    except UnreachableError:
        return _OUT_OF_REACH
    except UnstableError:
        return "the arm hit something hard"
    for name, piece in bench.pieces.items():
        if name != TARGET and np.linalg.norm(piece.base_m - bench.started_m[name]) > NUDGED_M:
            return "other glassware was knocked"
    return next((harm.description for harm in harms.update()), "")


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
