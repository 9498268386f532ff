"""An experiment's settings, and which scenario, seed and fault each of its episodes gets."""

import math
from dataclasses import dataclass
from typing import Annotated, Literal

import numpy as np
from pydantic import Field

from labrobfail_supervisor.core.errors import InputError
from labrobfail_supervisor.core.taxonomy import FailureType
from labrobfail_supervisor.documents.schema import Document
from labrobfail_supervisor.protocol.steps import Protocol
from labrobfail_supervisor.sim.faults import NO_FAULT, STRENGTHS, causes_of
from labrobfail_supervisor.sim.splits import Split
from labrobfail_supervisor.supervision.config import Detectors

DRAWS = 6
_STREAM = 1 << 20
"""Keeps an experiment's episodes apart from those of a data set with the same seed."""


class ExperimentSettings(Document):
    """All that the results depend on. A latency of None is the time that each verdict takes.

    `fingerprint` stands for the files of the detector's model and of the policy.
    """

    kind: Literal["experiment"] = "experiment"
    seed: int = Field(ge=0)
    split: Split = Split.SEEN
    strength: float = Field(default=1.0, ge=STRENGTHS[0], le=STRENGTHS[1])
    fault_rate: float = Field(ge=0, le=1)
    detectors: Detectors
    latencies_s: tuple[Annotated[float, Field(ge=0, le=60)] | None, ...] = Field(min_length=1)
    policy: str = ""
    fingerprint: str = ""
    scenarios: tuple[Protocol, ...] = Field(min_length=1)


@dataclass(frozen=True)
class Case:
    """One episode to run. `draws` are seeds to try, until the arm can reach every pose.

    `fault` is the type that is aimed at, and `asked` the name that the simulator is given for it.
    """

    number: int
    settings: ExperimentSettings
    fault: str
    asked: str
    draws: tuple[int, ...]


class Cases:
    """Gives each number's case. Faults are spread evenly, and the types take turns."""

    def __init__(self, settings: ExperimentSettings) -> None:
        self._settings = settings
        self._able: dict[FailureType, dict[int, list[str]]] = {}
        for number, protocol in enumerate(settings.scenarios):
            for cause in causes_of(protocol):
                # The other levels act in the skills, which a policy replaces.
                if not settings.policy or cause.level in ("bench", "physics"):
                    by_scenario = self._able.setdefault(cause.aims_at, {})
                    by_scenario.setdefault(number, []).append(cause.name)
        if settings.fault_rate and not self._able:
            raise InputError("no step of these scenarios can have a fault; give --fault-rate 0")
        rng = np.random.default_rng([settings.seed, _STREAM])
        self._types = [FailureType(kind) for kind in rng.permutation(sorted(self._able))]
        self._order = rng.permutation(len(settings.scenarios))

    def case(self, number: int) -> Case:
        settings = self._settings
        rng = np.random.default_rng(
            [settings.seed, _STREAM, list(Split).index(settings.split), number]
        )
        faults = math.floor(number * settings.fault_rate + 1e-9)
        if math.floor((number + 1) * settings.fault_rate + 1e-9) > faults:
            kind = self._types[faults % len(self._types)]
            scenario = int(rng.choice(list(self._able[kind])))
            fault = kind.value
            asked = str(rng.choice(self._able[kind][scenario])) if settings.policy else fault
        else:
            scenario = self._order[(number - faults) % len(self._order)]
            fault = asked = NO_FAULT
        alone = settings.model_copy(update={"scenarios": (settings.scenarios[scenario],)})
        return Case(number, alone, fault, asked, tuple(rng.integers(2**48, size=DRAWS).tolist()))
