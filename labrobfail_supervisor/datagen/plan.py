"""Plans a data set: which scenario, seed and fault each pair of episodes gets."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from pydantic import Field, field_validator

from labrobfail_supervisor.core.errors import InputError
from labrobfail_supervisor.documents.schema import Document
from labrobfail_supervisor.protocol.steps import Protocol
from labrobfail_supervisor.sim.bench import Bench
from labrobfail_supervisor.sim.cell import Cell
from labrobfail_supervisor.sim.faults import (
    NO_FAULT,
    STRENGTHS,
    FaultSet,
    causes_of,
    disturbances_of,
)
from labrobfail_supervisor.sim.splits import Split

ATTEMPTS = 6


class Recipe(Document):
    """All that the episodes depend on. It is stored with them, as `dataset.json`."""

    kind: Literal["dataset"] = "dataset"
    generator: int = 1
    """Raised whenever a change makes a seed give other episodes, so that none are mixed."""
    episodes: int = Field(ge=1)
    seed: int = Field(ge=0)
    split: Split = Split.SEEN
    strength: float = Field(default=1.0, ge=STRENGTHS[0], le=STRENGTHS[1])
    faults: FaultSet = FaultSet.ARM
    good_only: bool = False
    policy: str = ""
    policy_fingerprint: str = ""
    cell: Cell | None = None
    look: int | None = Field(default=None, ge=0)
    fps: Literal[5, 10, 25] = 5
    size_px: int = Field(default=224, ge=64, le=1024)
    scenarios: tuple[Protocol, ...] = Field(min_length=1)

    @field_validator("scenarios")
    @classmethod
    def _named_apart(cls, scenarios: tuple[Protocol, ...]) -> tuple[Protocol, ...]:
        names = [protocol.name for protocol in scenarios]
        if twice := next((name for name in names if names.count(name) > 1), ""):
            raise ValueError(f"two are called '{twice}'")
        return scenarios

    def bench(self, protocol: Protocol, seed: int, fault: str) -> Bench:
        return Bench(protocol, seed, fault, self.split, self.strength, self.look, self.cell)

    @property
    def has_twins(self) -> bool:
        """Whether each run is made again with a fault. A policy's failures are its own."""
        return not (self.good_only or self.policy)

    @property
    def pairs(self) -> int:
        return (self.episodes + 1) // 2 if self.has_twins else self.episodes

    def numbers(self, pair: int) -> range:
        """Return the episodes that a pair may hold. Without twins, that is one."""
        return range(2 * pair, 2 * pair + 2) if self.has_twins else range(pair, pair + 1)

    def wanted(self, pair: int) -> int:
        return sum(number < self.episodes for number in self.numbers(pair))


@dataclass(frozen=True)
class Job:
    """One good episode and its perturbed twin. A lone episode has no `perturbed_id`.

    `draws` are the seeds and fault types to try, until one gives a pair with sure labels.
    """

    pair: int
    recipe: Recipe
    good_id: str
    perturbed_id: str
    draws: tuple[tuple[int, str], ...]

    @property
    def protocol(self) -> Protocol:
        return self.recipe.scenarios[0]


class DataPlan:
    """Gives each pair's job. Scenarios take turns, and favour the types that few others have."""

    def __init__(self, recipe: Recipe) -> None:
        self._recipe = recipe
        self._weights = [_weights(protocol, recipe) for protocol in recipe.scenarios]
        self._totals = {
            kind: sum(other.get(kind, 0.0) for other in self._weights)
            for weights in self._weights
            for kind in weights
        }
        self._order = np.random.default_rng(recipe.seed).permutation(len(recipe.scenarios))

    def job(self, pair: int) -> Job:
        recipe, scenario = self._recipe, int(self._order[pair % len(self._order)])
        # Two seeds, or two splits, share no episode however many of each are made.
        rng = np.random.default_rng([recipe.seed, list(Split).index(recipe.split), pair])
        faults = self._weights[scenario]
        weights = np.array([weight / self._totals[kind] for kind, weight in faults.items()])
        kinds = rng.choice(list(faults), ATTEMPTS, p=weights / weights.sum()).tolist()
        draws = tuple(zip(rng.integers(2**48, size=ATTEMPTS).tolist(), kinds, strict=True))
        # Which of the two is the good one is drawn, so that a name says nothing.
        ids = [f"{number:06d}" for number in rng.permutation(recipe.numbers(pair))]
        good_id, perturbed_id = ids if recipe.wanted(pair) == 2 else (min(ids), "")
        alone = recipe.model_copy(update={"scenarios": (recipe.scenarios[scenario],)})
        return Job(pair, alone, good_id, perturbed_id, draws)


def _weights(protocol: Protocol, recipe: Recipe) -> dict[str, float]:
    """Each type that the scenario can have, with the weight of its likeliest cause."""
    if not recipe.has_twins:
        return {NO_FAULT: 1.0}
    causes = sorted(causes_of(protocol), key=lambda cause: cause.weight)
    weights: dict[str, float] = {cause.aims_at: cause.weight for cause in causes}
    if recipe.faults is FaultSet.DISTURBANCES:
        weights = dict.fromkeys(disturbances_of(protocol), 1.0)
    if not weights:
        raise InputError(f"scenario '{protocol.name}' has no step that a fault can strike")
    return weights
