"""The blind control: a classifier that learns the answers from everything but the pictures."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array, hstack
from sklearn.ensemble import RandomForestClassifier
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.model_selection import GroupKFold

from labrobfail_supervisor.core.clock import START_NS
from labrobfail_supervisor.core.errors import InputError
from labrobfail_supervisor.core.taxonomy import FailureType, Severity
from labrobfail_supervisor.core.verdict import State, Verdict
from labrobfail_supervisor.datagen.index import IndexEntry, equal_lengths
from labrobfail_supervisor.detectors.vlm.prompt import describe_protocol
from labrobfail_supervisor.evaluation.bench.answering import OK, Answer

FOLDS, TREES = 5, 30


def blind_answers(entries: list[IndexEntry]) -> list[Answer]:
    """Answer each episode by a forest trained on the other folds. Twins share a fold."""
    pairs = np.unique([min(e.id, e.twin or e.id) for e in entries], return_inverse=True)[1]
    if pairs.max() < 1:
        raise InputError("the blind control needs two pairs of episodes or more, to learn from one")
    lengths, everyone = equal_lengths(entries), np.ones(len(entries), bool)
    whole = _features(entries, [(entry.frames, len(entry.keyframes)) for entry in entries])
    cut = _features(entries, [lengths[entry.id] for entry in entries])
    failed = np.array([entry.failure for entry in entries])

    def guess(features: csr_array, labels: Sequence[object], among: NDArray[np.bool_]) -> list[str]:
        words, guesses = np.array(list(map(str, labels))), np.full(len(labels), "", object)
        for learn, test in GroupKFold(min(FOLDS, pairs.max() + 1)).split(pairs, groups=pairs):
            if len(learn := learn[among[learn]]):
                forest = RandomForestClassifier(
                    TREES, min_samples_leaf=2, max_features=0.3, random_state=0
                )
                guesses[test] = forest.fit(features[learn], words[learn]).predict(features[test])
        return list(guesses)

    columns = (
        guess(cut, failed.tolist(), everyone),
        guess(whole, failed.tolist(), everyone),
        guess(whole, [entry.type for entry in entries], failed),
        guess(whole, [entry.severity for entry in entries], failed),
        guess(whole, [entry.onset_keyframe for entry in entries], failed),
    )
    answers = []
    for entry, at_cut, in_whole, kind, severity, keyframe in zip(entries, *columns, strict=True):
        verdict = OK
        if in_whole == "True" and kind:
            onset_s = entry.keyframes[: int(keyframe) + 1][-1].time_s
            onset_ns = START_NS + round(onset_s * 1e9)
            verdict = Verdict(
                State.FAILURE, 1.0, FailureType(kind), Severity(severity), 0, onset_ns
            )
        state = State.FAILURE if at_cut == "True" else State.OK
        answers.append(Answer(verdict, state, steps=entry.protocol.steps))
    return answers


def _features(entries: list[IndexEntry], lengths: list[tuple[int, int]]) -> csr_array:
    """The lengths, also against what is usual for the scenario, and the words of the prompt."""
    counts, scenarios = np.array(lengths, float), np.array([entry.scenario for entry in entries])
    usual = {name: np.median(counts[scenarios == name], axis=0) for name in set(scenarios)}
    numbers = np.hstack([counts, counts - [usual[name] for name in scenarios]])
    words = CountVectorizer().fit_transform(
        " ".join(describe_protocol(e.protocol)) for e in entries
    )
    return csr_array(hstack([numbers, words]))
