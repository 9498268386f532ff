"""What a night holds, drawn from its seed: the runs with their waits, and the light."""

import math
from bisect import bisect, insort
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import cycle
from typing import Any

import numpy as np

from labrobfail_supervisor.protocol.expected_state import HAND, ExpectedState
from labrobfail_supervisor.protocol.labware import CONTAINERS, LabwareKind
from labrobfail_supervisor.protocol.steps import Protocol
from labrobfail_supervisor.sim.scenario import BUILT_IN, load_scenario

LONG_WAIT = "long_wait"
WAITS = ("hand", "", "hotplate", "", "bench", "")
"""Where the vessel is in each run's long wait, in turn. Every other run has none."""
WAIT_S, IDLE_S, SWITCH_EVERY_S = (600.0, 2400.0), (120.0, 600.0), 1200.0
TWILIGHT_SHARE, DAYLIGHT_STEPS = 1 / 6, 200


def pace(hours: float) -> float:
    """What waits are multiplied by, so that a short trial night still has several."""
    return math.sqrt(min(hours / 12, 1.0))


@dataclass(frozen=True)
class Light:
    """The bench lamp, always on; the room lights; and `daylight` from 0 to 1.

    |           | here          | in training  |
    | ceiling   | 0.18 to 0.72  | 0.28 to 0.62 |
    | ambient   | 0.20 to 0.54  | 0.28 to 0.48 |
    | headlight | 0.12 to 0.40  | 0.15 to 0.35 |
    | warmth    | -0.13 to 0.20 | up to 0.07   |
    | slant     | up to 0.9     | up to 0.6    |
    """

    daylight: float
    dawn: bool
    room: bool

    @property
    def _levels(self) -> tuple[float, float, float]:
        return (
            0.18 + 0.27 * self.room + 0.27 * self.daylight,
            0.20 + 0.14 * self.room + 0.20 * self.daylight,
            0.12 + 0.16 * self.room + 0.12 * self.daylight,
        )

    @property
    def level(self) -> float:
        """The three lights together: 0.5 to 1.66, where training has 0.71 to 1.45."""
        return round(sum(self._levels), 2)

    def shine_on(self, model: Any) -> None:
        ceiling, ambient, headlight = self._levels
        twilight = 4 * self.daylight * (1 - self.daylight)
        warmth = 0.08 - 0.05 * self.room + (-0.16 if self.dawn else 0.12) * twilight
        slant = (-0.9 if self.dawn else 0.9) * self.daylight
        direction = np.array([slant, 0.0 if self.room else 0.7, -1.0])
        model.light("ceiling").dir[:] = direction / np.linalg.norm(direction)
        model.light("ceiling").diffuse[:] = ceiling + warmth * np.array([0.5, 0, -0.5])
        model.vis.headlight.ambient[:] = ambient
        model.vis.headlight.diffuse[:] = headlight


class Lighting:
    """Dusk takes the first sixth of the night, and dawn the last. The room lights begin on."""

    def __init__(self, hours: float, rng: np.random.Generator) -> None:
        self._length_s = 3600 * hours
        count = rng.poisson(self._length_s / (SWITCH_EVERY_S * pace(hours)))
        self.switches_s: list[float] = sorted(rng.uniform(0, self._length_s, count).tolist())

    def switch_at(self, time_s: float) -> None:
        insort(self.switches_s, time_s)

    def at(self, time_s: float) -> Light:
        share = time_s / self._length_s
        daylight = min(max(1 - min(share, 1 - share) / TWILIGHT_SHARE, 0.0), 1.0)
        room = bisect(self.switches_s, time_s) % 2 == 0
        return Light(round(daylight * DAYLIGHT_STEPS) / DAYLIGHT_STEPS, share > 0.5, room)


@dataclass(frozen=True)
class Job:
    """A run, and the idle time after it. The room lights are switched `switch_s` into the run."""

    scenario: Protocol
    seed: int
    wait: str
    wait_before: int
    wait_s: float
    idle_s: float
    switch_s: float | None

    def protocol(self, longest_wait_s: float) -> Protocol:
        data = self.scenario.model_dump(exclude_unset=True)
        if self.wait:
            duration_s = round(min(self.wait_s, longest_wait_s), 1)
            step = {"id": LONG_WAIT, "skill": "wait", "duration_s": duration_s}
            before, after = data["steps"][: self.wait_before], data["steps"][self.wait_before :]
            data["steps"] = [*before, step, *after]
        return Protocol.model_validate(data)


def jobs(hours: float, rng: np.random.Generator) -> Iterator[Job]:
    """Without end. A scenario comes again only when no unused one suits."""
    scenarios = [load_scenario(str(name)) for name in rng.permutation(list(BUILT_IN))]
    for wait in cycle(WAITS):
        scenario = next(each for each in scenarios if not wait or _pauses(each, wait))
        scenarios.append(scenarios.pop(scenarios.index(scenario)))
        yield Job(
            scenario,
            int(rng.integers(2**31)),
            wait,
            int(rng.choice(_pauses(scenario, wait))) if wait else 0,
            rng.uniform(*WAIT_S) * pace(hours) if wait else 0.0,
            rng.uniform(*IDLE_S) * pace(hours),
            # Switches at random times would hardly ever meet a moving arm.
            rng.uniform(1, 6) if rng.random() < 0.5 else None,
        )


def _pauses(protocol: Protocol, wait: str) -> list[int]:
    """The steps before which a wait is of that kind."""
    return [n for n in range(1, len(protocol.steps)) if _kind_of_wait(protocol, n) == wait]


def _kind_of_wait(protocol: Protocol, index: int) -> str:
    labware, seats = protocol.labware, ExpectedState(protocol, index).seats
    holders = [seats[name][0] for name, item in labware.items() if item.kind in CONTAINERS]
    if HAND in holders:
        return "hand"
    heated = any(
        holder in labware and labware[holder].kind is LabwareKind.HOTPLATE for holder in holders
    )
    return "hotplate" if heated else "bench"
