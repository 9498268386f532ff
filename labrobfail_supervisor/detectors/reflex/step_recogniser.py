"""Infers the step and the phase from the hand's path alone, where nobody announces them.

Each step is a chain of poses a tenth of a second apart, as the executor would play it.
The states are the poses in the chain of each step and of each mistake of labware, and for each of
those one more, in which the hand roams towards its first waypoint from anywhere. The likeliest
path through them is kept up to date by the Viterbi algorithm.
"""

from collections.abc import Iterator
from dataclasses import dataclass, fields, replace
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray
from scipy.spatial.transform import Rotation

from labrobfail_supervisor.core.signals import Phase
from labrobfail_supervisor.detectors.reflex.moments import Moment, StepAttempt
from labrobfail_supervisor.detectors.reflex.nominal_plan import PlannedStep, incomplete_variant
from labrobfail_supervisor.execution.config import GRIP_S, ExecutorConfig
from labrobfail_supervisor.execution.moves import (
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
from labrobfail_supervisor.execution.pose import Array, Pose
from labrobfail_supervisor.execution.timing import minimum_jerk, reach_duration_s
from labrobfail_supervisor.protocol.shapes import grip_radius_m

SAMPLE_S, INSPECTION_S, LONGEST_DWELL_S = 0.1, 0.45, 30.0
_CONFIG = ExecutorConfig()
_EASED = minimum_jerk(np.linspace(0, 1, 21))
# Costs are negative log-likelihoods; those of a frame are for a fifth of a second.
AHEAD, BACK, MISTAKEN, STRAYING = 7.0, 5.0, 8.0, 5.0
ROAMING, SPEED_COST = 1.2, 0.45
SURE_BY = 3.0


@dataclass(frozen=True)
class Chains:
    """The nominal poses of planned steps, `SAMPLE_S` apart: a row for each, step after step.

    Attributes:
        owners: The index of the planned step.
        resting: The hand may stay here for any time.
        on_way: It has not yet come to the step's first waypoint.
    """

    owners: NDArray[np.intp]
    phases: NDArray[np.str_]
    tips_m: Array
    axes: Array
    fingers_m: Array
    resting: NDArray[np.bool_]
    on_way: NDArray[np.bool_]


def chains_of(plans: list[PlannedStep]) -> Chains:
    links = [link for number, planned in enumerate(plans) for link in _links(number, planned)]
    return Chains(
        *(np.concatenate([getattr(link, f.name) for link in links]) for f in fields(Chains))
    )


def _links(number: int, planned: PlannedStep) -> Iterator[Chains]:
    hand, finger_m, on_way = planned.start, planned.finger_m, True
    held = planned.world.protocol.labware.get(planned.world.holding or planned.step.object)
    for move in planned.moves:
        poses, shares, duration_s = _course(move, hand, finger_m)
        count = max(round(duration_s / SAMPLE_S), 1)
        done = np.arange(1, count + 1) / count
        places = np.interp(done, np.linspace(0, 1, len(shares)), shares) * (len(poses) - 1)
        low = np.minimum(places.astype(int), len(poses) - 2)
        rest = (places - low)[:, None]
        tips_m = np.array([pose.position_m for pose in poses])
        turns = Rotation.concatenate([pose.rotation for pose in poses])
        onward = Rotation.from_rotvec(rest * (turns[low + 1] * turns[low].inv()).as_rotvec())
        goal_m = move.goal_m if isinstance(move, Grip | Fingers) else finger_m
        fingers_m = finger_m + minimum_jerk(done) * (goal_m - finger_m)
        yield Chains(
            np.full(count, number),
            np.full(count, move.phase.value),
            tips_m[low] + rest * (tips_m[low + 1] - tips_m[low]),
            (onward * turns[low]).as_matrix().reshape(-1, 9),
            np.maximum(fingers_m, grip_radius_m(held) if held else 0.0),
            isinstance(move, Inspect) | ((move is planned.moves[-1]) & (done == 1)),
            np.full(count, on_way),
        )
        hand, finger_m = poses[round(places[-1])], goal_m
        on_way &= isinstance(move, Grip)


def _course(move: Move, hand: Pose, finger_m: float) -> tuple[list[Pose], Array, float]:
    """The poses, the share of the way through them at even times, and how long it takes."""
    match move:
        case Reach():
            distance_m = float(np.linalg.norm(move.pose.position_m - hand.position_m))
            turn_rad = (move.pose.rotation * hand.rotation.inv()).magnitude()
            duration_s = reach_duration_s(distance_m, turn_rad, move.speed, _CONFIG)
            return [hand, move.pose], _EASED, duration_s
        case Trace():
            return list(move.poses), np.array([0.0, 1.0]), move.duration_s
        case Tilt():
            ends_s = np.cumsum([0, move.out_s, move.dwell_s, move.back_s])
            shares = np.interp(np.linspace(0, ends_s[-1], 60), ends_s, [0, 1, 1, 0])
            return list(move.poses), minimum_jerk(shares), ends_s[-1]
        case Dwell():
            return [hand, hand], _EASED, min(move.duration_s, LONGEST_DWELL_S)
        case Inspect() | Follow():
            return [hand, hand], _EASED, INSPECTION_S
    return [hand, hand], _EASED, GRIP_S * (move.goal_m != finger_m)


class StepRecogniser:
    def __init__(self, plan: list[PlannedStep]) -> None:
        self._plan = plan
        mistakes = [mistake for planned in plan for mistake in planned.mistakes]
        mistakes += filter(None, map(incomplete_variant, plan))
        self._plans = [replace(plan[0], index=-1, moves=[Inspect()]), *plan, *mistakes]
        self._chains = chains = chains_of(self._plans)
        numbers = np.arange(len(self._plans))
        self._firsts = np.searchsorted(chains.owners, numbers)
        self._lasts = np.searchsorted(chains.owners, numbers, side="right") - 1
        self._depths = np.arange(len(chains.owners)) - self._firsts[chains.owners]
        self._owners = np.append(chains.owners, numbers)
        self._roamers = len(chains.owners) + numbers
        ways = np.add.reduceat(chains.on_way, self._firsts)
        self._ways = self._firsts[:, None] + np.minimum(np.arange(ways.max()), ways[:, None] - 1)
        self._goals_m = chains.tips_m[self._ways[:, -1]]
        indices = np.array([planned.index for planned in self._plans])
        leaps = indices - indices[:, None] - 1
        self._entry_costs = (
            AHEAD * (leaps > 0) + BACK * (leaps < 0) + MISTAKEN * (numbers > len(plan))
        )
        self._entry_costs[:, 0] = np.inf
        self._roaming_to = self._entry_costs + STRAYING * (leaps == 0)
        self._costs = np.full(len(self._owners), np.inf)
        self._costs[0] = 0.0
        self._moments: list[Moment] = []
        self._sources: list[NDArray[np.intp]] = []
        self._entered: list[NDArray[np.bool_]] = []
        self._path: list[int] = []
        self._starts: list[int] = []

    def add(self, moment: Moment) -> None:
        before = self._moments[-1] if self._moments else moment
        due = min(max((moment.time_s - before.time_s) / SAMPLE_S, 0.5), 20)
        chains, costs, plans = self._chains, self._costs, np.arange(len(self._plans))
        states, strides = np.arange(len(chains.owners)), np.arange(int(1.5 * due) + 2)[:, None]
        onward = np.where(self._depths >= strides, costs[states - strides], np.inf)
        onward[1:] += SPEED_COST * abs(strides[1:] - due)
        onward[0] += SPEED_COST * due * np.where(chains.resting, 0.1, 0.7)
        # A chain may be left from just before its end, and before its first waypoint.
        ends = np.maximum(self._lasts - strides[: int(due) + 1], self._firsts)
        ends = ends[costs[ends].argmin(axis=0), plans]
        strays = self._ways[plans, costs[self._ways].argmin(axis=1)]
        entries, leaps = costs[ends, None] + self._entry_costs, costs[ends, None] + self._roaming_to
        chained = _cheapest(
            [
                *onward,
                np.where(chains.on_way, costs[self._roamers][chains.owners], np.inf),
                np.where(self._depths <= due, entries.min(axis=0)[chains.owners], np.inf),
            ],
            [
                *(states - strides),
                self._roamers[chains.owners],
                ends[entries.argmin(axis=0)][chains.owners],
            ],
        )
        roaming = _cheapest(
            [costs[self._roamers], costs[strays] + STRAYING, leaps.min(axis=0)],
            [self._roamers, strays, ends[leaps.argmin(axis=0)]],
        )
        misfits = np.append(self._misfits(moment), self._detours(before, moment))
        self._costs = np.append(chained[0], roaming[0]) + min(due / 2, 2.0) * misfits
        self._sources.append(np.append(chained[1], roaming[1]))
        self._entered.append(np.append(chained[2], roaming[2]))
        self._moments.append(moment)
        self._retrace()

    @property
    def axes(self) -> Array | None:
        """How the hand should be turned next, while its step keeps it turned one way."""
        state = self._path[-1] if self._path else 0
        planned = self._plans[self._owners[state]]
        if planned.final is None or state >= self._roamers[0]:
            return None
        soon = self._chains.axes[state : min(state + 3, self._lasts[self._owners[state]]) + 1]
        return soon[0].reshape(3, 3) if np.ptp(soon, axis=0).max() < 0.02 else None

    @property
    def sure(self) -> bool:
        """Whether this step explains the last moments far better than the one that was due."""
        starts = self._starts
        due = self._plans[self._owners[self._path[starts[-1] - 1]]].index + 1 if starts else 0
        rivals = (self._owners == due) | (self._owners == due + 1)
        return bool(self._costs[rivals].min(initial=np.inf) - self._costs.min() > SURE_BY)

    def attempts(self, latest: int = 0) -> list[StepAttempt]:
        """Return an attempt for each step that has been begun, or the `latest` few."""
        found, bounds = [], [*self._starts, len(self._path)]
        for first, end in list(pairwise(bounds))[-latest:]:
            before, planned = (
                self._plans[self._owners[self._path[n]]] for n in (max(first - 1, 0), first)
            )
            phases = [
                Phase(self._chains.phases[state]) if state < self._roamers[0] else Phase.APPROACH
                for state in self._path[first:end]
            ]
            due = before.index + 1 if first else 0
            found.append(
                StepAttempt(
                    planned, self._plan[planned.index], due, self._moments[first:end], phases
                )
            )
        return found

    def _misfits(self, moment: Moment) -> Array:
        """A miss is level, so height tells the steps apart best."""
        chains, sigma_m = self._chains, 2 * moment.sigma_m
        squares = (chains.tips_m - moment.tip_m) ** 2
        turns_rad2 = np.abs(3 - chains.axes @ moment.axes.ravel())
        return np.asarray(
            0.7 * np.log1p((squares[:, 0] + squares[:, 1]) / (0.025**2 + sigma_m**2))
            + 0.6 * np.log1p(squares[:, 2] / (0.007**2 + sigma_m**2))
            + 0.5 * np.log1p(turns_rad2 / (0.25**2 + (10 * sigma_m) ** 2))
            + 0.25 * np.log1p(((chains.fingers_m - moment.finger_m) / 0.005) ** 2)
        )

    def _detours(self, before: Moment, moment: Moment) -> Array:
        """A roaming hand should be on the move, and straight for its goal."""
        if max(before.sigma_m, moment.sigma_m) > 0.02:
            return np.full(len(self._plans), ROAMING)
        way_m, ahead_m = moment.tip_m - before.tip_m, self._goals_m - before.tip_m
        cosines = ahead_m @ way_m / (np.linalg.norm(ahead_m, axis=1) * np.linalg.norm(way_m) + 1e-9)
        still = np.linalg.norm(way_m) < 0.005
        return np.asarray(ROAMING + np.where(still, 2.5, np.minimum(6 * (1 - cosines), 2.5)))

    def _retrace(self) -> None:
        self._path.append(-1)
        frame, state = len(self._path) - 1, int(self._costs.argmin())
        while frame >= 0 and self._path[frame] != state:
            self._path[frame], state = state, int(self._sources[frame][state])
            frame -= 1
        self._starts = [start for start in self._starts if start <= frame]
        self._starts += [
            n for n in range(frame + 1, len(self._path)) if self._entered[n][self._path[n]]
        ]


def _cheapest(
    costs: list[Array], sources: list[NDArray[np.intp]]
) -> tuple[Array, NDArray[np.intp], NDArray[np.bool_]]:
    """For each state the best of the ways into it, and whether that is the last, which is new."""
    best, states = np.argmin(costs, axis=0), np.arange(len(costs[0]))
    return np.array(costs)[best, states], np.array(sources)[best, states], best == len(costs) - 1
