"""Reading replies, and the formulas, on cases that are worked out by hand."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import roc_auc_score

from labrobfail_supervisor.exam import metrics
from labrobfail_supervisor.exam.conditions import Conditions
from labrobfail_supervisor.exam.judge import read_verdict
from labrobfail_supervisor.exam.question import Footage, Form, Question, QuestionSet, draw_questions
from labrobfail_supervisor.exam.reading.blanks import read_blanks
from labrobfail_supervisor.exam.reading.choices import read_choice
from labrobfail_supervisor.exam.reading.numbers import read_number, read_steps
from labrobfail_supervisor.exam.reading.points import read_path, read_point
from labrobfail_supervisor.exam.report import auroc, execution, summarise
from labrobfail_supervisor.exam.scoring import read_answer, scored_answer

OPTIONS = {"A": "beaker", "B": "pipette", "C": "test tube", "D": "test tube rack"}
OPTIONS |= {"E": "buffer B", "I": "37 °C", "K": "scalpel"}


def asked(form, truth, task="t", **more):
    return Question("1", task, form, "?", truth, Footage(()), **more)


def readings(table):
    return [(reply, meant) for meant, replies in table for reply in replies]


CHOICES = [
    ("A", ["A", "a", "A.", "(A)", "Answer: A", "A) beaker", "A is correct.", "The answer is A"]),
    ("A", ["The answer is A because it is wide.", "It is a beaker.", "I think A, since it's wide"]),
    ("A", ["A\n\nIt is wide.", "A - beaker", "A beaker.", "Option A shows it."]),
    ("B", ["The answer is (B).", "**B**", "b)", "B. pipette", "Option B", "\\boxed{\\text{B}}"]),
    ("B", ['{"answer": "B", "why": "not A"}', '```json\n{"choice": "b"}\n```', '["B"]', '"B"']),
    ("B", ["A pipette is used.", "A careful look shows that it is B.", "I would choose B over C."]),
    ("B", ["<think>A? The answer is C.</think>B", "Answer: A. No, wait: the final answer is B"]),
    ("B", ["It is not A; it is B.", "**Answer:** B", "The answer is a pipette.", "answer: b"]),
    ("B", ["A. beaker: no\nB. pipette: yes\nC. test tube: no\nSo the correct option is **B**."]),
    ("B", ["B. A beaker would be wider than C.", "The answer is B, and I am sure.", "Answer:\nB"]),
    ("B", ["The answer is B, A is wrong.", "Between A and B, B is correct.", "<answer>B</answer>"]),
    ("B", ["It's B.", "I believe it is 'B'.", "The answer is: A pipette", "B (not A or C)"]),
    ("B", ["The answer is B. The other choice is A.", "Answer: B\nA wrong answer would be C."]),
    ("B", ['{"reasoning": "A is wide", "prediction": "B"}', "{'answer': 'B', 'why': 'A is wide'}"]),
    ("B", ['{"answer": "B", "why": "A is wide, and C is', 'Answer: B. Evidence: {"frame": 3}']),
    ("B", ["B\n\nA. beaker is wide\nC. test tube is thin", "```B```", "It is (b).", "option b"]),
    ("B", ["<thinking>The answer is A?</thinking>B", "The answer here is B. A is wide."]),
    ("C", ["Answer: C\n\nThe reason for this choice: A narrow tube is in the rack."]),
    ("C", ["C\n\nReason for my answer: A narrow glass.", "Answer: A glass tube (option C)"]),
    ("C", ["Answer: C. My second choice would be B.", "Answer: C. A better answer: A thin one."]),
    ("A", ["Answer: A given its width.", "The answer is A here.", "Answer: A beaker, unlike B"]),
    ("I", ["The answer is I because it is warm."]),
    (None, ["I CANNOT TELL", "I, for one, can't", "B isn't right.", "Answer: A B C D", "A\nB"]),
    ("C", ["test tube", "It is a test tube, not a beaker."]),
    ("D", ["They use the test tube rack."]),
    ("E", ["buffer B", "They add buffer B here."]),
    ("I", ["I", "I. 37 °C", "The answer is I.", "It is held at 37 °C."]),
    ("K", ["I think it is K.", "K"]),
    (None, ["", "A or B", "The answer is B or C.", "A, B", "F", "The answer is Z.", "{}"]),
    (None, ["I cannot tell.", "A man works at a bench.", "A beaker or a pipette.", "<think>B"]),
    (None, ["A. beaker\nB. pipette", '{"answer": null}', "Not B.", "I'm sorry, I can't see it."]),
    (None, ['{"answer": ["A", "B"]}', "Answer: B, C"]),
]


@pytest.mark.parametrize(("reply", "letter"), readings(CHOICES))
def test_a_choice_is_read(reply, letter):
    assert read_choice(reply, OPTIONS) == letter


def test_a_count_of_frames_is_no_quantity():
    assert read_choice("I see 4 frames, and cannot tell.", {"A": "3", "B": "4"}) is None


NUMBERS = [
    (5, ["5\n\nStep 4 was the last.", "1. Step 5", "The next step after step 4 is step 5."]),
    (5, ['{"reasoning": "step 4 is shown", "prediction": 5}', '{"next_step": 5, "steps": [1]}']),
    (5, ['{"answer": "5", "why": "it shows step 4']),
    (None, ["I see 32 pictures, and cannot tell."]),
    (5, ["5", "5.", "Step 5", "**5**", '{"answer": "5"}', "5. Add 10 ml of 2 buffers"]),
    (5, ["After step 4, the next step is 5.", "Step 5: spin at 300 g", "Add 10 ml, which is 5"]),
    (5, ["Steps 1 to 4 are shown. Answer: step 5", "The next step is step 5 (add 3 drops)."]),
    (5, ["The video shows steps 2, 3 and 4, so step 5 is next.", '{"next_step": 5}']),
    (None, ["", "4 or 5", "Answer: 4, 5", "2.5", "No idea."]),
]
STEPS = [
    ([3, 4, 5], ["3, 4, 5\n\nStep 6 comes later.", "Steps 3, 4 and 5 are shown, but not step 6."]),
    ([3, 4, 5], ["[3, 4, 5]. Step 3 is mixing.", "Answer: 3, 4, 5\n\n1. It is red\n2. It is wet"]),
    ([3, 4, 5], ["Answer: 3 | 4 | 5", "Answer: Step 3 (mix), Step 4 (add), Step 5 (wait)"]),
    ([3, 4, 5], ["Step 3: mix, Step 4: add, Step 5: wait", "1. 3\n2. 4\n3. 5"]),
    ([3, 4, 5], ['{"observed": [3, 4, 5], "confidence": 1}', "Answer: [3], [4], [5]"]),
    ([3, 4, 5], ["I see steps 3-5. Step 6 is not shown."]),
    ([3, 4, 5], ["3, 4, 5", "3 4 5", '["3", "4", "5"]', "3-5", "Steps 3 to 5.", "3\n4\n5"]),
    ([3, 4, 5], ["Steps 3, 4, and 5 are shown, over 40 seconds.", '{"steps": [3, 4, 5, 5]}']),
    ([3, 4, 5], ["3. Add 10 drops\n4. Mix 2 tubes\n5. Wait", "Of 9 in all, the answer is 3,4,5"]),
    ([3, 4, 5], ["- 3\n- 4\n- 5", "1. Step 3: add\n2. Step 4: mix\n3. Step 5: wait"]),
    ([3, 5], ["- 3\n- 5", "3 -> 5", "Step 3 and step 5"]),
    ([2, 4, 6], ["The steps shown are 2, 4, and 6. Step 3 is skipped.", "2-4-6", "2 - 4 - 6"]),
    ([2, 4, 6], ["I see steps 2, 4 and 6; step 3 does not appear."]),
    (None, ["", "[]", "None of them."]),
]


@pytest.mark.parametrize(("reply", "number"), readings(NUMBERS))
def test_a_step_is_read(reply, number):
    assert read_number(reply) == number


@pytest.mark.parametrize(("reply", "numbers"), readings(STEPS))
def test_a_list_of_steps_is_read(reply, numbers):
    assert read_steps(reply) == numbers


@pytest.mark.parametrize(
    "reply",
    [
        'Here:\n```json\n["pH", "1,000 g"]\n```',
        '{"answer": ["pH", "1,000 g"]}',
        '{"1": "pH", "2": "1,000 g"}',
        '{"answer": "pH; 1,000 g"}',
        "pH | 1,000 g",
        "The blanks are:\n1. **pH**\n2. 1,000 g\n\nI hope that helps.",
        "Blank 1: pH, Blank 2: 1,000 g",
        "- pH\n- 1,000 g",
        "The answers are pH and 1,000 g",
        "pH, 1,000 g",
        "The blanks are: pH; 1,000 g",
        "**Answer:** The **pH** falls at **1,000 g**.",
        "[pH, 1,000 g]",
        '[{"blank": 1, "answer": "pH"}, {"blank": 2, "answer": "1,000 g"}]',
        '{"reasoning": "It is acid.", "phrases": ["pH", "1,000 g"]}',
        '{"blank2": "1,000 g", "blank1": "pH"}',
        '["pH", "1,000 g",]\nSee [1].',
        '["pH"]\n["1,000 g"]',
        '[["pH", "1,000 g"]]',
        '["pH | 1,000 g"]',
        "Here: ['pH', '1,000 g']",
        'They read "pH" and "1,000 g".',
        "<|begin_of_box|>pH | 1,000 g<|end_of_box|>",
    ],
)
def test_blanks_are_read(reply):
    assert read_blanks(reply, 2) == ["pH", "1,000 g"]


def test_too_few_or_many_phrases_keep_their_places():
    assert read_blanks('["pH"]', 2) == read_blanks("pH", 2) == ["pH", ""]
    assert read_blanks("pH | salt | heat", 2) == ["pH", "salt"]
    assert read_blanks("salt, and heat", 1) == ["salt, and heat"]
    assert read_blanks("[]", 1) is read_blanks("...", 2) is None


def test_one_blank_is_read_without_its_explanation():
    for reply in ("5\n\nIt is on the label.", '{"answer": 5}', "{'answer': '5'}", "[5]"):
        assert read_blanks(reply, 1) == ["5"], reply


def test_a_match_overlooks_form_and_not_meaning():
    same = {"The Cell-Wall.": "cell wall", "5mL": "5 ml", "CO₂": "CO2"}
    other = {"1.5": "15", "-20": "20", "vitamin A": "vitamin", "not toxic": "toxic", "5%": "5"}
    same, other = same | {"1,000 g": "1000 g"}, other | {"≥5": "≤5"}
    same |= {"RT-PCR": "RTPCR", "Na Cl": "NaCl", "10⁵": "10^5", "10⁻³": "10^-3", "a A549": "A549"}
    other |= {"A549": "549", "A1": "1", "10⁵": "105", "CD4-": "CD4", "1 5": "15"}
    assert all(metrics.matches(same.keys(), same.values()))
    assert not any(metrics.matches(other.keys(), other.values()))


POINTS = [
    ((12, 30.5), ["- **x**: 12\n- **y**: 30.5", "[1.2e1, 30.5]"]),
    (None, ["It is 1,000 wide, and I cannot see it.", "[12, 30, 5]"]),
    ((12, 30.5), ["[12, 30.5]", "(12,30.5)", "12, 30.5", "x=12, y=30.5", '{"y": 30.5, "x": 12}']),
    ((12, 30.5), ['<point x="12" y="30.5">', '[{"point_2d": [12, 30.5], "label": "flask 2"}]']),
    ((12, 30.5), ["[10, 30, 14, 31]", "From (0, 0) it is far. Answer: **(12, 30.5)**", "12 30.5"]),
    (None, ["[x, y]", "(1, 2) or (3, 4)", "[NaN, 3]", "[1e999, 3]", "On the left.", "12"]),
]


@pytest.mark.parametrize(("reply", "point"), readings(POINTS))
def test_a_point_is_read(reply, point):
    assert read_point(reply) == point


def test_a_path_is_read():
    for reply in (
        "From (1, 2): [[1, 2], [3, 4]]",
        '{"x": [1, 3], "y": [2, 4]}',
        "1. (1, 2)\n2. (3, 4)",
        '[{"x": 1, "y": 2}, {"x": 3, "y": 4}]',
        '[{"point": [1, 2]}, {"point": [3, 4]}]',
    ):
        assert read_path(reply) == [(1, 2), (3, 4)], reply
    assert read_path("[[1, 2]]") is None


def test_a_judges_verdict_is_read():
    replies = ("Yes.", "**Correct**", '{"correct": true}', "No, not correct", '{"correct": false}')
    assert list(map(read_verdict, replies)) == [True, True, True, False, False]
    for reply in ("It is incorrect.", "Correct? No.", "True meaning differs, so no."):
        assert read_verdict(reply) is False, reply
    assert read_verdict("The reference is correct, and the candidate differs.") is None
    assert read_verdict("That isn't correct.") is read_verdict("It is not quite true") is False
    assert read_verdict("They differ; the correct phrase has salt.") is None
    assert read_verdict("There is no difference, so yes.") is True
    assert read_verdict("Perhaps.") is None


PIECES = ['{"answer":', "[", "]", "(", ")", "}", ",", " ", "\n", "A", "1", "9" * 400, "-", '"', "."]


@given(st.lists(st.sampled_from([*PIECES, "step ", "answer is ", "NaN"]) | st.text(max_size=3)))
def test_any_reply_scores_from_0_to_1_or_is_not_parsed(pieces):
    for question in (
        asked(Form.CHOICE, "A", options=OPTIONS),
        asked(Form.NUMBER, 1),
        asked(Form.STEPS, [1, 2]),
        asked(Form.BLANKS, ["A", "1"]),
        asked(Form.POINT, [0.5, 0.5], box=(0.1, 0.1)),
        asked(Form.PATH, [[0, 0], [1, 1]]),
    ):
        answer = read_answer(question, "".join(pieces), Conditions())
        assert answer is None or 0 <= metrics.score(question, answer) <= 1


def test_jaccard():
    assert metrics.score(asked(Form.STEPS, [3, 4, 5]), [4, 5, 6, 7]) == 2 / 5
    # Where the question bounds the list, naming every step gains nothing.
    bounded = asked(Form.STEPS, [3, 4, 5], pool=tuple(range(1, 9)))
    assert metrics.score(bounded, list(range(1, 9))) == 1 / 5
    # Of 56 triples, 30 share one step, 15 share two, and one all three.
    assert metrics.chance(bounded) == pytest.approx((30 / 5 + 15 / 2 + 1) / 56)


def test_the_overlap_of_a_point():
    question = asked(Form.POINT, [0.5, 0.5], box=(0.2, 0.1))
    places = ([0.5, 0.5], [0.6, 0.5], [0.4, 0.55], [0.5, 0.6], [0.9, 0.9])
    scores = [metrics.score(question, place) for place in places]
    assert scores == pytest.approx([1, 1 / 3, 1 / 7, 0, 0])
    grid = (np.mgrid[:60, :60].reshape(2, -1).T + 0.5) / 60
    everywhere = np.mean([metrics.score(question, place) for place in grid])
    assert metrics.chance(question) == pytest.approx(everywhere, rel=0.02)


def test_the_distance_of_a_path():
    question = asked(Form.PATH, [[0.1, 0.5], [0.9, 0.5]], size_px=(400, 200))
    assert metrics.score(question, [[0.1, 0.5], [0.2, 0.5], [0.9, 0.5]]) == pytest.approx(1)
    # 10 pixels lower all the way is a fortieth of the longer side, and a quarter of the limit.
    assert metrics.score(question, [[0.1, 0.55], [0.9, 0.55]]) == pytest.approx(0.75)
    # Ending 32 pixels short is 16 on average.
    assert metrics.score(question, [[0.1, 0.5], [0.82, 0.5]]) == pytest.approx(0.6)
    assert metrics.score(question, question.truth[::-1]) == 0


def test_auroc():
    # Of six pairs, four are in order and one is tied.
    assert auroc([0.9, 0.5, 0.3], [0.5, 0.1])["value"] == 0.75
    won, lost = np.random.default_rng(0).integers([[2], [0]], 8, (2, 40))
    oracle = roc_auc_score([1] * 40 + [0] * 40, [*won, *lost])
    assert auroc(won, lost)["value"] == pytest.approx(oracle, abs=1e-4)
    few = auroc([1, 1], [0, 0])
    assert few["low"] < 0.5 < few["value"] == few["high"] == 1
    assert auroc([1], []) == {"value": None, "low": None, "high": None, "count": 1}


def test_what_is_not_parsed_fails_in_execution_and_stays_out_of_the_auroc():
    question = asked(Form.POINT, [0, 0])
    cases = [("read", 0.2, True), ("read", 0.6, False), ("unparsed", 0, False)]
    run = execution([scored_answer(question, s, score=n, executed=done) for s, n, done in cases])
    assert (run["success"]["value"], run["auroc"]["value"], run["failed"]) == (0.3333, 0, 1)


def test_each_blank_counts_once_and_an_error_not_at_all():
    one, three = asked(Form.BLANKS, ["a"]), asked(Form.BLANKS, ["a", "b", "c"])
    answers = [scored_answer(one, "read", score=1), scored_answer(three, "read", score=1 / 3)]
    answers += [
        scored_answer(one, "unparsed", score=0),
        scored_answer(three, "error"),
        scored_answer(one, "skipped"),
    ]
    summary = summarise(QuestionSet("p", "", {"t": "g"}, [one, three]), answers)
    assert (summary["tasks"], summary["figures"]["t"]["count"]) == ({"t": 0.4}, 3)
    assert [summary[key] for key in ("answered", "unparsed", "errors", "skipped")] == [3, 1, 1, 1]


def test_a_draw_is_even_seeded_and_nested():
    pool = [
        replace(asked(Form.NUMBER, 1, t), id=n) for n, t in enumerate("a" * 20 + "b" * 20 + "c")
    ]
    assert [question.task for question in draw_questions(pool, 7, 0)] == list("aaabbbc")
    ids = [
        {question.id for question in draw_questions(pool, *how)} for how in ((7, 0), (9, 0), (7, 1))
    ]
    assert ids[1] > ids[0] != ids[2]
