"""What the cameras and the joints of a latency trial show, as the arm is permitted and stopped."""

import typing
from collections.abc import Mapping
from dataclasses import dataclass

from labrobfail_supervisor.cameras.frames import Pixels
from labrobfail_supervisor.core.signals import StepEvent


@dataclass(frozen=True)
class PreparedFrame:
    """One moment. It is made beforehand, so that rendering or decoding takes no time of a trial."""

    joints: Mapping[str, float]
    views: list[Pixels]
    shows_failure: bool = False


class Footage(typing.Protocol):
    @property
    def frame(self) -> PreparedFrame: ...

    def advance(self, now_s: float, allowed: bool) -> list[StepEvent]:
        """Go on while the arm is allowed to, and return the step events on the way."""
