"""Turns a move into a joint-space stream, within the workspace and the speed limits."""

import numpy as np

from labrobfail_supervisor.core.errors import InputError
from labrobfail_supervisor.core.signals import LONGEST_SAFE_STOP_S
from labrobfail_supervisor.execution.config import FINGER, ExecutorConfig, Workspace
from labrobfail_supervisor.execution.kinematics import Kinematics, UnreachableError
from labrobfail_supervisor.execution.moves import (
    SLIGHT_TILT_RAD,
    Dwell,
    Fingers,
    Follow,
    Grip,
    Inspect,
    Move,
    Reach,
    Tilt,
    Trace,
)
from labrobfail_supervisor.execution.panda import HOME, tip_pose
from labrobfail_supervisor.execution.pose import Array, Pose
from labrobfail_supervisor.execution.run import ProtocolRun
from labrobfail_supervisor.execution.stream import JointPath, Stream
from labrobfail_supervisor.execution.timing import INSTANT_S, reach_duration_s
from labrobfail_supervisor.protocol.expected_state import SETTING_DOWN, TAKING, ExpectedState
from labrobfail_supervisor.protocol.labware import FURNITURE, LabwareKind
from labrobfail_supervisor.protocol.shapes import grip_radius_m
from labrobfail_supervisor.protocol.steps import Protocol

GRIP_CLEARANCE_M = 0.01


def check_way(protocol: Protocol, index: int) -> None:
    """Raise InputError if the protocol leaves a shut door, a cap or labware in a step's way."""
    step, expected, items = protocol.steps[index], ExpectedState(protocol, index), protocol.labware
    if step.skill in ("open", "close") and (step.target in expected.turned) == (
        step.skill == "open"
    ):
        raise InputError(f"'{step.target}' is already {'open' if step.skill == 'open' else 'shut'}")
    if step.skill in (*TAKING, *SETTING_DOWN):
        holder = expected.seats[step.object][0] if step.skill in TAKING else step.target
        if holder in items and items[holder].kind in FURNITURE and holder not in expected.turned:
            raise InputError(f"'{holder}' is shut; open it first")
    if (
        step.skill in SETTING_DOWN
        and step.target
        and (rival := expected.occupant(step.target, step.slot))
    ):
        raise InputError(f"'{rival}' stands there already")
    if step.skill not in ("pour", "stir", "pipette"):
        return
    for name in filter(None, (step.object, step.source, step.target)):
        holder = expected.seats[name][0]
        if items[name].kind is LabwareKind.BOTTLE and expected.occupant(name):
            raise InputError(f"'{name}' has its cap on; uncap it first")
        if holder in items and items[holder].kind in FURNITURE:
            raise InputError(f"'{name}' is in '{holder}'; take it out first")


class Planner:
    def __init__(self, config: ExecutorConfig) -> None:
        self.kinematics = Kinematics(config.arm)
        self._config = config

    def plan(self, move: Move, start: Array, run: ProtocolRun | None) -> Stream:
        """Plan a move from `start`. With `run`, its step's corrections and faults are applied."""
        if run:
            move = run.hooks.alter_move(
                run.step, run.moves, run.move_index, self.kinematics.pose(start)
            )
        match move:
            case Reach():
                here = self.kinematics.pose(start)
                goal = run.aimed(move.pose) if run else move.pose
                path = self._path(start, here.line_to(goal), [goal])
                distance_m = float(np.linalg.norm(goal.position_m - here.position_m))
                duration_s = reach_duration_s(distance_m, path.steepest(), move.speed, self._config)
                return Stream(path, [(duration_s, 1.0)])
            case Tilt():
                poses = [run.aimed(pose) if run else pose for pose in move.poses]
                path = self._path(start, poses, poses)
                if path.least_duration_s(self._config.safe_stop_speed_rad_s) > LONGEST_SAFE_STOP_S:
                    raise UnreachableError(
                        f"turning upright would take over {LONGEST_SAFE_STOP_S:g} s; "
                        "raise safe_stop_speed_rad_s"
                    )
                least_s = path.least_duration_s(self._config.joint_speed_rad_s)
                out_s, back_s = max(move.out_s, least_s), max(move.back_s, least_s)
                return Stream(path, [(out_s, 1.0), (move.dwell_s, 1.0), (back_s, 0.0)])
            case Trace():
                poses = [run.aimed(pose) if run else pose for pose in move.poses]
                return self._even(self._path(start, poses, poses), poses, move.duration_s)
            case Grip() | Fingers():
                if run and isinstance(move, Grip) and move.labware:
                    self._require_room(move.labware, run)
                return self._stroke(start, move.goal_m)
            case Dwell() | Inspect() | Follow():
                return Stream(JointPath(np.array([start, start])), [(INSTANT_S, 1.0)])

    def plan_rows(self, rows: Array, period_s: float) -> Stream:
        """Plan joint positions a period apart, the first now; slower if the limits need it."""
        poses = [tip_pose(row) for row in rows]
        require_inside(self._config.workspace, poses[1:])
        path = JointPath(rows)
        return self._even(path, poses, period_s * (len(rows) - 1))

    def safe_stop(self, tilt: Stream) -> Stream:
        """Plan the way back along the path of a tilt."""
        duration_s = tilt.progress * tilt.path.least_duration_s(self._config.safe_stop_speed_rad_s)
        return Stream(tilt.path, [(max(duration_s, 0.2), 0.0)], start=tilt.progress)

    def is_slight(self, tilt: Stream) -> bool:
        """Return whether a tilt is so near to its start that the vessel may stay as it is."""
        upright, tilted = (self.kinematics.pose(tilt.path.at(at)) for at in (0.0, tilt.progress))
        return bool((tilted.rotation * upright.rotation.inv()).magnitude() < SLIGHT_TILT_RAD)

    def rehearse(self, protocol: Protocol, start: Array) -> None:
        """Plan the whole protocol, so that one that cannot be run is refused before any motion."""
        step_id = protocol.steps[0].id
        try:
            run = ProtocolRun("rehearsal", protocol)
            while not run.finished:
                step_id = run.step.id
                if isinstance(run.move, Inspect):
                    run.check_hand()
                    check_way(protocol, run.step_index)
                stream = self.plan(run.move, start, run)
                start = stream.path.at(0.0 if isinstance(run.move, Tilt) else 1.0)
                if isinstance(run.move, Grip):
                    run.note_grip(run.move, self.kinematics.pose(start), loaded=True)
                step_id = protocol.steps[min(run.step_index + 1, len(protocol.steps) - 1)].id
                run.advance()
        except InputError as error:
            raise InputError(f"protocol '{protocol.name}', step '{step_id}': {error}") from error

    def _stroke(self, start: Array, goal_m: float) -> Stream:
        gripper = self._config.gripper
        goal = np.append(start[:FINGER], min(goal_m, gripper.widest_m / 2))
        # A gripper that takes an action may still be on its way to an earlier, equal goal.
        there = np.allclose(goal, start) and not gripper.action
        legs = [(INSTANT_S if there else gripper.stroke_s, 1.0)]
        return Stream(JointPath(np.array([start, goal])), legs, grip_m=float(goal[FINGER]))

    def _require_room(self, labware: str, run: ProtocolRun) -> None:
        width_m = 2 * grip_radius_m(run.protocol.labware[labware])
        widest_m = self._config.gripper.widest_m
        if width_m + GRIP_CLEARANCE_M > widest_m:
            raise InputError(
                f"'{labware}' is {width_m:g} m wide, and the gripper opens only to {widest_m:g} m"
            )

    def _even(self, path: JointPath, poses: list[Pose], least_s: float) -> Stream:
        strides_m = np.diff([pose.position_m for pose in poses], axis=0)
        duration_s = max(
            least_s,
            len(strides_m) * np.hypot.reduce(strides_m, 1).max() / self._config.speed_m_s,
            path.steepest() / self._config.joint_speed_rad_s,
        )
        return Stream(path, [(duration_s, 1.0)], eased=False)

    def _path(self, start: Array, poses: list[Pose], bounded: list[Pose]) -> JointPath:
        require_inside(self._config.workspace, bounded)
        return JointPath(self.kinematics.follow(start, poses))


def require_inside(box: Workspace, poses: list[Pose]) -> None:
    for pose in poses:
        if np.any(pose.position_m < box.min_m) or np.any(pose.position_m > box.max_m):
            where = tuple(pose.position_m.round(3).tolist())
            raise UnreachableError(
                f"{where} m is outside the workspace, {box.min_m} to {box.max_m}"
            )


def rehearsed(protocol: Protocol) -> Protocol:
    """Return the protocol. Raises InputError unless the default arm can run it from home."""
    Planner(ExecutorConfig()).rehearse(protocol, HOME)
    return protocol
