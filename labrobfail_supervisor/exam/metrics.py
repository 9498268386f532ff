"""The formulas that score an answer from 0 to 1, and what guessing gets by them."""

from collections.abc import Collection, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.stats import hypergeom

from labrobfail_supervisor.exam.question import Form, Question
from labrobfail_supervisor.exam.reading.blanks import same_phrase

PATH_SAMPLES = 32
FAR = 0.1
"""The distance, as a share of the picture's longer side, at which a path scores nothing."""
_GUESSES = 100


def jaccard(given: Collection[int], truth: Collection[int]) -> float:
    return len(set(given) & set(truth)) / len(set(given) | set(truth))


def overlap(place: ArrayLike, middle: ArrayLike, box: ArrayLike) -> float:
    """Return the intersection over union of two boxes of one size, centred on the two places."""
    shared = np.prod(np.maximum(1 - np.abs(np.subtract(place, middle)) / np.asarray(box), 0))
    return float(shared / (2 - shared))


def resampled(path: ArrayLike, count: int = PATH_SAMPLES) -> NDArray[np.float64]:
    """Return points at even distances along a path, from its first point to its last."""
    points = np.asarray(path, np.float64)
    along = np.append(0, np.cumsum(np.linalg.norm(np.diff(points, axis=0), axis=1)))
    stops = np.linspace(0, along[-1], count)
    return np.column_stack([np.interp(stops, along, axis) for axis in points.T])


def distance(given: ArrayLike, truth: ArrayLike, size_px: tuple[int, int]) -> float:
    """Return the mean distance of two places or paths, as a share of the longer side."""
    first, second = (
        resampled(np.reshape(each, (-1, 2)) * size_px / max(size_px)) for each in (given, truth)
    )
    return float(np.linalg.norm(first - second, axis=1).mean())


def matches(given: Sequence[str], truth: Sequence[str]) -> list[bool]:
    return [same_phrase(phrase, right) for phrase, right in zip(given, truth, strict=True)]


def score(question: Question, answer: Any) -> float:
    truth = question.truth
    match question.form:
        case Form.STEPS:
            return jaccard(answer[: len(truth)] if question.pool else answer, truth)
        case Form.BLANKS:
            return float(np.mean(matches(answer, truth)))
        case Form.POINT:
            return overlap(answer, truth, question.box)
        case Form.PATH:
            return max(1 - distance(answer, truth, question.size_px) / FAR, 0.0)
    return float(answer == truth)


def guess(question: Question, rng: np.random.Generator) -> Any:
    """Guess uniformly from what the question allows, or else from twenty steps."""
    pool = question.pool or range(1, 21)
    match question.form:
        case Form.CHOICE:
            return str(rng.choice(list(question.options)))
        case Form.NUMBER:
            return int(rng.choice(pool))
        case Form.STEPS:
            return rng.permutation(pool)[: len(question.truth)].tolist()
        case Form.BLANKS:
            return [str(rng.choice(question.text.split() or ["none"])) for _ in question.truth]
    return rng.random(2 if question.form is Form.POINT else (4, 2)).tolist()


def chance(question: Question) -> float | None:
    """Return the mean score of a guess, where the question bounds what may be guessed."""
    if question.form is Form.CHOICE:
        return 1 / len(question.options)
    if question.form is Form.POINT:
        # The overlap's integral over all shifts of the point, in boxes: 4 (2 Li2(1/2) - 1).
        return float(min(4 * (np.pi**2 / 6 - np.log(2) ** 2 - 1) * np.prod(question.box), 1.0))
    if question.form is Form.PATH:
        rng = np.random.default_rng(0)
        return float(np.mean([score(question, guess(question, rng)) for _ in range(_GUESSES)]))
    if not question.pool:
        return None
    count = len(question.truth) if question.form is Form.STEPS else 1
    hits = np.arange(count + 1)
    return float(
        hypergeom.pmf(hits, len(question.pool), count, count) @ (hits / (2 * count - hits))
    )
