"""Plans and applies corrections: what each action does, and when it is refused."""

from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, field, replace

import numpy as np
from scipy.spatial.transform import Rotation

from labrobfail_supervisor.core.clock import Now
from labrobfail_supervisor.core.errors import InputError, not_one_of
from labrobfail_supervisor.core.signals import Correction, CorrectionOutcome, Phase
from labrobfail_supervisor.core.verdict import Action, Remedy
from labrobfail_supervisor.execution.clearance import CollisionCheck
from labrobfail_supervisor.execution.config import ExecutorConfig
from labrobfail_supervisor.execution.grasps import holding_m, opening_m
from labrobfail_supervisor.execution.moves import Grip, Inspect, Move, Reach
from labrobfail_supervisor.execution.planner import require_inside
from labrobfail_supervisor.execution.pose import Array, Pose
from labrobfail_supervisor.execution.run import EMPTY_HANDED, ProtocolRun
from labrobfail_supervisor.execution.skills.place import put_back
from labrobfail_supervisor.gating.client import GateClient
from labrobfail_supervisor.gating.correction_budget import require_within
from labrobfail_supervisor.protocol.expected_state import TAKING
from labrobfail_supervisor.protocol.labware import LOOSE

_NEED_SKILLS = (Action.GO_TO_STEP, Action.PICK_OBJECT, Action.PUT_BACK)


@dataclass(frozen=True)
class Hand:
    """The gripper's state. It is `loaded` if closed on something, `supported` if that stands."""

    pose: Pose
    finger_m: float
    loaded: bool
    supported: bool


@dataclass(frozen=True)
class CorrectionPlan:
    """The motion of a correction, the lasting change to the step, and where the run goes on."""

    detour: list[Move] = field(default_factory=list)
    offset_m: Array = field(default_factory=lambda: np.zeros(3))
    turn_rad: Array = field(default_factory=lambda: np.zeros(3))
    labware: str = ""
    restart_at: int | None = None


def plan_correction(
    remedy: Remedy, run: ProtocolRun, hand: Hand, config: ExecutorConfig
) -> CorrectionPlan:
    """Work out a correction without applying it. Raises InputError if it is out of bounds."""
    limits, fixed = config.corrections, run.step_index in run.irreversibly_started
    require_within(limits, run.adjustment, remedy, run.step.id, fixed)
    if not run.planned and remedy.action in _NEED_SKILLS:
        raise InputError(f"{remedy.action} needs the skills, and a policy moves the arm")
    if remedy.frame == "tool":
        shift_m, turn_rad = hand.pose.rotation.apply([remedy.translation_m, remedy.rotation_rad])
        remedy = replace(remedy, translation_m=tuple(shift_m), rotation_rad=tuple(turn_rad))

    plan = _PLANNERS[remedy.action](remedy, run, hand)
    require_inside(config.workspace, [m.pose for m in plan.detour if isinstance(m, Reach)])
    collisions = CollisionCheck(run, hand.pose, hand.finger_m, hand.loaded, plan.offset_m)
    speed = min(limits.speed_m_s / config.speed_m_s, 1.0)
    detour = [
        replace(move, speed=min(move.speed, speed)) if isinstance(move, Reach) else move
        for move in collisions.clear_path(plan.detour, hand.supported)
    ]
    return replace(plan, detour=detour)


def restart(run: ProtocolRun, hand: Hand, step_index: int) -> CorrectionPlan:
    """Plan a return to a step's start. Raises InputError if that is unsafe or irreversible."""
    for index in run.irreversibly_started | run.unrepeatable:
        if index >= step_index:
            raise InputError(f"that would repeat the irreversible '{run.protocol.steps[index].id}'")
    if run.has_pushed(hand.pose):
        raise InputError(f"{run.step.target} has been pushed, so its handle has moved")
    if run.protocol.steps[step_index].skill in EMPTY_HANDED:
        require_safe_to_open(hand)
    outside = run.world.way_out(hand.pose)
    return CorrectionPlan([Reach(Phase.CORRECT, outside)] if outside else [], restart_at=step_index)


def require_safe_to_open(hand: Hand) -> None:
    if hand.loaded and not hand.supported:
        raise InputError("that would open a loaded gripper in the air")


def _rising_first(again: CorrectionPlan, run: ProtocolRun, hand: Hand) -> CorrectionPlan:
    """Lift an empty hand first, or it would sweep the labware in front of it aside."""
    if hand.loaded or run.world.holding:
        return again
    clear = run.world.clear_of_all(run.world.way_out(hand.pose) or hand.pose)
    return replace(again, detour=[*again.detour, Reach(Phase.CORRECT, clear)])


def _require_pick(run: ProtocolRun) -> None:
    if run.step.skill not in TAKING:
        raise InputError(f"step '{run.step.id}' is not a pick")


def _move(remedy: Remedy, run: ProtocolRun, hand: Hand) -> CorrectionPlan:
    if run.engaged and run.confined:
        raise InputError(f"step '{run.step.id}' has gone in, and a move would drag its labware")
    offset_m, turn_rad = np.array(remedy.translation_m), np.array(remedy.rotation_rad)
    goal = hand.pose.moved(offset_m, Rotation.from_rotvec(turn_rad))
    if hand.loaded and turn_rad.any() and not run.world.is_level(goal):
        raise InputError("that would tilt the vessel in the hand")
    return CorrectionPlan([Reach(Phase.CORRECT, goal)], offset_m, turn_rad)


def _regrasp(remedy: Remedy, run: ProtocolRun, hand: Hand) -> CorrectionPlan:
    _require_pick(run)
    again, item = restart(run, hand, run.step_index), run.protocol.labware[run.step.object]
    return replace(
        again,
        detour=[Grip(Phase.CORRECT, travel_m=opening_m(item)), *again.detour],
        offset_m=np.array(remedy.translation_m),
        turn_rad=np.array(remedy.rotation_rad),
    )


def _open_gripper(remedy: Remedy, run: ProtocolRun, hand: Hand) -> CorrectionPlan:
    require_safe_to_open(hand)
    return CorrectionPlan([Grip(Phase.CORRECT)])


def _close_gripper(remedy: Remedy, run: ProtocolRun, hand: Hand) -> CorrectionPlan:
    if not run.world.holding:
        raise InputError("the gripper is meant to be open at this point")
    if run.engaged and run.step.skill == "pipette":
        raise InputError("the fingers are working the pipette's bulb")
    name = run.world.holding
    return CorrectionPlan([Grip(Phase.CORRECT, name, holding_m(run.protocol.labware[name]))])


def _finish_motion(remedy: Remedy, run: ProtocolRun, hand: Hand) -> CorrectionPlan:
    if not run.planned:
        return CorrectionPlan()  # Only the policy knows where it was going, so it is asked again.
    if not isinstance(run.move, Reach):
        raise InputError("no motion is under way")
    return CorrectionPlan([Reach(Phase.CORRECT, run.aimed(run.move.pose), run.move.speed)])


def _redo_step(remedy: Remedy, run: ProtocolRun, hand: Hand) -> CorrectionPlan:
    return restart(run, hand, run.step_index)


def _go_to_step(remedy: Remedy, run: ProtocolRun, hand: Hand) -> CorrectionPlan:
    earlier = [step.id for step in run.protocol.steps[: run.step_index + 1]]
    if remedy.target not in earlier:
        raise InputError(not_one_of("step to go back to", remedy.target, earlier))
    return _rising_first(restart(run, hand, earlier.index(remedy.target)), run, hand)


def _pick_object(remedy: Remedy, run: ProtocolRun, hand: Hand) -> CorrectionPlan:
    _require_pick(run)
    vessels = [name for name, item in run.protocol.labware.items() if item.kind in LOOSE]
    if remedy.target not in vessels:
        raise InputError(not_one_of("vessel", remedy.target, vessels))
    run.world.find(run.step.model_copy(update={"object": remedy.target}), "object", LOOSE)
    again = _rising_first(restart(run, hand, run.step_index), run, hand)
    return replace(again, labware=remedy.target)


def _put_back(remedy: Remedy, run: ProtocolRun, hand: Hand) -> CorrectionPlan:
    steps = run.protocol.steps[: run.step_index + 1]
    picks = [index for index, step in enumerate(steps) if step.skill in TAKING]
    if not (run.world.holding and hand.loaded and picks):
        raise InputError("nothing is in the hand")
    way: list[Move] = [
        m for m in put_back(run.world.holding, run.world) if not isinstance(m, Inspect)
    ]
    if isinstance(above := way[0], Reach):
        clear = run.world.way_out(hand.pose) or hand.pose
        rise_m = max(above.pose.position_m[2] - clear.position_m[2], 0.0)
        way.insert(0, Reach(Phase.CORRECT, clear.moved([0.0, 0.0, rise_m])))
    again = restart(run, replace(hand, supported=True), picks[-1])
    return replace(again, detour=[*again.detour, *way])


_PLANNERS: dict[Action, Callable[[Remedy, ProtocolRun, Hand], CorrectionPlan]] = {
    Action.SHIFT: _move,
    Action.ROTATE: _move,
    Action.REGRASP: _regrasp,
    Action.OPEN_GRIPPER: _open_gripper,
    Action.CLOSE_GRIPPER: _close_gripper,
    Action.FINISH_MOTION: _finish_motion,
    Action.REDO_STEP: _redo_step,
    Action.GO_TO_STEP: _go_to_step,
    Action.PICK_OBJECT: _pick_object,
    Action.PUT_BACK: _put_back,
}


class Corrector:
    """Plans the client's correction, and makes its lasting change to the run."""

    def __init__(self, config: ExecutorConfig, client: GateClient) -> None:
        self._config, self._client = config, client
        self._detour: deque[Move] = deque()
        self._plan: CorrectionPlan | None = None

    @property
    def detour(self) -> deque[Move]:
        """The motion that is left of the correction that has begun."""
        return self._detour if self._client.correcting else deque()

    def begin(self, correction: Correction, run: ProtocolRun, hand: Hand, now: Now) -> None:
        try:
            plan = plan_correction(correction.remedy, run, hand, self._config)
        except InputError as error:
            self._client.end_correction(CorrectionOutcome.REJECTED, str(error), now)
            return
        used = run.adjustment
        used.attempts += 1
        used.distance_m += float(np.linalg.norm(plan.offset_m))
        used.angle_rad += float(np.linalg.norm(plan.turn_rad))
        self._plan, self._client.correcting = plan, True
        self._detour = deque(plan.detour)

    def complete(self, run: ProtocolRun, now: Now) -> None:
        """Make the correction's lasting change, once its motion is done."""
        assert self._plan is not None
        plan, adjustment = self._plan, run.adjustment
        adjustment.offset_m = adjustment.offset_m + plan.offset_m
        adjustment.turn = Rotation.from_rotvec(plan.turn_rad) * adjustment.turn
        adjustment.labware = plan.labware or adjustment.labware
        if plan.restart_at is not None:
            run.hooks.on_restart()
            run.go_to(plan.restart_at)
        self._client.end_correction(CorrectionOutcome.APPLIED, "", now)
