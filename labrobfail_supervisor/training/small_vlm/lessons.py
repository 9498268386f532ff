"""Turns filmed episodes into what the small VLM's language model is taught."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from labrobfail_supervisor.cameras.decoding import encode_jpeg
from labrobfail_supervisor.cameras.frames import FrameSet
from labrobfail_supervisor.cameras.sim_mounts import CAMERAS
from labrobfail_supervisor.core.correction_text import LONGEST_SENTENCE, move_by
from labrobfail_supervisor.core.taxonomy import FailureType, Severity
from labrobfail_supervisor.datagen.recording import choose_keyframes
from labrobfail_supervisor.detectors.interface import Observation
from labrobfail_supervisor.detectors.vlm.prompt import verdict_question
from labrobfail_supervisor.detectors.vlm.prompt_images import PromptImage, PromptImages
from labrobfail_supervisor.detectors.vlm.reply import as_served
from labrobfail_supervisor.protocol import tolerances
from labrobfail_supervisor.recordings.labels import Failure
from labrobfail_supervisor.sim.aim_check import HIGH_M
from labrobfail_supervisor.training.batches import Recolouring
from labrobfail_supervisor.training.small_vlm.episodes import FilmedEpisode, Shot
from labrobfail_supervisor.training.small_vlm.facts import CHOICES
from labrobfail_supervisor.training.small_vlm.tower_batches import draw_foreign
from labrobfail_supervisor.training.small_vlm.wording import in_steps, reworded
from labrobfail_supervisor.training.vlm.examples import Example, examples_of
from labrobfail_supervisor.training.vlm.families import Family
from labrobfail_supervisor.training.vlm.runs import Clip, LabelledRun
from labrobfail_supervisor.training.vlm.sampler import GroupSampler
from labrobfail_supervisor.training.vlm.settings import TuningSettings
from labrobfail_supervisor.training.vlm.windows import Window, choose_windows

GOOD_REPEATS = 3
"""Or the model would learn that a long run has probably failed, whatever it shows."""
TRIALS_SHOWN = 5
AFRESH_SHARE = 0.3
"""So many trials have nothing before them, as an inspection after a correction has not."""
FOREIGN_SHARE = 0.15
LIVE_WHOLE_SHARE = 0.35


class Lessons(GroupSampler):
    """Shows an episode as the benchmark would and as a supervisor would, and adds its trials."""

    def __init__(
        self,
        training: Sequence[FilmedEpisode],
        validation: Sequence[FilmedEpisode],
        family: Family,
        settings: TuningSettings,
    ) -> None:
        self._episodes = [episode for episode in (*training, *validation) if episode.label]
        held_out = range(sum(bool(episode.label) for episode in training), len(self._episodes))
        super().__init__([(_run(e),) for e in self._episodes], family, settings, held_out)
        good = [n for n in self.training_groups if self.groups[n][0].failure is None]
        self.training_groups += good * (GOOD_REPEATS - 1)
        self._recolouring = Recolouring(len(self._episodes))

    def examples(self, number: int, epoch: int, random: np.random.Generator) -> list[Example]:
        group, shown = self.groups[number], self._settings.dialect
        windows = [
            *choose_windows(group, shown, 1.0, random, live_share=0.0),
            *choose_windows(group, shown, LIVE_WHOLE_SHARE, random, live_share=1.0),
        ]
        windows += _trials(self._episodes[number], windows, random)
        examples = examples_of(windows, shown, 0.0, random)
        if random.random() < FOREIGN_SHARE:
            examples.append(self._foreign(group[0], random))
        return examples

    def _foreign(self, run: LabelledRun, random: np.random.Generator) -> Example:
        """It is to say that it cannot tell, whatever the cameras are called."""
        pictures = [draw_foreign(self._recolouring, random) for _ in range(random.integers(1, 6))]
        keyframes = tuple(PromptImage(n, 0, "", encode_jpeg(p)) for n, p in enumerate(pictures))
        views = (
            CAMERAS if random.random() < 0.5 else ("camera", "left", "top")[random.integers(3) :]
        )
        seen = Observation(FrameSet(-1), protocol=run.protocol if random.random() < 0.5 else None)
        question = verdict_question(PromptImages(views, keyframes), seen, self._settings.dialect)
        return Example(question, as_served({"failure": None}), 1.0)


def _clip(shot: Shot) -> Clip:
    return Clip(shot.time_s, shot.event, CAMERAS, partial(bytes, shot.jpeg))


def _run(episode: FilmedEpisode) -> LabelledRun:
    label, clips, failure = episode.label, list[Clip](), None
    for shot in episode.shots:
        before = clips[-1].event if clips else None
        if before and before.step_id != (shot.event and shot.event.step_id):
            # One shot serves as the end of a step and as the start of the next.
            clips.append(replace(_clip(shot), time_s=shot.time_s - 0.01, event=before))
        clips.append(_clip(shot))
    # The first shot is taken as the first step is announced, and the arm has not moved yet.
    clips.insert(0, replace(clips[0], time_s=clips[0].time_s - 0.01, event=None))
    stamps = range(len(clips))
    events = [replace(c.event, stamp_ns=n) for n, c in enumerate(clips) if c.event]
    last = events[-1].stamp_ns if events else 0
    chosen = choose_keyframes(episode.protocol, events, stamps[: last + 1])
    times_s = [clips[-1 if key.frame == last else key.frame].time_s for key in chosen]
    if label and label.failure_type and label.severity:
        failure = Failure(
            type=label.failure_type,
            severity=label.severity,
            onset_s=label.onset_s or 0.0,
            harm_s=label.harm_s,
            correction=label.advice[:LONGEST_SENTENCE],
        )
    return reworded(LabelledRun(clips, episode.protocol, failure, tuple(times_s)))


def _trials(
    episode: FilmedEpisode, windows: Sequence[Window], random: np.random.Generator
) -> list[Window]:
    """Windows that end at an inspection, with the hand put elsewhere than it was."""
    trials = {shot.time_s: shot.trials for shot in episode.shots if shot.trials}
    places = [
        (window, number)
        for window in windows
        for number, clip in enumerate(window.clips)
        if clip.time_s in trials and (window.onset is None or number <= window.onset)
    ]
    made = []
    for place in random.integers(len(places), size=TRIALS_SHOWN) if places else ():
        window, number = places[place]
        options = trials[window.clips[number].time_s]
        trial, afresh = options[int(random.integers(len(options)))], random.random() < AFRESH_SHARE
        clips = [*window.clips[number if afresh else 0 : number], _clip(trial)]
        run, last = replace(window.run, failure=_miss(trial)), len(clips) - 1
        onset = last if run.failure else None
        made.append(Window(run, clips, onset, "", window.live or afresh, False, asked_from=last))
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
