"""An experiment's settings, and which scenario, seed and fault each of its episodes gets."""

import math
import zlib
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Literal, Self

import numpy as np
from pydantic import Field, ValidationInfo, field_validator

from labrobfail_supervisor.core.errors import InputError
from labrobfail_supervisor.documents.schema import Document
from labrobfail_supervisor.protocol.steps import Protocol
from labrobfail_supervisor.sim.bench import Bench
from labrobfail_supervisor.sim.cell import Cell
from labrobfail_supervisor.sim.faults import (
    NO_FAULT,
    OUTSIDE_THE_SKILLS,
    STRENGTHS,
    FaultSet,
    causes_of,
    disturbances_of,
)
from labrobfail_supervisor.sim.splits import Split
from labrobfail_supervisor.supervision.config import Detectors

DRAWS = 6
_STREAM = 1 << 20
"""Keeps an experiment's episodes apart from those of a data set with the same seed."""
TEACHING_STREAM = _STREAM + 1


class ExperimentSettings(Document):
    """All that the results depend on. A latency of None is the time that each verdict takes.

    `fingerprint` stands for the files of the detector's model and of the policy. With `teach`,
    each scenario has a cell of its own, and a `taught` model from that many good runs there.
    """

    kind: Literal["experiment"] = "experiment"
    seed: int = Field(ge=0)
    split: Split = Split.SEEN
    strength: float = Field(default=1.0, ge=STRENGTHS[0], le=STRENGTHS[1])
    fault_rate: float = Field(ge=0, le=1)
    faults: FaultSet = FaultSet.ARM
    cell: Cell | None = None
    teach: int = Field(default=0, ge=0, le=500)
    detectors: Detectors
    latencies_s: tuple[Annotated[float, Field(ge=0, le=60)] | None, ...] = Field(min_length=1)
    policy: str = ""
    fingerprint: str = ""
    scenarios: tuple[Protocol, ...] = Field(min_length=1)

    @field_validator("scenarios")
    @classmethod
    def _named_apart(
        cls, scenarios: tuple[Protocol, ...], info: ValidationInfo
    ) -> tuple[Protocol, ...]:
        if info.data.get("teach") and len({each.name for each in scenarios}) < len(scenarios):
            raise ValueError("each is taught apart, so no two may have the same name")
        return scenarios

    def alone(self, scenario: int) -> Self:
        return self.model_copy(update={"scenarios": (self.scenarios[scenario],)})

    def bench(self, seed: int, fault: str) -> Bench:
        """Return an episode of the first scenario."""
        protocol, look = self.scenarios[0], None
        if self.teach and not self.cell:
            look = zlib.crc32(f"{self.seed} {protocol.name}".encode())
        return Bench(protocol, seed, fault, self.split, self.strength, look, self.cell)


@dataclass(frozen=True)
class Case:
    """One episode to run. `draws` are seeds to try, until the arm can reach every pose.

    `fault` is the type that is aimed at, and `asked` the name that the simulator is given for it.
    `model` is the folder of the model that was taught for it. If it is `filmed`, its failures
    come with videos.
    """

    number: int
    settings: ExperimentSettings
    fault: str
    asked: str
    draws: tuple[int, ...]
    model: Path | None = None
    filmed: bool = False


class Cases:
    """Gives each number's case. Faults are spread evenly, and the types take turns."""

    def __init__(self, settings: ExperimentSettings) -> None:
        self._settings = settings
        self._able: dict[str, dict[int, list[str]]] = {}
        for number, protocol in enumerate(settings.scenarios):
            if settings.faults is FaultSet.DISTURBANCES:
                for name in disturbances_of(protocol):
                    self._able.setdefault(name, {})[number] = [name]
                continue
            for cause in causes_of(protocol):
                if not settings.policy or cause.level in OUTSIDE_THE_SKILLS:
                    by_scenario = self._able.setdefault(cause.aims_at, {})
                    by_scenario.setdefault(number, []).append(cause.name)
        if settings.fault_rate and not self._able:
            raise InputError("no step of these scenarios can have a fault; give --fault-rate 0")
        rng = np.random.default_rng([settings.seed, _STREAM])
        self._types = [str(kind) for kind in rng.permutation(sorted(self._able))]
        self._order = rng.permutation(len(settings.scenarios))

    def case(self, number: int) -> Case:
        settings = self._settings
        rng = np.random.default_rng(
            [settings.seed, _STREAM, list(Split).index(settings.split), number]
        )
        faults = math.floor(number * settings.fault_rate + 1e-9)
        if math.floor((number + 1) * settings.fault_rate + 1e-9) > faults:
            fault = self._types[faults % len(self._types)]
            scenario = int(rng.choice(list(self._able[fault])))
            asked = str(rng.choice(self._able[fault][scenario])) if settings.policy else fault
        else:
            scenario = self._order[(number - faults) % len(self._order)]
            fault = asked = NO_FAULT
        draws = tuple(rng.integers(2**48, size=DRAWS).tolist())
        return Case(number, settings.alone(scenario), fault, asked, draws)
