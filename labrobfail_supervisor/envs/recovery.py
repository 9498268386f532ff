"""Takes an arm back the way it came, by the environment's own actions."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from gymnasium.spaces import Box
from numpy.typing import ArrayLike, NDArray

from labrobfail_supervisor.core.errors import InputError

Action = NDArray[Any]
LOOK_AHEAD_STEPS, STUCK_STEPS = 4.0, 20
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
        span = (space.high - space.low)[self.gripper]
        gripping = np.abs(commands - commands[0]) > GRIPPING_SHARE * span
        changes = [0, *np.flatnonzero(np.diff(gripping)).tolist()]
        # Each grasp is an odd change. One that follows a release at once is only a flutter.
        approaches = [*zip(changes[::2], changes[1::2], strict=False)]
        long = [each for each in approaches if each[1] - each[0] >= GRIPPER_STEPS]
        return int(sum((long or approaches or [(0, onset)])[-1])) // 2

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
        path, actions = (np.array(column) for column in zip(*trail, strict=True))
        moves, most = slice(path.shape[1]), np.minimum(-space.low, space.high)
        full_step = _full_step(np.diff(path, axis=0), actions[:-1, moves] / most[moves])
        at, nearest, stuck, steady = len(path) - 1, np.inf, 0, 0
        undone, grip = np.zeros(space.shape), np.nan
        while steady < GRIPPER_STEPS or not (stuck > STUCK_STEPS or (at == goal and nearest <= 1)):
            gaps = (path[goal : at + 1] - self.locate(observe())) / full_step
            distances = np.linalg.norm(gaps, axis=1)
            # The earliest place in reach, which leaves out wherever the hand dithered.
            in_reach = np.flatnonzero(distances <= LOOK_AHEAD_STEPS)
            aim = int(in_reach[0]) if in_reach.size else at - goal
            closer = goal + aim < at or distances[aim] < nearest - 0.1
            at, nearest, stuck = goal + aim, distances[aim], 0 if closer else stuck + 1
            action = np.clip(-actions[at:].sum(axis=0) - undone, space.low, space.high)
            undone += action
            push = gaps[aim] / (LOOK_AHEAD_STEPS / 1.5)
            action[moves] = most[moves] * push / max(np.abs(push).max(), 1.0)
            steady += 1
            if (entry := self.gripper) is not None:
                low, high = space.low[entry], space.high[entry]
                before, grip = grip, np.clip(_undoing(actions[at:, entry]), low, high)
                steady *= not abs(grip - before) > GRIPPING_SHARE * (high - low)
                action[entry] = grip
            yield action.astype(space.dtype)


def _undoing(commands: NDArray[Any]) -> float:
    """Return the first command, pushed against the furthest that they later went.

    A gripper that takes a force or a speed does not open again just because that has ceased.
    """
    changes = commands - commands[0]
    return float(commands[0] - changes[np.abs(changes).argmax()])


def _full_step(steps: NDArray[np.float64], pushes: NDArray[np.float64]) -> float:
    """Return how far the largest action moves the hand when nothing is in its way."""
    sizes = np.abs(pushes).max(axis=1, initial=0.0)
    if not (firm := sizes > 0.5 * sizes.max(initial=0.0)).any():
        return np.inf
    return float(np.quantile(np.abs(steps[firm]).max(axis=1) / sizes[firm], 0.9)) or np.inf
