"""Turns filmed episodes into what the small VLM's language model is taught."""

import re
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from string import ascii_lowercase

import numpy as np

from labrobfail_supervisor.cameras.decoding import encode_jpeg
from labrobfail_supervisor.cameras.frames import FrameSet
from labrobfail_supervisor.cameras.sim_mounts import CAMERAS
from labrobfail_supervisor.core.correction_text import LONGEST_SENTENCE
from labrobfail_supervisor.detectors.interface import Observation
from labrobfail_supervisor.detectors.vlm.prompt import verdict_question
from labrobfail_supervisor.detectors.vlm.prompt_images import PromptImage, PromptImages
from labrobfail_supervisor.detectors.vlm.reply import as_served
from labrobfail_supervisor.protocol.steps import Protocol
from labrobfail_supervisor.recordings.labels import Failure
from labrobfail_supervisor.sim.faults.semantic import wrong_orders
from labrobfail_supervisor.training.batches import Recolouring
from labrobfail_supervisor.training.small_vlm import splicing
from labrobfail_supervisor.training.small_vlm.episodes import FilmedEpisode
from labrobfail_supervisor.training.small_vlm.tower_batches import draw_foreign
from labrobfail_supervisor.training.small_vlm.trials import Trials
from labrobfail_supervisor.training.small_vlm.wording import reworded
from labrobfail_supervisor.training.vlm import windows
from labrobfail_supervisor.training.vlm.examples import Example, examples_of
from labrobfail_supervisor.training.vlm.families import Family
from labrobfail_supervisor.training.vlm.runs import Clip, LabelledRun, read_clips
from labrobfail_supervisor.training.vlm.sampler import GroupSampler
from labrobfail_supervisor.training.vlm.settings import TuningSettings
from labrobfail_supervisor.training.vlm.windows import Window

VALIDATED = 50
OWN_TAKES_SHARE, WRONG_ORDER_SHARE = 0.4, 0.6
PERIODIC_SHARE = 0.15
"""So many runs have steady keyframes and no step events, so that counting pictures is no use."""
REORDERED_SHARE, RENAMED_SHARE = 0.08, 0.12
"""So many protocols are not the scenario's own, or the model would raise alarms at a new one."""
FOREIGN_SHARE = 0.06
LONG_LIVE_SHARE, BACK, AHEAD = 0.15, 5, 4


class Lessons(GroupSampler):
    """Shows an episode beside spliced twins, as the benchmark would and as a supervisor would."""

    def __init__(
        self,
        training: Sequence[FilmedEpisode],
        validation: Sequence[FilmedEpisode],
        family: Family,
        settings: TuningSettings,
    ) -> None:
        runs = [_run(episode) for episode in (*training, *validation) if episode.label]
        held_out = range(sum(bool(episode.label) for episode in training), len(runs))
        super().__init__([(run,) for run in runs], family, settings, held_out)
        self.validated = held_out[:VALIDATED]
        self._splicer = splicing.Splicer(runs[: held_out.start])
        self._trials, self._recolouring = Trials([*training, *validation]), Recolouring(len(runs))

    def examples(self, number: int, epoch: int, random: np.random.Generator) -> list[Example]:
        [run], shown = self.groups[number], self._settings.dialect
        twins = [run] if number in self.held_out else self._twins(run, random)
        seen = [*self._whole(twins, random), self._live(twins[0], random)]
        examples = examples_of([*seen, *self._trials.windows(seen, random)], shown, 0.0, random)
        if random.random() < FOREIGN_SHARE:
            examples.append(self._foreign(twins[0], random))
        if run.protocol and random.random() < RENAMED_SHARE:
            return _renamed(examples, run.protocol, random)
        return examples

    def _twins(self, run: LabelledRun, random: np.random.Generator) -> list[LabelledRun]:
        """The episode, a good run that begins as it does, and one in a wrong order."""
        protocol = run.protocol
        if not (protocol and (takes := self._splicer.draw(protocol, random))):
            return [run]
        if random.random() < OWN_TAKES_SHARE:
            own = splicing.sound_takes(run)
            takes[: len(own)] = own
        twins = [splicing.after_takes(run, takes)] if run.failure else []
        if random.random() < REORDERED_SHARE and (orders := wrong_orders(protocol)):
            order = orders[random.integers(len(orders))]
            steps = tuple(protocol.steps[index] for index in order)
            protocol = protocol.model_copy(update={"steps": steps})
            takes, twins = [takes[index] for index in order], []
        twins.append(splicing.in_order(protocol, takes, range(len(takes))))
        if random.random() < WRONG_ORDER_SHARE and (orders := wrong_orders(protocol)):
            twins.append(splicing.in_order(protocol, takes, orders[random.integers(len(orders))]))
        return twins

    def _whole(self, twins: Sequence[LabelledRun], random: np.random.Generator) -> list[Window]:
        """From the start. What twins have in common is asked about once."""
        period_s = random.uniform(*windows.PERIODS_S) if random.random() < PERIODIC_SHARE else None
        made, most = list[Window](), self._settings.dialect.keyframes
        for run in twins:
            every = read_clips(run, self._settings.dialect)
            clips = windows.keyframes_of(run, every, period_s)
            first = max(min(len(clips) - most, windows.onset_among(run, clips) or len(clips)), 0)
            first = 0 if period_s else first
            window = windows.window_of(run, every, clips, slice(first, first + most), live=False)
            shared = max((_in_common(window, other) for other in made), default=0)
            made.append(replace(window, asked_from=min(shared, len(window.clips) - 1)))
        return made

    def _live(self, run: LabelledRun, random: np.random.Generator) -> Window:
        """An excerpt, as the client begins afresh after each correction."""
        every = read_clips(run, self._settings.dialect)
        clips = windows.keyframes_of(run, every, random.uniform(*windows.PERIODS_S))
        centre = windows.onset_among(run, clips)
        centre = int(random.integers(len(clips))) if centre is None else centre
        most = self._settings.dialect.keyframes
        back = most - AHEAD if random.random() < LONG_LIVE_SHARE else int(random.integers(BACK))
        first = max(centre - back, 1)
        first = max(min(first, centre - windows.is_of_order(run)), 0)
        span = slice(first, centre + int(random.integers(1, AHEAD + 1)))
        return windows.window_of(run, every, clips, span, live=True)

    def _foreign(self, run: LabelledRun, random: np.random.Generator) -> Example:
        """It is to say that it cannot tell."""
        pictures = [draw_foreign(self._recolouring, random) for _ in range(random.integers(1, 6))]
        keyframes = tuple(PromptImage(n, 0, "", encode_jpeg(p)) for n, p in enumerate(pictures))
        seen = Observation(FrameSet(-1), protocol=run.protocol if random.random() < 0.5 else None)
        question = verdict_question(PromptImages(CAMERAS, keyframes), seen, self._settings.dialect)
        return Example(question, as_served({"failure": None}), 1.0)


def _run(episode: FilmedEpisode) -> LabelledRun:
    label, clips, failure = episode.label, list[Clip](), None
    for shot in episode.shots:
        clip = Clip(shot.time_s, shot.event, CAMERAS, partial(bytes, shot.jpeg))
        before = clips[-1].event if clips else None
        # One shot serves as the end of a step, or as the idle start, and as the next step's start.
        if not clips or (before and before.step_id != (shot.event and shot.event.step_id)):
            clips.append(replace(clip, time_s=shot.time_s - splicing.APART_S, event=before))
        clips.append(clip)
    if label and label.failure_type and label.severity:
        failure = Failure(
            type=label.failure_type,
            severity=label.severity,
            onset_s=label.onset_s or 0.0,
            harm_s=label.harm_s,
            correction=label.advice[:LONGEST_SENTENCE],
        )
    return reworded(splicing.as_run(episode.protocol, clips, failure))


def _in_common(window: Window, other: Window) -> int:
    """How many of their first clips are the same, and have the same verdict."""
    pairs = enumerate(zip(window.clips, other.clips, strict=False))
    differing = (
        number
        for number, (clip, twin) in pairs
        if clip.draw() != twin.draw() or window.failure_at(number) or other.failure_at(number)
    )
    return next(differing, min(len(window.clips), len(other.clips)))


def _renamed(
    examples: Sequence[Example], protocol: Protocol, random: np.random.Generator
) -> list[Example]:
    """With other names for the steps and the labware. It cannot say those, so is not asked to."""
    names = {step.id for step in protocol.steps} | set(protocol.labware)
    names -= {step.skill for step in protocol.steps}
    new = {
        name: "".join(random.choice(list(ascii_lowercase + "_12"), random.integers(2, 7)))
        for name in sorted(names)
    }
    found = re.compile(rf"\b({'|'.join(map(re.escape, new))})\b")
    rename = partial(found.sub, lambda name: new[name[0]])
    return [
        replace(
            example, question=[rename(p) if isinstance(p, str) else p for p in example.question]
        )
        for example in examples
        if not found.search(example.answer)
    ]
