import json
import math

import pytest
from builders import frame_set
from hypothesis import given
from hypothesis import strategies as st

from labrobfail_supervisor.core.errors import InputError
from labrobfail_supervisor.core.taxonomy import FailureType, Severity
from labrobfail_supervisor.core.verdict import Action
from labrobfail_supervisor.detectors.interface import Observation
from labrobfail_supervisor.detectors.vlm.client import Completion
from labrobfail_supervisor.detectors.vlm.reply import early_stop, to_verdict

KEYFRAMES = [frame_set(index, index / 10, ("front",)) for index in (7, 27)]
FINE = '{"failure":false}'
GRAVE = '{"failure":true,"severity":"critical"'
ODD = st.recursive(
    st.none()
    | st.booleans()
    | st.integers()
    | st.just(-(10**400))
    | st.floats()
    | st.text('ft"\ud800'),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.just("token"), inner),
    max_leaves=3,
)
TRIPLE = st.lists(st.integers(-31, 31), min_size=3, max_size=3)
SENTENCE = st.sampled_from(["", "move 2 cm left", "regrasp", "call 112"])
CORRECTION = SENTENCE | st.fixed_dictionaries(
    {
        "action": st.sampled_from(Action),
        "translation_mm": TRIPLE,
        "rotation_deg": TRIPLE,
        "target": st.just(""),
        "text": SENTENCE,
    }
)
ANSWERS = st.just({"failure": False}) | st.fixed_dictionaries(
    {
        "failure": st.just(True),
        "severity": st.sampled_from(Severity),
        "type": st.sampled_from(FailureType),
        "onset_frame": st.integers(-1, 2),
        "correction": CORRECTION,
    }
)
PIECE = {
    "token": st.sampled_from(["true", " false", "t", "f", ":", ""]),
    "logprob": st.floats() | st.floats(-5, 0) | ODD,
}
OFFER = st.fixed_dictionaries(PIECE) | st.fixed_dictionaries({}, optional=PIECE) | ODD
TOKEN = st.fixed_dictionaries(PIECE, optional={"top_logprobs": st.lists(OFFER, max_size=3) | ODD})
OPENING = {"token": '{"failure":', "logprob": 0.0, "top_logprobs": []}
TOKENS = st.lists(TOKEN | OFFER, max_size=3).map(lambda tokens: [OPENING, *tokens])


def judge(text, tokens=()):
    return to_verdict(Completion(text, list(tokens)), KEYFRAMES, Observation(KEYFRAMES[-1]))


@st.composite
def replies(draw):
    answer = draw(ANSWERS)
    pairs = list(answer.items())
    match draw(st.sampled_from(["whole", "odd value", "key again", "spliced"])):
        case "odd value":
            pairs = (answer | {draw(st.sampled_from(list(answer))): draw(ODD)}).items()
        case "key again":
            pairs = [*draw(ANSWERS).items(), *pairs]
        case "spliced":
            text = json.dumps(answer)
            start = draw(st.integers(0, len(text)))
            splice = draw(st.text(max_size=3) | st.sampled_from(["\ud800", "[" * 5000, "NaN"]))
            return text[:start] + splice + text[start + draw(st.integers(0, 9)) :]
    return "{" + ",".join(f'"{key}":{json.dumps(value)}' for key, value in pairs) + "}"


@given(replies() | st.text(), TOKENS)
def test_any_reply_is_refused_or_gives_the_verdict_that_it_states(text, tokens):
    warning = early_stop(Completion(text, tokens))
    try:
        verdict = judge(text, tokens)
    except InputError:
        return
    assert 0 <= verdict.score <= 1
    assert (verdict.state == "ok") == (
        json.loads(text, object_pairs_hook=list) == [("failure", False)]
    )
    if verdict.state != "ok":
        answer = json.loads(text)
        assert (verdict.state, verdict.severity) == ("failure", answer["severity"])
        assert verdict.onset_frame == (7, 27)[answer["onset_frame"]]
    if warning:
        assert warning.severity == verdict.severity
    if remedy := verdict.remedy:
        assert max(map(abs, remedy.rotation_rad)) <= math.radians(30)


@given(TOKENS)
def test_no_log_probabilities_lose_a_stop(tokens):
    warning = early_stop(Completion(GRAVE, tokens))
    rest = ',"type":"' + next(iter(FailureType)) + '","onset_frame":0,"correction":""}'
    for verdict in (warning, judge(GRAVE + rest, tokens)):
        assert (verdict.state, verdict.severity) == ("failure", "critical")
        assert 0 <= verdict.score <= 1


@pytest.mark.parametrize(
    "logprob", [math.nan, math.inf, 3.0, None, "-1", True, -(10**400)], ids=range(7)
)
def test_a_log_probability_that_is_none_leaves_the_score_to_the_answer(logprob):
    def scored(logprob):
        rival = {"token": "true", "logprob": logprob}
        chosen = {"token": "false", "logprob": math.log(0.75), "top_logprobs": [rival]}
        verdict = judge(FINE, [OPENING, chosen])
        return round(verdict.score, 6), verdict.extra["score_from"]

    assert scored(math.log(0.25)) == (0.25, "logprobs")
    assert scored(-math.inf) == (0, "logprobs")
    assert scored(logprob) == (0, "answer")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('{"failure":true,"failure":false}', "gives 'failure' twice"),
        ('{"failure":' + "[" * 9000 + "]" * 9000 + "}", "does not fit the schema"),
        (FINE + " " * 20_000, "limit of 20,000 characters"),
    ],
    ids=["contradictory", "deep", "long"],
)
def test_a_reply_that_is_out_of_bounds_is_never_ok(text, message):
    with pytest.raises(InputError, match=message):
        judge(text)
