"""Windows that end at an inspection, with the hand put elsewhere than it was."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from labrobfail_supervisor.core.correction_text import move_by
from labrobfail_supervisor.core.taxonomy import FailureType, Severity
from labrobfail_supervisor.protocol import tolerances
from labrobfail_supervisor.recordings.labels import Failure
from labrobfail_supervisor.sim.aim_check import HIGH_M
from labrobfail_supervisor.training.small_vlm.episodes import FilmedEpisode, Shot
from labrobfail_supervisor.training.small_vlm.facts import CHOICES
from labrobfail_supervisor.training.small_vlm.wording import in_steps
from labrobfail_supervisor.training.vlm.windows import Window

SHOWN = 5
AFRESH_SHARE = 0.35
"""So many have nothing before them, as an inspection after a correction has not."""


class Trials:
    """Knows the trials of each inspection in the episodes, by its picture."""

    def __init__(self, episodes: Iterable[FilmedEpisode]) -> None:
        self._trials = {shot.jpeg: shot.trials for e in episodes for shot in e.shots if shot.trials}

    def windows(self, shown: Sequence[Window], random: np.random.Generator) -> list[Window]:
        """Branch off from some inspections of these windows."""
        places = [
            (window, number)
            for window in shown
            for number, clip in enumerate(window.clips)
            if clip.draw() in self._trials and (window.onset is None or number <= window.onset)
            if number >= window.asked_from
        ]
        made = []
        for place in random.integers(len(places), size=SHOWN) if places else ():
            window, number = places[place]
            options = self._trials[window.clips[number].draw()]
            trial = options[int(random.integers(len(options)))]
            afresh = random.random() < AFRESH_SHARE
            staged = replace(window.clips[number], draw=partial(bytes, trial.jpeg))
            clips = [*window.clips[number if afresh else 0 : number], staged]
            run, last = replace(window.run, failure=_miss(trial)), len(clips) - 1
            onset, live = last if run.failure else None, window.live or afresh
            made.append(Window(run, clips, onset, "", live, whole=False, asked_from=last))
        return made


def _miss(trial: Shot) -> Failure | None:
    """The failure of a trial, as the simulator would label it at that moment."""
    known = trial.facts
    aim, skill = (CHOICES[name][int(known[name])] for name in ("aim", "skill"))
    shift_m, turn_rad = ([known.get(f"{n}_{a}", 0.0) for a in "xyz"] for n in ("shift", "turn"))
    if aim == "right":
        return None
    if aim == "twisted":
        kind, remedy = FailureType.POSE_CONTROL_ERROR, move_by(shift_m, turn_rad)
    elif -shift_m[2] > HIGH_M:
        kind, remedy = FailureType.PROTOCOL_VIOLATION, move_by(shift_m)
    else:
        kind, remedy = tolerances.MISS_OF_SKILL[str(skill)], move_by([*shift_m[:2], 0.0])
    return Failure(type=kind, severity=Severity.RECOVERABLE, correction=in_steps(remedy))
