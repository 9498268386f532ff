"""A detector of your own: labrobfail review RUN --detector own_detector:Spill"""

import numpy as np

from labrobfail_supervisor.api import Observation, Severity, State, Verdict


class Spill:
    """Fails a run once more than `limit` of a picture has the colour of a dyed reagent."""

    def __init__(self, colour: tuple[int, int, int] = (255, 0, 255), limit: float = 0.02) -> None:
        self._colour, self._limit = np.array(colour), limit

    def judge(self, observation: Observation) -> Verdict:
        for view, frame in observation.frames.frames.items():
            share = (np.abs(frame.pixels[::4, ::4] - self._colour).max(axis=2) < 40).mean()
            if share > self._limit:
                reason = f"{share:.0%} of the picture is wet with reagent"
                return Verdict(
                    State.FAILURE, 1.0, None, Severity.CRITICAL, reason=reason, view=view
                )
        return Verdict(State.OK)
