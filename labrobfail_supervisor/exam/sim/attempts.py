"""Executing a point or a path in the simulator. Each attempt says what went wrong, or nothing.

A picture has no depth, so an answer is lent the true one: it is put on an upright plane through
the vessel. Its errors across the picture and in height are then executed as they are.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from labrobfail_supervisor.core.signals import Phase
from labrobfail_supervisor.exam.metrics import resampled
from labrobfail_supervisor.exam.question import Place
from labrobfail_supervisor.exam.sim.projection import CameraProjection
from labrobfail_supervisor.execution.config import ExecutorConfig
from labrobfail_supervisor.execution.grasps import grasp_pose, stood_off
from labrobfail_supervisor.execution.kinematics import UnreachableError
from labrobfail_supervisor.execution.moves import Grip, Move, Reach, displaced
from labrobfail_supervisor.execution.panda import HOME
from labrobfail_supervisor.execution.planner import Planner
from labrobfail_supervisor.execution.pose import UP
from labrobfail_supervisor.execution.skills.pick import pick
from labrobfail_supervisor.execution.world_model import WorldModel
from labrobfail_supervisor.protocol.shapes import grip_height_m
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
