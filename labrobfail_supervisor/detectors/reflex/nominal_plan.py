"""The hand's nominal motion for a protocol: each step's waypoints, as the skills plan them."""

from contextlib import suppress
from copy import copy
from dataclasses import dataclass, replace
from functools import cached_property

from labrobfail_supervisor.core.errors import InputError
from labrobfail_supervisor.execution import panda
from labrobfail_supervisor.execution.moves import (
    Fingers,
    Grip,
    Move,
    Reach,
    Tilt,
    displaced,
    final_pose,
)
from labrobfail_supervisor.execution.pose import UP, Pose
from labrobfail_supervisor.execution.run import ProtocolRun
from labrobfail_supervisor.execution.skills import SKILLS
from labrobfail_supervisor.execution.world_model import WorldModel
from labrobfail_supervisor.protocol import tolerances
from labrobfail_supervisor.protocol.labware import LOOSE
from labrobfail_supervisor.protocol.steps import Protocol, Step

_MISTAKABLE = ("pick", "pour", "stir", "pipette")


@dataclass(frozen=True, eq=False)
class PlannedStep:
    """One step's moves, with the world model, hand pose and finger opening that it starts from."""

    index: int
    step: Step
    moves: list[Move]
    world: WorldModel
    start: Pose
    finger_m: float

    @cached_property
    def final(self) -> Pose | None:
        return final_pose(self.moves)

    @cached_property
    def mistakes(self) -> list["PlannedStep"]:
        """The same step at each other piece of labware that it could be done at."""
        step, found = self.step, []
        for name, item in self.world.protocol.labware.items() if step.skill in _MISTAKABLE else ():
            if item.kind in LOOSE and name not in (step.object, tolerances.aimed_at(step)):
                instead = step.model_copy(update={tolerances.aimed_role(step): name})
                with suppress(InputError):
                    moves = SKILLS[step.skill](instead, self.world)
                    found.append(replace(self, step=instead, moves=moves))
        return found


def incomplete_variant(planned: PlannedStep) -> PlannedStep | None:
    """Return the step done incompletely: a pour that tilts too little, or a stir in the air."""
    if isinstance(tilt := planned.moves[-1], Tilt):
        poses = tilt.poses[: len(tilt.poses) * 2 // 5]
        short = replace(tilt, poses=poses, out_s=0.4 * tilt.out_s, back_s=0.4 * tilt.back_s)
        return replace(planned, moves=[*planned.moves[:-1], short])
    if planned.step.skill != "stir":
        return None
    rise_m = 0.85 * planned.world.protocol.labware[planned.step.target].height_m * UP
    return replace(planned, moves=[displaced(move, rise_m) for move in planned.moves])


def plan_protocol(protocol: Protocol) -> list[PlannedStep]:
    """Plan every step, or raise InputError. A lab's own skill counts as standing still."""
    steps = tuple(
        step if step.skill in SKILLS else step.model_copy(update={"skill": "inspect"})
        for step in protocol.steps
    )
    run = ProtocolRun("script", protocol.model_copy(update={"steps": steps}))
    plans: list[PlannedStep] = []
    hand, finger_m = panda.tip_pose(panda.HOME), panda.OPEN_M
    while not run.finished:
        if run.move_index == 0:
            world = _frozen(run.world)
            plans.append(PlannedStep(run.step_index, run.step, run.moves, world, hand, finger_m))
        if isinstance(move := run.move, Reach):
            hand = move.pose
        elif isinstance(move, Grip | Fingers):
            finger_m = move.goal_m
        if isinstance(move, Grip):
            run.note_grip(move, hand, loaded=True)
        run.advance()
    return plans


def _frozen(world: WorldModel) -> WorldModel:
    kept = copy(world)
    kept.seats, kept.moved, kept.opened = dict(world.seats), dict(world.moved), set(world.opened)
    return kept
