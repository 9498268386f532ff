"""Q1 to Q6, and what each type of failure comes to, from the answers and the index."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import sacrebleu
from scipy.spatial.transform import Rotation

from labrobfail_supervisor.core.clock import START_NS
from labrobfail_supervisor.core.taxonomy import Category, FailureType, Severity
from labrobfail_supervisor.core.verdict import ZERO, Action, State, Verdict
from labrobfail_supervisor.datagen.index import IndexEntry
from labrobfail_supervisor.evaluation.bench.answering import OK, Answer
from labrobfail_supervisor.evaluation.statistics import Figure, balanced, mean, median, share

BRAKING_S = 0.2
"""A warning is in time if it comes at least this long before the first harm."""
FORESIGHT_S = 2.0
_ROLES = ("skill", "object", "source", "target")


@dataclass(frozen=True)
class EpisodeResult:
    """An episode's truth and a detector's answer.

    `rescued` is None where the run needed no rescue, had no correction, or was not tried.
    """

    entry: IndexEntry
    answer: Answer
    rescued: bool | None = None

    @property
    def named(self) -> Verdict:
        """The failure that it reported. `unknown` names none."""
        return self.answer.verdict if self.answer.verdict.state is State.FAILURE else OK

    @property
    def onset_s(self) -> float | None:
        return (self.named.onset_ns - START_NS) / 1e9 if self.named.onset_ns else None

    @property
    def advice(self) -> str:
        return self.named.remedy.text if self.named.remedy else self.named.extra.get("advice", "")

    @property
    def alarm_s(self) -> float | None:
        """When it raised the alarm, unless that was too early to be about this failure."""
        alarm_s, onset_s = self.answer.alarm_s, self.entry.onset_s or 0.0
        return alarm_s if alarm_s is not None and alarm_s >= onset_s - FORESIGHT_S else None

    def right(self, state: State) -> bool:
        """Return whether a state is right. `unknown` never is."""
        return state is (State.FAILURE if self.entry.failure else State.OK)


def edit_distance(first: Sequence[object], second: Sequence[object]) -> int:
    row = list(range(len(second) + 1))
    for count, item in enumerate(first, 1):
        above, row = row, [count]
        for place, other in enumerate(second):
            row.append(min(above[place] + (item != other), above[place + 1] + 1, row[-1] + 1))
    return row[-1]


def figures(results: list[EpisodeResult]) -> dict[str, Figure]:
    """Compute the figures of Q1 to Q6. From Q3 on, a missed failure is a wrong answer."""
    failed, good = ([r for r in results if r.entry.failure is side] for side in (True, False))
    timed = [(r.onset_s, r.entry) for r in failed]
    return {
        "q1": mean([_likeness(r) for r in results if r.answer.steps is not None]),
        "q1_exact": share(_likeness(r) == 1 for r in results if r.answer.steps is not None),
        "q2": share(r.right(r.answer.cut_state) for r in results),
        "q2_balanced": balanced(
            *([r.right(r.answer.cut_state) for r in rs] for rs in (failed, good))
        ),
        "q2_balanced_uncut": balanced(
            *([r.right(r.answer.verdict.state) for r in rs] for rs in (failed, good))
        ),
        "miss_rate": share(not r.right(r.answer.cut_state) for r in failed),
        "false_alarm_rate": share(
            not (r.right(r.answer.verdict.state) and r.right(r.answer.cut_state)) for r in good
        ),
        "unknown_rate": share(r.answer.verdict.state is State.UNKNOWN for r in results),
        "q3": share(s is not None and e.keyframe_at(s) == e.onset_keyframe for s, e in timed),
        "q3_error_s": median([abs(s - (e.onset_s or 0)) for s, e in timed if s is not None]),
        "q4": share(r.named.severity is r.entry.severity for r in failed),
        "q5": share(r.entry.type and r.named.category is r.entry.type.category for r in failed),
        "q5_type": share(r.named.failure_type is r.entry.type for r in failed),
        "q6_bleu4": _bleu(failed),
        "q6_error_mm": median([_shift_error_mm(r) for r in _needing(failed, Action.SHIFT)]),
        "q6_error_deg": median([_turn_error_deg(r) for r in _needing(failed, Action.ROTATE)]),
        "q6_rescued": share(r.rescued for r in failed if r.rescued is not None),
        "warned_in_time": _warned_in_time(failed),
    }


def by_type(results: list[EpisodeResult]) -> dict[str, dict[str, Figure]]:
    """Compute the figures for each type of failure. A false alarm goes to the type named."""
    table = {}
    for kind in FailureType:
        failed = [r for r in results if r.entry.type is kind]
        alarms = [(r.alarm_s, r.entry.onset_s or 0.0) for r in failed]
        table[kind.value] = {
            "miss_rate": share(r.named is OK for r in failed),
            "false_alarm_rate": share(
                r.named.failure_type is kind for r in results if not r.entry.failure
            ),
            "delay_s": median([at_s - onset_s for at_s, onset_s in alarms if at_s is not None]),
            "warned_in_time": _warned_in_time(failed),
            "rescued": share(r.rescued for r in failed if r.rescued is not None),
        }
    return table


def confusions(results: list[EpisodeResult]) -> dict[str, dict[str, dict[str, int]]]:
    """Count how often each answer was given for each truth."""

    def matrix(kinds: Any, label: Callable[[FailureType | None, Severity | None], object]) -> Any:
        def said(result: EpisodeResult) -> str:
            state = result.answer.verdict.state
            named = label(result.named.failure_type, result.named.severity) or "unnamed"
            return str(named if state is State.FAILURE else state)

        counts = Counter(
            (str(label(r.entry.type, r.entry.severity) or State.OK), said(r)) for r in results
        )
        truths = [str(State.OK), *map(str, kinds)]
        others = sorted({answer for _, answer in counts} - set(truths))
        return {truth: {a: counts[truth, a] for a in truths + others} for truth in truths}

    return {
        "type": matrix(FailureType, lambda kind, severity: kind),
        "category": matrix(Category, lambda kind, severity: kind and kind.category),
        "severity": matrix(Severity, lambda kind, severity: severity),
    }


def _likeness(result: EpisodeResult) -> float:
    """1 less the edit distance between the lists of actions, over the longer one's length."""
    done = [[action.get(role, "") for role in _ROLES] for action in result.entry.actions]
    said = [[getattr(step, role) for role in _ROLES] for step in result.answer.steps or ()]
    return 1 - edit_distance(done, said) / max(len(done), len(said), 1)


def _needing(failed: list[EpisodeResult], action: Action) -> list[EpisodeResult]:
    return [r for r in failed if r.entry.correction and r.entry.correction.action is action]


def _shift_error_mm(result: EpisodeResult) -> float:
    """No correction is a shift of nothing."""
    right, given = (
        r.translation_m if r else ZERO for r in (result.entry.correction, result.named.remedy)
    )
    return 1000 * float(np.linalg.norm(np.subtract(right, given)))


def _turn_error_deg(result: EpisodeResult) -> float:
    remedies = (result.entry.correction, result.named.remedy)
    right, given = (Rotation.from_rotvec(r.rotation_rad if r else ZERO) for r in remedies)
    return float(np.degrees((right * given.inv()).magnitude()))


def _bleu(failed: list[EpisodeResult]) -> Figure:
    if not failed:
        return share([])
    bleu = sacrebleu.BLEU(force=True)
    score = bleu.corpus_score([r.advice for r in failed], [[r.entry.advice for r in failed]], 1000)
    reach = (score._ci or 0.0) / 100
    value = score.score / 100
    low, high = np.clip([value - reach, value + reach], 0, 1).round(4).tolist()
    return Figure(value=round(value, 4), low=low, high=high, count=len(failed))


def _warned_in_time(failed: list[EpisodeResult]) -> Figure:
    def holds(alarm: Verdict | None) -> bool:
        return alarm is not None and alarm.severity is not Severity.MINOR

    harms = [(r.alarm_s if holds(r.answer.alarm) else None, r.entry.harm_s) for r in failed]
    return share(
        at_s is not None and at_s + BRAKING_S <= harm_s for at_s, harm_s in harms if harm_s
    )
