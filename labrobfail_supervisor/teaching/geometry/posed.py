"""A good run with the arm's pose at each of its samples."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from labrobfail_supervisor.cameras.decoding import Decoder
from labrobfail_supervisor.cameras.frames import Pixels
from labrobfail_supervisor.detectors.taught.sample import Signals
from labrobfail_supervisor.execution.chain import ArmPose, Chain
from labrobfail_supervisor.execution.pose import Array
from labrobfail_supervisor.teaching.encoding import EncodedRun


@dataclass(frozen=True, eq=False)
class PosedRun:
    signals: list[Signals]
    poses: list[ArmPose]
    jpegs: Mapping[str, list[bytes]]

    @cached_property
    def tips_m(self) -> Array:
        return np.array([pose.tip_m for pose in self.poses])

    @cached_property
    def times_s(self) -> Array:
        return np.array([each.time_s for each in self.signals])

    def picture(self, view: str, sample: int) -> Pixels:
        return Decoder().compressed(self.jpegs[view][sample])


def posed(run: EncodedRun, chain: Chain) -> PosedRun:
    """Return those of the run's samples that have all of the chain's joints."""
    positions = [chain.positions(each.joints) for each in run.signals]
    kept = [number for number, each in enumerate(positions) if each is not None]
    return PosedRun(
        [run.signals[number] for number in kept],
        [chain.pose(each) for each in positions if each is not None],
        {view: [jpegs[number] for number in kept] for view, jpegs in run.jpegs.items()},
    )
