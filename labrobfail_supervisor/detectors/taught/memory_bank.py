"""Patches from the good runs, and how unlike all of them a new patch is (as in PatchCore)."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from labrobfail_supervisor.detectors.taught.pixels.pictures import Map, Mask

MOST_PATCHES, MOST_ADDED = 5000, 1000
NEW_FROM = 0.15
SPACING_SHARE = 0.5
"""How much of a remembered patch's distance to the other runs is forgiven near it."""
_CANDIDATES, _SKETCH = 4000, 48


@dataclass(frozen=True, eq=False)
class MemoryBank:
    """A coreset of the good runs' patch features.

    Attributes:
        patches: A row of features for each.
        groups: The run that each is from.
        spacing: The distance from each to the nearest patch of another run.
    """

    patches: Map
    groups: NDArray[np.intp]
    spacing: Map

    @classmethod
    def of(cls, runs: Sequence[NDArray[np.floating]]) -> "MemoryBank":
        """Keep the most varied patches of each run."""
        kept = [_coreset(run, max(MOST_PATCHES // len(runs), 1)) for run in runs]
        groups = np.repeat(np.arange(len(runs)), [len(each) for each in kept])
        patches = np.concatenate(kept)
        likeness = np.where(groups[:, None] == groups, -1, patches @ patches.T)
        spacing = 1 - likeness.max(axis=1) if len(runs) > 1 else np.zeros(len(patches))
        return cls(patches, groups, spacing.astype(np.float32))

    def with_new(self, clips: Sequence[NDArray[np.floating]]) -> "MemoryBank":
        """Add what is new in the clips, under the group -1. What the runs gave stays as it is."""
        rows = [each.reshape(-1, each.shape[-1]).astype(np.float32) for each in clips]
        new = [each[self.novelty(each[None])[0] > NEW_FROM] for each in rows]
        added = [_coreset(each, MOST_ADDED // len(new) + 1) for each in new if len(each)]
        count, spacing = sum(map(len, added)), np.median(self.spacing)
        return MemoryBank(
            np.concatenate([self.patches, *added]),
            np.concatenate([self.groups, np.full(count, -1)]),
            np.concatenate([self.spacing, np.full(count, spacing, np.float32)]),
        )

    def only(self, kept: Mask) -> "MemoryBank":
        """Return a bank of just those patches."""
        return MemoryBank(self.patches[kept], self.groups[kept], self.spacing[kept])

    def novelty(self, features: Map) -> Map:
        """Return, for each patch of a picture, how far it is from the nearest one remembered."""
        likeness = features.reshape(-1, features.shape[-1]) @ self.patches.T
        nearest = likeness.argmax(axis=1)
        distances = 1 - likeness[np.arange(len(nearest)), nearest]
        excess = (distances - SPACING_SHARE * self.spacing[nearest]).clip(0)
        return np.asarray(excess.reshape(features.shape[:2]), np.float32)


def _coreset(features: NDArray[np.floating], count: int) -> Map:
    """Choose patches one by one, each the furthest from those already chosen."""
    rng, rows = np.random.default_rng(0), features.reshape(-1, features.shape[-1])
    rows = rows[rng.permutation(len(rows))[:_CANDIDATES]].astype(np.float32)
    if len(rows) <= count:
        return rows
    sketch = rows @ rng.standard_normal((rows.shape[1], _SKETCH), np.float32)
    squares, distances, chosen = (sketch**2).sum(axis=1), np.full(len(rows), np.inf), [0]
    while len(chosen) < count:
        last = chosen[-1]
        distances = np.minimum(distances, squares + squares[last] - 2 * sketch @ sketch[last])
        chosen.append(int(distances.argmax()))
    return rows[chosen]
