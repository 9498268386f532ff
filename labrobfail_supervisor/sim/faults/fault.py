"""Defines a fault, and a way of causing one."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, dataclass, field
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from labrobfail_supervisor.core.taxonomy import FailureType
from labrobfail_supervisor.execution.fault_hooks import FaultHooks
from labrobfail_supervisor.protocol.steps import Protocol, Reagent, Step
from labrobfail_supervisor.sim.props import Prop

if TYPE_CHECKING:
    from labrobfail_supervisor.sim.bench import Bench

Level = Literal["bench", "control", "physics", "semantic", "disturbance"]
STRAY = "an unknown liquid"
JUST_PAST, FAINTEST = 1.05, 0.4


@dataclass(frozen=True)
class Physics:
    """Factors on the fingers' friction, the labware's mass and the liquids' viscosity."""

    friction: float = 1.0
    mass: float = 1.0
    viscosity: float = 1.0

    @classmethod
    def draw(cls, alpha: float, rng: np.random.Generator) -> "Physics":
        """Draw each factor as 1 + δ, with δ uniform from -alpha to alpha."""
        return cls(*(1 + rng.uniform(-alpha, alpha, 3)).tolist())


@dataclass(frozen=True)
class Disturbance:
    """Begins once the hand has gone `after_m`. `act` is then given the seconds since, from 0.

    `stray` is the reagent `STRAY`, which the protocol does not have.
    """

    after_m: float
    act: Callable[["Bench", float], None]
    prop: Prop | None = None
    stray: Reagent | None = None


@dataclass(frozen=True)
class Fault:
    """One drawn fault. In the executor, `hooks` acts, with the sizes in `numbers`.

    On the bench, `labware` stands `offset_m` from its place or slips after `slip_after_s` aloft.
    `tolerances` is the size of a miss, in multiples of what its step tolerates.
    """

    labware: str = ""
    offset_m: tuple[float, float] = (0.0, 0.0)
    slip_after_s: float | None = None
    physics: Physics | None = None
    hooks: Callable[[], FaultHooks] = FaultHooks
    disturbance: Disturbance | None = None
    numbers: Mapping[str, Any] = field(default_factory=dict)
    tolerances: float | None = None
    cause: str = ""
    level: str = ""
    step_id: str = ""

    def describe(self) -> dict[str, Any]:
        on_bench = {
            "labware": self.labware,
            "offset_m": any(self.offset_m) and self.offset_m,
            "slip_after_s": self.slip_after_s,
            **(asdict(self.physics) if self.physics else {}),
        }
        numbers = {key: value for key, value in on_bench.items() if value} | dict(self.numbers)
        return {"cause": self.cause, "level": self.level, "step": self.step_id, **numbers}


@dataclass(frozen=True)
class Site:
    """A step at which a fault is to be drawn. `strength` scales its size.

    If `graded`, faults come in every size, from just past the tolerance upward.
    """

    protocol: Protocol
    index: int
    rng: np.random.Generator
    strength: float
    graded: bool = False

    @property
    def step(self) -> Step:
        return self.protocol.steps[self.index]

    def size(self, least: float, most: float) -> float:
        least *= FAINTEST if self.graded else 1
        return float(self.strength * self.rng.uniform(least, most))

    def miss(self, tolerance: float, most: float) -> float:
        """Draw the size of a graded miss."""
        least = JUST_PAST * tolerance
        return float(self.rng.uniform(least, max(self.strength * most, least)))


@dataclass(frozen=True)
class Cause:
    """A way to cause a failure, usually of type `aims_at`. The label is whatever results.

    `fits` says whether it can strike the step at an index. `weight` is against the other causes
    of its type.
    """

    name: str
    level: Level
    aims_at: FailureType
    fits: Callable[[Protocol, int], bool]
    draw: Callable[[Site], Fault]
    weight: float = 1.0

    def sites(self, protocol: Protocol) -> list[int]:
        return [index for index in range(len(protocol.steps)) if self.fits(protocol, index)]


def at_skills(skills: Sequence[str]) -> Callable[[Protocol, int], bool]:
    return lambda protocol, index: protocol.steps[index].skill in skills
