"""Takes an arm back the way it came, by the environment's own actions."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from gymnasium.spaces import Box
from numpy.typing import ArrayLike, NDArray

from labrobfail_supervisor.core.errors import InputError

Action = NDArray[Any]
LOOK_AHEAD_STRIDES, SET_DOWN_STRIDES = 3.0, 0.3
RAMP_STEPS, STUCK_STEPS = 3, 15
GRIPPER_STEPS = 10
"""A gripper needs time to open, even if the hand has nowhere to go."""
GRIPPING_SHARE = 0.25
"""The gripper counts as working once its entry is this share of its range from where it began."""


class Visit(NamedTuple):
    """An action that was played, and where the hand was before it, if that is known."""

    position: NDArray[np.float64]
    action: Action


@dataclass(frozen=True, kw_only=True)
class Recovery(ABC):
    """Says how an environment's actions undo each other. `gripper` is its entry, if it has one."""

    gripper: int | None = -1

    def check(self, observation: Any, space: Box) -> None:
        """Raise InputError unless this fits the environment."""
        if self.gripper is not None and not -space.shape[0] <= self.gripper < space.shape[0]:
            raise InputError(f"an action of {space.shape[0]} entries has no gripper={self.gripper}")

    def locate(self, observation: Any) -> NDArray[np.float64]:
        return np.zeros(0)

    def variation(self, observation: Any, space: Box, rng: np.random.Generator) -> Action:
        """Return what is added to each of the policy's actions in its next attempt."""
        return np.zeros(space.shape)

    def on_track(self, trail: Sequence[Visit], onset: int, space: Box) -> int:
        """Return the visit to go back to, for a failure that showed at the visit `onset`.

        A hand goes on as usual for a while after it has missed its grasp. So this is halfway
        through the approach to the last grasp, or with no grasp, halfway to the onset.
        """
        if self.gripper is None or onset < 1:
            return onset // 2
        commands = np.array([visit.action[self.gripper] for visit in trail[: onset + 1]])
        changes = [0, *np.flatnonzero(np.diff(self._gripping(commands, space))).tolist()]
        # Each grasp is an odd change. One that follows a release at once is only a flutter.
        approaches = [*zip(changes[::2], changes[1::2], strict=False)]
        long = [each for each in approaches if each[1] - each[0] >= GRIPPER_STEPS]
        return int(sum((long or approaches or [(0, onset)])[-1])) // 2

    def _gripping(self, commands: Action, space: Box) -> NDArray[np.bool_]:
        span = (space.high - space.low)[self.gripper]
        return np.asarray(np.abs(commands - commands[0]) > GRIPPING_SHARE * span)

    @abstractmethod
    def way_back(
        self, trail: Sequence[Visit], goal: int, observe: Callable[[], Any], space: Box
    ) -> Iterator[Action]:
        """Yield actions from the trail's end to its visit `goal`. `observe` gives the present."""


@dataclass(frozen=True)
class AbsoluteActions(Recovery):
    """For actions that are positions. They are played again backwards, without the pauses."""

    def way_back(
        self, trail: Sequence[Visit], goal: int, observe: Callable[[], Any], space: Box
    ) -> Iterator[Action]:
        actions = np.array([visit.action for visit in trail[max(goal - 1, 0) :]])
        changed = np.append(True, np.diff(actions, axis=0).any(axis=1))
        yield from actions[changed][::-1]
        yield from [actions[0]] * GRIPPER_STEPS


@dataclass(frozen=True)
class RelativeActions(Recovery):
    """For actions that begin with a step of the hand. It is steered back along its path.

    It goes no faster than the policy did, and opens its gripper only where it had closed it.
    Any entries between those and the gripper's, such as turns, are taken back by their sum.

    Attributes:
        position: Gives the hand's position from an observation, along the axes of the actions.
        nudge: The share of the largest step by which each attempt from the third on is pushed in a
            random direction, as a policy that has failed twice alike would go on doing so.
    """

    position: Callable[[Any], ArrayLike]
    nudge: float = 0.15

    def check(self, observation: Any, space: Box) -> None:
        super().check(observation, space)
        shape, entries = self.locate(observation).shape, space.shape[0]
        if len(shape) != 1 or not 0 < shape[0] <= entries:
            raise InputError(
                f"position gives the shape {shape}, but an action has {entries} entries"
            )
        if self.gripper is not None and self.gripper % entries < shape[0]:
            raise InputError("the gripper's entry is one of the position's; give gripper=None")
        if (space.low[: shape[0]] >= 0).any() or (space.high[: shape[0]] <= 0).any():
            raise InputError(f"actions in {space} cannot go both ways; are they AbsoluteActions?")

    def locate(self, observation: Any) -> NDArray[np.float64]:
        return np.array(self.position(observation), np.float64)

    def variation(self, observation: Any, space: Box, rng: np.random.Generator) -> Action:
        way, added = rng.normal(size=len(self.locate(observation))), np.zeros(space.shape)
        added[: len(way)] = self.nudge * way / np.linalg.norm(way) * space.high[: len(way)]
        return added

    def way_back(
        self, trail: Sequence[Visit], goal: int, observe: Callable[[], Any], space: Box
    ) -> Iterator[Action]:
        walk = _Walk(trail, lambda: self.locate(observe()), space)
        if (entry := self.gripper) is None:
            yield from walk.to(goal, 1.0)
            return
        commands = np.array([visit.action[entry] for visit in trail])
        gripping = self._gripping(commands, space)
        # A gripper that takes a force or a speed does not open again just because that has ceased.
        changes = commands[goal:] - commands[goal]
        undone = commands[goal] - changes[np.abs(changes).argmax()]
        opened = np.clip(undone, space.low[entry], space.high[entry])

        def with_gripper(actions: Iterable[Action], command: float) -> Iterator[Action]:
            for action in actions:
                action[entry] = command
                yield action

        if gripping[-1] and not gripping[goal]:
            grasp = walk.slowest(goal + int(gripping[goal:].argmax()), GRIPPER_STEPS)
            yield from with_gripper(walk.to(grasp, SET_DOWN_STRIDES), commands[-1])
            if walk.strides_from(grasp) > 1:
                return  # It is blocked, and would drop its load.
            yield from with_gripper(walk.resting(GRIPPER_STEPS // 2), opened)
        yield from with_gripper(walk.to(goal, 1.0), opened)
        yield from with_gripper(walk.resting(GRIPPER_STEPS // 2), opened)


class _Walk:
    """Steers a hand back along a trail. Distances are in strides: the trail's own long steps."""

    def __init__(self, trail: Sequence[Visit], locate: Callable[[], Action], space: Box) -> None:
        self._path, self._actions = (np.array(column) for column in zip(*trail, strict=True))
        self._locate, self._space, self._at = locate, space, len(trail) - 1
        self._moves, self._undone = slice(self._path.shape[1]), np.zeros(space.shape)
        self._steps = np.linalg.norm(np.diff(self._path, axis=0), axis=1)
        pushes = np.linalg.norm(self._actions[:-1, self._moves], axis=1)
        firm = pushes > 0.3 * pushes.max(initial=0.0)
        self._stride, self._push = np.inf, 0.0
        if firm.any() and self._steps[firm].any():
            # Where the hand was blocked it went less far, so the longer steps tell the gain.
            self._push = float(np.quantile(pushes[firm], 0.95))
            self._stride = self._push * np.quantile(self._steps[firm] / pushes[firm], 0.9) or np.inf

    def slowest(self, first: int, count: int) -> int:
        steps = self._steps[first : first + count]
        return first + (int(steps.argmin()) if len(steps) else 0)

    def strides_from(self, visit: int) -> float:
        return float(np.linalg.norm(self._path[visit] - self._locate())) / self._stride

    def to(self, goal: int, within: float) -> Iterator[Action]:
        """Yield at least one action, until the hand is that near the visit or gets no nearer."""
        nearest, stuck, push = np.inf, 0, np.zeros(self._path.shape[1])
        while True:
            gaps = (self._path[goal : self._at + 1] - self._locate()) / self._stride
            distances = np.linalg.norm(gaps, axis=1)
            # The earliest place in reach, which leaves out wherever the hand dithered.
            in_reach = np.flatnonzero(distances <= LOOK_AHEAD_STRIDES)
            aim = int(in_reach[0]) if in_reach.size else self._at - goal
            if goal + aim < self._at or distances[aim] < nearest - 0.05:
                self._at, nearest, stuck = goal + aim, distances[aim], 0
            wanted = gaps[aim] / max(distances[aim], LOOK_AHEAD_STRIDES)
            change = wanted - push
            push = push + change / max(float(np.linalg.norm(change)) * RAMP_STEPS, 1.0)
            yield self._action(push)
            if (stuck := stuck + 1) > STUCK_STEPS or (aim == 0 and distances[0] <= within):
                return

    def resting(self, steps: int) -> Iterator[Action]:
        return (self._action(0.0) for _ in range(steps))

    def _action(self, push: Action | float) -> Action:
        low, high = self._space.low, self._space.high
        action = np.clip(-self._actions[self._at :].sum(axis=0) - self._undone, low, high)
        self._undone += action
        action[self._moves] = self._push * push
        return np.asarray(np.clip(action, low, high), self._space.dtype)
