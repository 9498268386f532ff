import pytest

from labrobfail_supervisor.core.errors import InputError
from labrobfail_supervisor.documents.schema import parse
from labrobfail_supervisor.files import read_document
from labrobfail_supervisor.protocol.expected_state import hazards_at_stake
from labrobfail_supervisor.protocol.steps import Protocol, Step
from labrobfail_supervisor.sim.scenario import BUILT_IN, load_scenario

TEXT = BUILT_IN["pour"].read_text()


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("steps:", "stepz:", r"key 'stepz' \(did you mean 'steps'\?\); valid choices: format"),
        ("object: stock_beaker}", "objekt: x}", r"steps\[0\]: unknown key 'objekt'"),
        ("target: mat", "target: rug", "labware 'rug'.*valid choices: stock_beaker, mixing_beaker"),
        ("{water: 70}", "{wine: 70}", "reagent 'wine'.*valid choices: copper_sulfate, water"),
        ("{water: 70}", "{water: -1}", "contents_ml.water: input should be greater than 0, not -1"),
        ("kind: pad", "kind: rug", "unknown kind 'rug'.*valid choices: vessel, beaker"),
        ("kind: pad", "kind: pad, open: true", "a pad has no 'open'"),
        ("kind: pad", "kind: rack", "a rack comes in one size; leave 'diameter_m' out"),
        ("position_m: [0.5, -0.16]", "at: mixing_beaker", "a vessel cannot stand at a vessel"),
        ("position_m: [0.5, -0.16]", "at: rug", "labware.stock_beaker: unknown labware 'rug'"),
        ("stock_beaker: {at: mat}", "stock_beaker: {open: true}", "a vessel has no 'open'"),
        ("stock_beaker: {at: mat}", "stock_beaker: {at: mixing_beaker}", "cannot stand at a"),
        ("holds_ml: {water", "holds_ml: {wine", "goal.mixing_beaker: unknown reagent 'wine'"),
        ("height_m: 0.1\n", "height_m: .nan\n", "height_m"),
        ("height_m: 0.1\n", "height_m: 0,1\n", "height_m: write .0,1. with a decimal point"),
        ("id: pour_stock", "id: pick_stock", "two steps have the id 'pick_stock'"),
        ("  mat:", "  mixing_beaker:", "line 21: the key 'mixing_beaker' is given twice"),
        ("skill: pour,", "skill: pour, irreversible: no,", "a pour always has irreversible: true"),
        ("format: 1", "format: 2", "version 2 is not known"),
        ("name: pour", "name: [pour", r"mine.yaml, line \d"),
        (TEXT, "", "must hold keys and values"),
    ],
    ids=range(21),
)
def test_a_mistake_is_named_with_the_valid_choices(old, new, message):
    with pytest.raises(InputError, match=message):
        parse(Protocol, TEXT.replace(old, new, 1), "mine.yaml")


def test_step_names_are_enough_for_a_labs_own_executor():
    protocol = parse(
        Protocol, "name: x\nsteps: [{id: on}, {id: 010, duration_s: 040}, {id: 2}]", ""
    )
    assert [(step.id, step.duration_s) for step in protocol.steps] == [
        ("on", 0),
        ("010", 40),
        ("2", 0),
    ]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_saved_on_windows_reads_the_same(encoding, tmp_path):
    (tmp_path / "p.yaml").write_bytes(TEXT.replace("\n", "\r\n").encode(encoding))
    assert read_document(Protocol, tmp_path / "p.yaml") == load_scenario("pour")


def test_pasted_spaces_and_capitals_do_not_hide_a_pour():
    pasted = TEXT.replace("skill: pour", "skill: Pour").replace(" ", "\u00a0")
    assert parse(Protocol, pasted, "") == load_scenario("pour")


def test_hazards_follow_the_liquid():
    protocol = load_scenario("pour")
    assert hazards_at_stake(protocol, "pour_stock", "mixing_beaker") == []
    assert hazards_at_stake(protocol, "place_stock", "mixing_beaker") == ["toxic"]


@pytest.mark.parametrize(
    "typed", ["Pour.", "\uff50\uff4f\uff55\uff52", "\u201cpour\u201d", "pour\u200b"]
)
def test_a_pour_is_a_pour_however_it_is_typed(typed):
    step = Step(id="a", skill=typed)
    assert (step.skill, step.irreversible, step.safe_stop) == ("pour", True, "upright")


def test_a_labs_own_skill_that_is_named_like_a_pour_is_one_unless_it_says_otherwise():
    steps = [Step(id="a", skill=name) for name in ("pouring", "slow_decant", "vapour_trap")]
    assert [step.safe_stop for step in steps] == ["upright", "upright", "brake"]
    assert not Step(id="a", skill="pour_plate_pick", irreversible=False).irreversible
