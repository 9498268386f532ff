import math
from dataclasses import replace

import pytest

from labrobfail_supervisor.core import correction_text
from labrobfail_supervisor.detectors.vlm.correction_parser import parse_correction
from labrobfail_supervisor.sim.scenario import load_scenario

PROTOCOL = load_scenario("pick_place")


def read(text):
    return parse_correction(text, PROTOCOL, "pick_acid")


@pytest.mark.parametrize(
    ("text", "action", "translation_m", "yaw_deg", "frame"),
    [
        ("move 2 cm left, then regrasp", "regrasp", (0, 0.02, 0), 0, "base"),
        ("Move right by 15mm and 1.5 cm forward.", "shift", (0.015, -0.015, 0), 0, "base"),
        ("lower the gripper 0.01 m", "shift", (0, 0, -0.01), 0, "base"),
        ("shift 5 millimetres along -z in the tool frame", "shift", (0, 0, -0.005), 0, "tool"),
        ("Turn it 10° clockwise seen from above", "rotate", (0, 0, 0), -10, "base"),
        ("Put the beaker back", "put_back", (0, 0, 0), 0, "base"),
        ("Open the gripper.", "open_gripper", (0, 0, 0), 0, "base"),
    ],
)
def test_a_clear_sentence_becomes_an_action_in_a_frame(text, action, translation_m, yaw_deg, frame):
    remedy = read(text)
    assert (remedy.action, remedy.frame, remedy.text) == (action, frame, text)
    assert remedy.translation_m == pytest.approx(translation_m)
    assert remedy.rotation_rad == pytest.approx((0, 0, math.radians(yaw_deg)), abs=1e-6)


@pytest.mark.parametrize(
    "text",
    [
        "",
        "move left",
        "move 2 left",
        "move -2 cm left",
        "move 2,5 cm left",
        "do not move 2 cm left",
        "move 2 cm left or right",
        "move 2 cm left and 1 cm right",
        "move the beaker 2 cm left",
        "move 2 cm left in the tool frame",
        "regrasp, then move 2 cm left",
        "move 2 cm up and open the gripper",
        "turn 10 degrees clockwise",
        "go back to step nowhere",
        "pick unicorn",
        "put the lid back",
        "regrasp the flask",
        correction_text.CALL_A_PERSON,
    ],
)
def test_an_unclear_sentence_is_no_action(text):
    assert read(text) is None


@pytest.mark.parametrize(
    "form", ["Regrasp the {}.", "Put {} back", "Open the gripper, and close it fully on {}."]
)
def test_a_sentence_about_other_labware_is_not_carried_out_on_the_steps_own(form):
    place = load_scenario("precipitation"), "pick_silver_tube"
    assert parse_correction(form.format("silver_tube"), *place)
    assert parse_correction(form.format("iron_tube"), *place) is None


def test_it_is_what_is_held_that_is_put_back():
    place = load_scenario("precipitation"), "pick_silver_tube", "iron_tube"
    assert parse_correction("Put iron_tube back", *place).action == "put_back"
    assert parse_correction("Put silver_tube back", *place) is None


@pytest.mark.parametrize(
    "remedy",
    [
        correction_text.move_by((0.031, -0.04, 0)),
        correction_text.go_back_to("pick_acid"),
        correction_text.take_instead("acid_beaker", "other", taking=True),
        correction_text.take_instead("acid_beaker", "other", taking=False),
        correction_text.close_on("acid_beaker", taking=True),
        correction_text.finish_motion(0.04),
    ],
)
def test_the_sentences_that_a_model_is_taught_read_back_as_their_labels(remedy):
    assert replace(read(remedy.text), frame=remedy.frame) == remedy
