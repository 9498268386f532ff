"""What the simulator knows of one moment. The vision tower first learns to read these facts."""

import cmath
import math

import numpy as np

from labrobfail_supervisor.core.signals import Phase
from labrobfail_supervisor.core.taxonomy import FailureType
from labrobfail_supervisor.execution.panda import FINGER
from labrobfail_supervisor.execution.pose import Array, Pose
from labrobfail_supervisor.execution.run import ProtocolRun
from labrobfail_supervisor.execution.skills import SKILLS
from labrobfail_supervisor.protocol import tolerances
from labrobfail_supervisor.protocol.labware import FURNITURE, LabwareKind
from labrobfail_supervisor.protocol.shapes import grip_height_m
from labrobfail_supervisor.protocol.steps import Protocol, Step
from labrobfail_supervisor.sim.bench import Bench
from labrobfail_supervisor.sim.deviations import SLID_M
from labrobfail_supervisor.sim.harms import TOPPLED_RAD
from labrobfail_supervisor.training.staging import SHOWN_PUDDLE_ML

Facts = dict[str, float]
"""By name: a measure, or the place of a choice among its options. What is unknown is absent."""

CHOICES: dict[str, tuple[object, ...]] = {
    "skill": (None, *SKILLS),
    "phase": (None, Phase.APPROACH, Phase.INSPECT, Phase.ACT, Phase.LEAVE),
    "held": (None, *LabwareKind),
    "aimed_at": (None, *LabwareKind),
    "aim": ("right", "off", "twisted"),
    "deviation": (None, *FailureType),
    "grip": ("as meant", "empty", "slid"),
    "fallen": (False, True),
    "puddle": (False, True),
    "ajar": (False, True),
    "foreign": (False, True),
    "wrong": (False, True),
}
MEASURES = {
    **dict.fromkeys(("shift_x", "shift_y", "shift_z", "shift_out", "shift_across"), 0.02),
    **dict.fromkeys(("turn_x", "turn_y", "turn_z"), 0.2),
    **dict.fromkeys(("hand_x", "hand_y", "hand_z"), 0.08),
    **dict.fromkeys(("heading", "lean", "held_tilt"), 0.4),
    "opening": 0.012,
    "slid": 0.012,
}
"""The usual size of each, in metres or radians."""
SIZES = {name: len(options) for name, options in CHOICES.items()} | dict.fromkeys(MEASURES, 1)
"""How many of a head's outputs each fact takes, in their order."""
HAND_MIDDLE_M = np.array([0.48, 0.0, 0.15])
FURTHEST_SLID_M = 0.04


def facts_of(bench: Bench, run: ProtocolRun | None, deviation: FailureType | None) -> Facts:
    """Return the facts that do not depend on the hand's pose. The step is the one truly run."""
    labware, held = bench.protocol.labware, bench.pieces.get(bench.gripped)
    step = run.step if run else None
    aimed_at = tolerances.aimed_at(step) if step else ""
    standing = [piece for piece in bench.pieces.values() if piece is not held]
    furniture = [name for name, item in labware.items() if item.kind in FURNITURE]
    measures, grip = {"opening": bench.data.qpos[FINGER] - 0.02}, "as meant"
    if held:
        gripped_m = held.base_m + grip_height_m(held.shape) * held.axis
        slid_m = min(math.dist(gripped_m, bench.data.site("tip").xpos), FURTHEST_SLID_M)
        measures |= {"slid": slid_m, "held_tilt": held.tilt_rad}
        grip = "slid" if slid_m > SLID_M else grip
    elif run and run.world.holding and run.move.phase is not Phase.ACT:
        grip = "empty"
    return measures | chosen(
        skill=step and step.skill,
        phase=run and run.move.phase,
        held=held and held.shape.kind,
        aimed_at=labware[aimed_at].kind if aimed_at else None,
        deviation=deviation,
        grip=grip,
        fallen=any(piece.tilt_rad > TOPPLED_RAD for piece in standing),
        puddle=any(piece.puddle.volume_ml > SHOWN_PUDDLE_ML for piece in bench.pieces.values()),
        ajar=any(bench.mechanisms.openness(name) > 0.5 for name in furniture),
        foreign=False,
    )


def hand_facts(hand: Pose) -> Facts:
    x_m, y_m, _ = hand.position_m
    across = hand.rotation.apply([0, 1, 0])
    return _by_axis("hand", hand.position_m - HAND_MIDDLE_M) | {
        "heading": math.atan2(y_m, x_m),
        "lean": math.asin(np.clip(across[2], -1, 1)),
    }


def aim_facts(protocol: Protocol, step: Step, shift_m: Array, turn_rad: Array) -> Facts:
    """Return the facts of an inspection at which the hand needs that shift and that turn.

    Nothing on the bench marks the place where something is put back, so that shift is unknown.
    """
    twisted = np.linalg.norm(turn_rad) > tolerances.TOLERANCE_RAD
    off = np.linalg.norm(shift_m) > tolerances.tolerance_m(protocol, step)
    if not tolerances.aimed_at(step):
        return _by_axis("turn", turn_rad) | chosen(aim="twisted" if twisted else "right")
    aim = chosen(aim="twisted" if twisted else "off" if off else "right")
    return _by_axis("turn", turn_rad) | _by_axis("shift", shift_m) | aim


def chosen(**choices: object) -> Facts:
    return {name: CHOICES[name].index(choice) for name, choice in choices.items()}


def as_row(facts: Facts) -> Array:
    """Return the choices and then the scaled measures, with NaN for what is unknown."""
    if "shift_x" in facts:
        # The wrist camera shows a miss as the hand faces, which is simpler to learn first.
        own = complex(facts["shift_x"], facts["shift_y"]) * cmath.exp(-1j * facts["heading"])
        facts = facts | {"shift_out": own.real, "shift_across": own.imag}
    if "deviation" in facts or "aim" in facts:
        facts = facts | chosen(wrong=any(map(facts.get, ("deviation", "aim"))))
    choices = [facts.get(name, np.nan) for name in CHOICES]
    return np.array([*choices, *(facts.get(n, np.nan) / size for n, size in MEASURES.items())])


def _by_axis(name: str, vector: Array) -> Facts:
    return {f"{name}_{axis}": float(value) for axis, value in zip("xyz", vector, strict=True)}
