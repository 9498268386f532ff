"""Higher limits for the moments that look like a false alarm that a person has labelled."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from labrobfail_supervisor.detectors.taught.pixels.pictures import Map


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

    def at(self, embedding: Map) -> dict[str, float]:
        """Return, by channel, the limit that applies to a sample unless the usual one is higher."""
        near = np.linalg.norm(self.embeddings - embedding, axis=1) <= self.radius
        limits = self.limits[near].max(axis=0, initial=0.0)
        return dict(zip(self.channels.tolist(), limits.tolist(), strict=True))
