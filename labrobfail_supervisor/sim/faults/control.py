"""Faults at the control level: noise on a waypoint's pose, and corrupted commands."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial

import numpy as np
from scipy.spatial.transform import Rotation

from labrobfail_supervisor.core.signals import Phase
from labrobfail_supervisor.core.taxonomy import FailureType
from labrobfail_supervisor.execution.fault_hooks import FaultHooks
from labrobfail_supervisor.execution.moves import (
    Fingers,
    Grip,
    Move,
    Reach,
    Tilt,
    Trace,
    displaced,
    final_pose,
)
from labrobfail_supervisor.execution.panda import OPEN_M
from labrobfail_supervisor.execution.pose import UP, Array, Pose
from labrobfail_supervisor.execution.skills.furniture import AROUND_HANDLE_M
from labrobfail_supervisor.execution.world_model import WorldModel
from labrobfail_supervisor.protocol.expected_state import TAKING
from labrobfail_supervisor.protocol.fixtures import HANDLE_RADIUS_M
from labrobfail_supervisor.protocol.shapes import grip_radius_m
from labrobfail_supervisor.protocol.steps import Protocol, Step
from labrobfail_supervisor.protocol.tolerances import (
    MISS_OF_SKILL,
    SKILLS_BY_MISS,
    TOLERANCE_RAD,
    tolerance_m,
)
from labrobfail_supervisor.sim.faults.fault import Cause, Fault, Site, at_skills

TRANSLATION_SIGMA_M, LONGEST_M = 0.026, 0.07
ROTATION_SIGMA_RAD, WIDEST_RAD = 0.24, 0.47
STALL_S = 1.2
_BY_HANDLE = ("open", "close")

Change = Callable[[list[Move], int, Pose], Move | None]
"""From a step's moves, the index of the next and the hand's pose, to what is done instead."""


class AimNoise(FaultHooks):
    """Wraps `inner`, and puts each step's aim a little off, as any arm's is."""

    def __init__(self, inner: FaultHooks, errors_m: Mapping[str, Array]) -> None:
        self._inner, self._errors_m = inner, errors_m

    def next_index(self, index: int) -> int:
        return self._inner.next_index(index)

    def alter_step(self, step: Step, world: WorldModel) -> Step:
        return self._inner.alter_step(step, world)

    def alter_move(self, step: Step, moves: list[Move], index: int, hand: Pose) -> Move:
        move, error_m = (
            self._inner.alter_move(step, moves, index, hand),
            self._errors_m.get(step.id),
        )
        return move if error_m is None else displaced(move, np.append(error_m, 0.0))

    def on_restart(self) -> None:
        self._inner.on_restart()


class Misaimed(FaultHooks):
    """Moves all of a step's waypoints by `offset_m` and R·Exp(`twist_rad`), on every attempt."""

    def __init__(self, step_id: str, offset_m: Array, twist_rad: Array) -> None:
        self._step_id, self._offset_m, self._twist_rad = step_id, offset_m, twist_rad

    def alter_move(self, step: Step, moves: list[Move], index: int, hand: Pose) -> Move:
        if step.id != self._step_id or not (working := final_pose(moves)):
            return moves[index]
        turn = Rotation.from_rotvec(working.rotation.apply(self._twist_rad))
        return displaced(moves[index], self._offset_m, turn)


class Glitch(FaultHooks):
    """Makes `change` once, at the first move of the step for which it gives one."""

    def __init__(self, step_id: str, change: Change) -> None:
        self._step_id, self._change = step_id, change

    def alter_move(self, step: Step, moves: list[Move], index: int, hand: Pose) -> Move:
        if step.id == self._step_id and (changed := self._change(moves, index, hand)):
            self._step_id = ""
            return changed
        return moves[index]


def glitch(site: Site, change: Change, **numbers: float) -> Fault:
    return Fault(hooks=partial(Glitch, site.step.id, change), numbers=numbers)


def misaimed(site: Site, offset_m: Array, twist_rad: Array) -> Fault:
    numbers = {"offset_m": offset_m, "twist_rad": twist_rad}
    return Fault(
        hooks=partial(Misaimed, site.step.id, offset_m, twist_rad),
        numbers={key: value.tolist() for key, value in numbers.items() if value.any()},
    )


def _gaussian(site: Site, sigma: float, axes: int, tolerance: float, most: float) -> Array:
    vector = site.rng.normal(0, sigma * site.strength, axes)
    if site.graded:
        return np.asarray(vector * site.miss(tolerance, most) / np.linalg.norm(vector))
    return np.asarray(vector * min(most * site.strength / np.linalg.norm(vector), 1.0))


def _translation_noise(site: Site) -> Fault:
    least_m = tolerance_m(site.protocol, site.step)
    offset_m = np.append(_gaussian(site, TRANSLATION_SIGMA_M, 2, least_m, LONGEST_M), 0.0)
    size = float(np.linalg.norm(offset_m)) / least_m
    return replace(misaimed(site, offset_m, np.zeros(3)), tolerances=size)


def _rotation_noise(site: Site) -> Fault:
    twist_rad = _gaussian(site, ROTATION_SIGMA_RAD, 3, TOLERANCE_RAD, WIDEST_RAD)
    size = float(np.linalg.norm(twist_rad)) / TOLERANCE_RAD
    return replace(misaimed(site, np.zeros(3), twist_rad), tolerances=size)


def _weak_grip(site: Site) -> Fault:
    held = site.step.skill in TAKING and site.protocol.labware[site.step.object]
    touching_m = grip_radius_m(held) if held else HANDLE_RADIUS_M
    travel_m = min(touching_m + site.size(0.007, 0.03), OPEN_M if held else AROUND_HANDLE_M)

    def change(moves: list[Move], index: int, hand: Pose) -> Move | None:
        move = moves[index]
        closing = isinstance(move, Grip | Fingers) and move.phase is Phase.ACT
        return Fingers(Phase.ACT, travel_m) if closing else None

    return glitch(site, change, travel_m=travel_m)


def _stall(site: Site) -> Fault:
    share = max(1 - site.size(0.45, 0.8), 0.1)

    def change(moves: list[Move], index: int, hand: Pose) -> Move | None:
        move = moves[index]
        if isinstance(move, Tilt):
            poses = move.poses[: max(round(share * len(move.poses)), 3)]
            return replace(move, poses=poses, out_s=move.out_s * share, back_s=move.back_s * share)
        if not isinstance(move, Reach) or move.phase is not Phase.ACT:
            return None
        # Where a second motion does the work, as at a drawer or a button, it is that one.
        acts = [m for m in moves if isinstance(m, Reach) and m.phase is Phase.ACT]
        if move is not acts[-1 if len(acts) == 2 else 0]:
            return None
        way_m = share * (move.pose.position_m - hand.position_m)
        moving_s = 0.4 + 8 * float(np.linalg.norm(way_m))
        times_s = np.arange(0, moving_s + STALL_S, 0.1)
        eased = np.sin(np.pi / 2 * np.minimum(times_s / moving_s, 1)) ** 2
        return Trace(move.phase, [hand.moved(part * way_m) for part in eased], float(times_s[-1]))

    return glitch(site, change, share=share)


def _can_stall(protocol: Protocol, index: int) -> bool:
    """A stir or a dispense that stops a little short still does its work."""
    step = protocol.steps[index]
    return step.skill in MISS_OF_SKILL and (
        step.skill not in ("stir", "pipette") or bool(step.source)
    )


def _shallow_stir(site: Site) -> Fault:
    rim_m = site.protocol.labware[site.step.target].height_m
    return misaimed(site, min(site.size(0.75, 0.95) * rim_m, 0.09) * UP, np.zeros(3))


CAUSES = (
    *(
        Cause(f"{word}_noise", "control", kind, at_skills(skills), _translation_noise)
        for word, (kind, skills) in zip(
            ("grasp", "seat", "work"), SKILLS_BY_MISS.items(), strict=True
        )
    ),
    Cause(
        "rotation_noise",
        "control",
        FailureType.POSE_CONTROL_ERROR,
        at_skills(list(MISS_OF_SKILL)),
        _rotation_noise,
    ),
    Cause(
        "weak_grip",
        "control",
        FailureType.GRIPPER_CONTROL_FAILURE,
        at_skills((*TAKING, *_BY_HANDLE)),
        _weak_grip,
    ),
    Cause("stall", "control", FailureType.INCOMPLETE_TRAJECTORY, _can_stall, _stall),
    Cause(
        "shallow_stir",
        "control",
        FailureType.PROTOCOL_VIOLATION,
        at_skills(["stir"]),
        _shallow_stir,
    ),
)
