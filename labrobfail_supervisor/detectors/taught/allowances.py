"""Higher limits for the moments that look like a false alarm that a person has labelled."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from labrobfail_supervisor.detectors.taught.pixels.pictures import Map, Mask
from labrobfail_supervisor.detectors.taught.task import Task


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
