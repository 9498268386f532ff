"""Orders the groups for training, and holds some out."""

import math
from dataclasses import replace

import numpy as np
from torch.utils.data import Dataset

from labrobfail_supervisor.training.vlm.examples import Example, examples_of
from labrobfail_supervisor.training.vlm.families import Family
from labrobfail_supervisor.training.vlm.packing import Pack, pack
from labrobfail_supervisor.training.vlm.runs import Group
from labrobfail_supervisor.training.vlm.settings import TuningSettings
from labrobfail_supervisor.training.vlm.windows import Window, choose_windows

HELD_OUT_ONE_IN = 4, 20
ENOUGH_HELD_OUT, MOST_HELD_OUT = 40, 200
"""A small set gives up a larger share, as calibration needs a fixed number of good runs."""


class GroupSampler(Dataset[Pack]):
    """Gives packs that follow from the seed and their place alone, so a run resumes exactly."""

    def __init__(
        self,
        groups: list[Group],
        family: Family,
        settings: TuningSettings,
        held_out: range | None = None,
    ) -> None:
        self.groups, self._family, self._settings = groups, family, settings
        one_in = min(max(len(groups) // ENOUGH_HELD_OUT, HELD_OUT_ONE_IN[0]), HELD_OUT_ONE_IN[1])
        usual = range(one_in - 1, len(groups), one_in)[:MOST_HELD_OUT]
        self.held_out = usual if held_out is None else held_out
        self.validated = self.held_out
        """Those of them on which the curves are measured."""
        self.training_groups = [
            number for number in range(len(groups)) if number not in self.held_out
        ]

    def steps(self) -> int:
        settings = self._settings
        return settings.steps or math.ceil(
            settings.epochs * len(self.training_groups) / settings.batch
        )

    def __getitem__(self, place: int) -> Pack:
        epoch, within = divmod(place, len(self.training_groups))
        order = np.random.default_rng([self._settings.seed, epoch]).permutation(
            self.training_groups
        )
        progress = place / (self.steps() * self._settings.batch)
        return replace(self.pack(int(order[within]), epoch), progress=progress)

    def pack(self, number: int, epoch: int = 0) -> Pack:
        random = np.random.default_rng([self._settings.seed, number, epoch, 1])
        return pack(self.examples(number, epoch, random), self._family, number)

    def examples(self, number: int, epoch: int, random: np.random.Generator) -> list[Example]:
        settings, windows = self._settings, self.windows(number, epoch)
        return examples_of(windows, settings.dialect, settings.question_share, random)

    def windows(self, number: int, epoch: int = 0) -> list[Window]:
        settings = self._settings
        # Stored features are of use only if each epoch shows the same pictures.
        draw = [] if settings.freeze_tower else [epoch]
        random = np.random.default_rng([settings.seed, number, *draw])
        return choose_windows(self.groups[number], settings.dialect, settings.whole_share, random)
