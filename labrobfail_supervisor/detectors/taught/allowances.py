"""Higher limits for the moments that look like a false alarm that a person has labelled."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from labrobfail_supervisor.detectors.taught.pixels.pictures import Map, Mask
from labrobfail_supervisor.detectors.taught.task import Task

ALLOWED_SHARE = 0.1
"""A labelled false alarm is let pass within this much of the task from where it was."""


@dataclass(frozen=True, eq=False)
class Allowances:
    """The moments of labelled false alarms, and what each allows.

    Attributes:
        embeddings: A row for each moment.
        limits: Moments x channels: the limit near that moment.
        radius: A sample is like a moment if its embedding is this near.
    """

    embeddings: Map
    channels: NDArray[np.str_]
    limits: Map
    radius: float

    def states_in(self, task: Task) -> NDArray[np.intp]:
        return np.asarray(task.picture_costs(self.embeddings).argmin(axis=1))

    def at(self, embedding: Map, here: Mask) -> dict[str, float]:
        """Return, by channel, the limit that applies to a sample unless the usual one is higher.

        Only the moments that are `here` in the task count, as a whole task may look much alike.
        """
        near = here & (np.linalg.norm(self.embeddings - embedding, axis=1) <= self.radius)
        limits = self.limits[near].max(axis=0, initial=0.0)
        return dict(zip(self.channels.tolist(), limits.tolist(), strict=True))


class RaisedLimits:
    """The `limits` that allowances give now. One stays raised while its channel is `in_need`."""

    def __init__(self, allowances: Allowances | None, task: Task) -> None:
        self.limits, self.in_need = dict[str, float](), set[str]()
        self._allowances, self._task = allowances, task
        self._states = allowances.states_in(task) if allowances else np.zeros(0, int)

    def update(self, embedding: Map, state: int) -> None:
        if not self._allowances:
            return
        # What hides the arm misleads the pictures alike each time, but not the alignment.
        states = np.array([[state], [self._task.picture_costs(embedding).argmin()]])
        apart = np.abs(self._states - states).min(axis=0)
        allowed = self._allowances.at(embedding, apart <= ALLOWED_SHARE * self._task.states)
        self.limits = {
            channel: max(limit, self.limits.get(channel, 0.0) * (channel in self.in_need))
            for channel, limit in allowed.items()
        }
        self.in_need = set()
