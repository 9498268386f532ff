import math
import re
import unicodedata

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from labrobfail_supervisor.detectors.vlm.correction_parser import parse_correction
from labrobfail_supervisor.protocol.steps import Protocol

NAMES = ["tube", "tube-1", "Bécher", "left", "a_", "(", "x.*", "the jar"]
STEPS = [{"id": f"take {name}", "skill": "pick", "object": name} for name in NAMES]
PROTOCOL = Protocol(name="odd names", labware=dict.fromkeys(NAMES), steps=STEPS)
PHRASES = [
    *("move", "shift the hand", "rotate", "turn it", "raise", "lower", "by", "left", "up", "back"),
    *("in x", "along -y", "about z", "clockwise from above", "mm", "cm", "metres", "°", "degrees"),
    *("0", "2", "-3", ".5", "0.0001", "9999", "٣", "and", "then", ",", ".", "not", "it", "the"),
    *("in the tool frame", "in the base frame", "regrasp", "put", "pick", "go back to", "take"),
    *("leave", "open the gripper", "redo the step", "move 2 cm left", "move 0 mm up"),
    *("rotate 5 deg about z", "rotate 0 deg about x", "shift 1 mm in z", *NAMES),
]
SENTENCES = st.text() | st.builds(
    str.join,
    st.sampled_from([" ", " ", ", ", " and ", ""]),
    st.lists(st.sampled_from(PHRASES), max_size=6),
)
WAYS = {"forward": (0, 1), "back": (0, -1), "left": (1, 1), "right": (1, -1), "down": (2, -1)}


@given(SENTENCES, st.sampled_from(PROTOCOL.steps), st.sampled_from(["", "gone", *NAMES]))
@example("move 0.0001 mm left", PROTOCOL.steps[0], "")
@example("move 2 cm left, rotate 0 deg about x", PROTOCOL.steps[0], "")
@example("move 2 in the base frame5 cm left", PROTOCOL.steps[0], "")
def test_any_text_is_no_action_or_one_that_makes_sense(text, step, holding):
    if (remedy := parse_correction(text, PROTOCOL, step.id, holding)) is None:
        return
    targets = {"go_to_step": [each.id for each in PROTOCOL.steps], "pick_object": NAMES}
    assert remedy.target in targets.get(remedy.action, [""])
    assert (remedy.text, remedy.frame == "tool") == (text, "tool frame" in text)
    assert "not" not in text.split()
    moves, turns = any(remedy.translation_m), any(remedy.rotation_rad)
    if remedy.action != "regrasp":
        assert (remedy.action == "rotate", remedy.action == "shift") == (turns, moves and not turns)
    said = [float(number) for number in re.findall(r"\d*\.?\d+", text)]
    possible = [n * size for n in said for size in (1, 0.01, 0.001, math.pi / 180)]
    for value in filter(None, (*remedy.translation_m, *remedy.rotation_rad)):
        assert min(abs(abs(value) - each) for each in possible) < 1e-6


@given(
    st.lists(st.sampled_from(list(WAYS)), min_size=1, max_size=3),
    st.integers(1, 999),
    st.sampled_from([("mm", 1e-3), (" CM", 1e-2), (" millimeters", 1e-3), ("\tm", 1)]),
    st.sampled_from(["move {1} by {0}", "Shift it {0} to the {1}", "{0} {1}"]),
    st.sampled_from([", ", " and ", "; then ", ". "]),
)
def test_a_sentence_moves_the_hand_as_it_says_unless_it_names_an_axis_twice(
    ways, number, unit, form, joint
):
    text = joint.join(form.format(f"{number}{unit[0]}", way) for way in ways)
    remedy, signs = parse_correction(text, None, ""), dict(WAYS[way] for way in ways)
    if len(signs) < len(ways):
        assert remedy is None
    else:
        meant = [signs.get(axis, 0) * number * unit[1] for axis in range(3)]
        assert remedy.translation_m == pytest.approx(meant)


@pytest.mark.parametrize("name", NAMES)
def test_labware_is_known_by_any_name_that_a_protocol_may_give_it(name):
    said = unicodedata.normalize("NFD", name.upper())
    assert parse_correction(f"Pick {said}", PROTOCOL, "take tube").target == name
    assert (
        parse_correction(f"Go back to take {said}", PROTOCOL, "take tube").target == f"take {name}"
    )
    # "Regrasp left" may as well be a direction.
    regrasp = parse_correction(f"Regrasp {said}", PROTOCOL, f"take {name}")
    assert (regrasp and regrasp.action) == (None if name == "left" else "regrasp")
