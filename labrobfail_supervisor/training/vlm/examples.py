"""Turns windows into questions and answers. The questions are made by the client's code."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from labrobfail_supervisor.cameras.frames import FrameSet
from labrobfail_supervisor.core.correction_text import go_back_to
from labrobfail_supervisor.core.signals import Phase
from labrobfail_supervisor.core.taxonomy import FailureType, Severity
from labrobfail_supervisor.core.verdict import Action
from labrobfail_supervisor.datagen.questions import QUESTIONS
from labrobfail_supervisor.detectors.interface import Observation
from labrobfail_supervisor.detectors.vlm import action_question
from labrobfail_supervisor.detectors.vlm.close_ups import find_close_ups
from labrobfail_supervisor.detectors.vlm.correction_parser import parse_correction
from labrobfail_supervisor.detectors.vlm.prompt import describe_task, verdict_question
from labrobfail_supervisor.detectors.vlm.prompt_format import PromptFormat
from labrobfail_supervisor.detectors.vlm.prompt_images import Part, PromptImage, PromptImages
from labrobfail_supervisor.detectors.vlm.reply import as_served
from labrobfail_supervisor.detectors.vlm.tiling import alarm_jpeg
from labrobfail_supervisor.recordings.labels import Failure
from labrobfail_supervisor.training.vlm.windows import Window

EVENTS_SHARE = 0.2
ALARM_SHARES = {True: 0.2, False: 0.05}
"""How often a live question about a failure, and about none, comes with a detector's alarm."""
ALARMS = (
    "reflex: failure the hand is off its mark",
    "reflex: failure the hand stands still",
    "rules: failure the gripper holds nothing",
    "taught: failure the picture is unlike the good ones",
)
"""One is drawn whatever the type, which the model must tell from the pictures."""
PLACED_SHARE = 0.7
"""So many alarms say where they are, as those of `rules` do not."""
LAST_WEIGHT = 2.0
CALM_WEIGHT = 3.0
"""Of a live `false`. A run is asked about many times, and one false alarm spoils it."""
WORDS_WEIGHT = 0.3
"""A sentence has many tokens, whose loss would drown that of the one that decides."""


@dataclass(frozen=True)
class Moment:
    """What is true of a question's last picture: its time index, its step's, and the failure."""

    number: int
    step: int | None
    failure_type: FailureType | None
    is_onset: bool


@dataclass(frozen=True)
class Example:
    """A question and its answer, which unless `finished` ends at the word that decides."""

    question: Sequence[Part]
    answer: str
    weight: float
    finished: bool = True
    moment: Moment | None = None


def examples_of(
    windows: Sequence[Window],
    prompt_format: PromptFormat,
    question_share: float,
    random: np.random.Generator,
) -> list[Example]:
    """Ask for the verdict after each keyframe, so most examples are of unfinished runs."""
    with_events, examples = random.random() < EVENTS_SHARE, []
    for window in windows:
        protocol = window.run.protocol
        steps = {step.id: n for n, step in enumerate(protocol.steps if protocol else ())}
        events = [clip.event if window.live or with_events else None for clip in window.clips]
        shots = tuple(
            PromptImage(number, 0, event.step_id if event else "", clip.draw())
            for number, (clip, event) in enumerate(zip(window.clips, events, strict=True))
        )
        images, last = PromptImages(window.clips[0].views, shots), len(shots) - 1
        in_full = last if window.onset is None else random.choice([window.onset, last])
        for number, event in list(enumerate(events))[window.asked_from :]:
            inspecting = window.live and event and event.phase is Phase.INSPECT
            seen = Observation(
                FrameSet(-1),
                protocol=protocol,
                events=(event,) if event else (),
                inspection_id="look" if inspecting else "",
            )
            so_far = replace(images, keyframes=shots[: number + 1])
            failure = _failure_by(window, number)
            decision = as_served({"failure": failure is not None}).removesuffix("}")
            question = verdict_question(so_far, seen, prompt_format)
            weight = LAST_WEIGHT if number == last else 1.0
            weight = CALM_WEIGHT if window.live and failure is None else weight
            truly = window.clips[number].event
            step = steps.get(truly.step_id if truly else "")
            moment = Moment(number, step, failure.type if failure else None, number == window.onset)
            examples.append(Example(question, decision, weight, finished=False, moment=moment))
            if number == in_full:
                if window.live and random.random() < ALARM_SHARES[failure is not None]:
                    alarm = ALARMS[random.integers(len(ALARMS))]
                    if prompt_format.shows_alarms and random.random() < PLACED_SHARE:
                        picture = _alarm_picture(window, windows, number, prompt_format, random)
                        so_far = replace(so_far, alarm=picture)
                    question = verdict_question(so_far, replace(seen, alarm=alarm), prompt_format)
                examples.append(Example(question, _reply(failure, window.onset), WORDS_WEIGHT))
        if random.random() < question_share:
            others = list(_q1_to_q6(window, images, prompt_format))
            examples.append(others[random.integers(len(others))])
    return examples


def _alarm_picture(
    window: Window,
    twins: Sequence[Window],
    number: int,
    prompt_format: PromptFormat,
    random: np.random.Generator,
) -> bytes:
    """The alarm is put at the gripper in any view. The good run is the twin, if there is one."""
    if not (pictures := window.clips[number].pictures()):
        return b""
    view = str(random.choice(list(pictures)))
    sound = (twin for twin in twins if twin is not window and twin.failure_at(number) is None)
    good = next((twin.clips[: number + 1][-1].pictures().get(view) for twin in sound), None)
    [close_up] = find_close_ups([view], [pictures[view]])
    return alarm_jpeg(pictures[view], good, close_up, prompt_format.tile_px)


def _failure_by(window: Window, number: int) -> Failure | None:
    """Before the end, a severity says what can still be done, and a correction what to do now."""
    failure, clip = window.failure_at(number), window.clips[number]
    if failure is None:
        return None
    if window.whole and not window.live and number == len(window.clips) - 1:
        return failure
    moved_on = clip.event and window.onset_step_id not in ("", clip.event.step_id)
    if window.live and moved_on and failure.severity is Severity.MINOR:
        # It did no harm, and nothing is left to put right.
        return None
    remedy = parse_correction(failure.correction, window.run.protocol, window.onset_step_id)
    in_time = failure.harm_s is None or clip.time_s < failure.harm_s
    # At its onset, nobody can know that a miss will do no harm.
    if remedy and in_time and (failure.severity is not Severity.MINOR or number == window.onset):
        failure = failure.model_copy(update={"severity": Severity.RECOVERABLE})
    if window.live and moved_on and remedy and remedy.action is not Action.GO_TO_STEP:
        return failure.model_copy(update={"correction": go_back_to(window.onset_step_id).text})
    return failure


def _reply(failure: Failure | None, onset: int | None) -> str:
    if failure is None:
        return as_served({"failure": False})
    named = {"severity": failure.severity, "type": failure.type, "onset_frame": onset}
    return as_served({"failure": True, **named, "correction": failure.correction})


def _q1_to_q6(
    window: Window, images: PromptImages, prompt_format: PromptFormat
) -> Iterator[Example]:
    run, failure = window.run, _failure_by(window, len(window.clips) - 1)
    if window.whole and run.protocol and run.actions:
        question = action_question.question(images, run.protocol, tuned=True)
        yield Example(question, action_question.answer(run.actions), WORDS_WEIGHT)
    answers = {"Q2": "yes" if failure else "no"}
    if failure:
        answers |= {
            "Q3": str(window.onset),
            "Q4": failure.severity,
            "Q5": f"{failure.type.category}: {failure.type}",
            "Q6": failure.correction,
        }
    task = describe_task(images, run.protocol, prompt_format)
    for name, answer in answers.items():
        yield Example(images.between(task, QUESTIONS[name]), answer, WORDS_WEIGHT)
