"""A detector for a cell whose cameras show no bench: a coloured mark stands for each failure."""

from labrobfail_supervisor.core.taxonomy import FailureType, Severity
from labrobfail_supervisor.core.verdict import Action, Remedy, State, Verdict

CHANNELS = {"wet_wall": 0, "misplaced_object": 2}
_SHIFT = Remedy(Action.SHIFT, (0.005, 0.0, 0.0), text="Move 5 mm forward.")
_VERDICTS = {
    "wet_wall": Verdict(State.FAILURE, 1.0, FailureType.OBJECT_SLIPPAGE, Severity.CRITICAL),
    "misplaced_object": Verdict(
        State.FAILURE,
        1.0,
        FailureType.TARGET_POSITIONING_DEVIATION,
        Severity.RECOVERABLE,
        remedy=_SHIFT,
    ),
}


def mark(pixels, fault):
    """On a grey picture."""
    if fault in CHANNELS:
        pixels[:16, :16] = 0
        pixels[:16, :16, CHANNELS[fault]] = 255


class Marker:
    def judge(self, observation):
        for frame in observation.frames.frames.values():
            colour = frame.pixels[8, 8].astype(int)
            for fault, channel in CHANNELS.items():
                if colour[channel] - colour[1] > 150:
                    return _VERDICTS[fault]
        return Verdict(State.OK)
