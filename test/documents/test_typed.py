import math
import re
import unicodedata

import pytest

from labrobfail_supervisor.console.config import ConsoleConfig
from labrobfail_supervisor.core.errors import InputError
from labrobfail_supervisor.documents.schema import parse
from labrobfail_supervisor.execution.config import ExecutorConfig
from labrobfail_supervisor.files import read_document, share_directory
from labrobfail_supervisor.gating.calls import Device
from labrobfail_supervisor.gating.config import GuardConfig
from labrobfail_supervisor.journal.config import JournalConfig, read_journal_config
from labrobfail_supervisor.protocol.steps import Protocol
from labrobfail_supervisor.ros.gate_config import read_gate_config
from labrobfail_supervisor.supervision.config import SupervisorConfig

CONFIG = share_directory() / "config"
PROTOCOL = """\
name: Dilución
reagents:
  acid:
    must_not_receive:
      - água
  água:
labware:
  Bécher:
    kind: beaker
    contents_ml:
      acid: 5
  mat:
    kind: pad
  jar:
    at: mat
steps:
  - id: Verser
    skill: pour
    object: Bécher
    volume_ml: 5
goal:
  jar:
    holds_ml:
      acid: 4
"""
SAMPLES = {
    "protocol": (Protocol, PROTOCOL),
    **{
        name: (kind, re.sub(r" *#.*", "", (CONFIG / f"{name}.yaml").read_text()))
        for name, kind in [
            ("supervisor", SupervisorConfig),
            ("executor", ExecutorConfig),
            ("guard", GuardConfig),
            ("journal", JournalConfig),
            ("console", ConsoleConfig),
            ("presets/ur", Device),
        ]
    },
}
NAMES = "acid|água|Bécher|mat|jar|camera|controller|controller_manager|dashboard"
CHOICES = "shadow|auto|always|beaker|pad|pour|hold|stop|ParallelGripperCommand|true|false"
HABITS = {
    "windows": lambda text: "\ufeff" + text.replace("\n", "\r\n"),
    "tabs": lambda text: text.replace("\n  ", "\n\t"),
    "tabs between words": lambda text: text.replace(": ", ":\t").replace("\n", "\t\n"),
    "capital keys": lambda text: re.sub(
        rf"(?m)^[ -]*(?!(?:{NAMES}):)\w+:", lambda m: m[0].upper(), text
    ),
    "capital choices": lambda text: re.sub(rf": ({CHOICES})\b", lambda m: m[0].upper(), text),
    "units": lambda text: re.sub(
        r"(?m)_(m_s|rad_s|ml|s|m|hz|rad): [\d.]+$", lambda m: m[0] + m[1].replace("_", "/"), text
    ),
    "integers": lambda text: re.sub(r"(?m)\.0$", "", text),
}


def outcome(kind, text):
    try:
        return parse(kind, text, "mine.yaml")
    except InputError as error:
        return str(error)


@pytest.mark.parametrize("habit", HABITS)
@pytest.mark.parametrize("sample", SAMPLES)
def test_a_habit_of_typing_does_not_change_the_result(sample, habit):
    kind, text = SAMPLES[sample]
    assert outcome(kind, HABITS[habit](text)) == parse(kind, text, "")


@pytest.mark.parametrize("sample", SAMPLES)
def test_a_misspelt_or_repeated_key_is_named_with_its_line(sample):
    kind, text = SAMPLES[sample]
    lines = text.splitlines(keepends=True)
    keys = [(n, re.match(rf" *(?!(?:{NAMES}):)(\w+): .", line)) for n, line in enumerate(lines)]
    for n, key in [(n, found[1]) for n, found in keys if found][::4]:
        before, line, after = "".join(lines[:n]), lines[n], "".join(lines[n + 1 :])
        misspelt = outcome(kind, before + line.replace(key, key + "e", 1) + after)
        assert re.match(rf"mine.yaml, line {n + 1}: .*'{key}e' \(did you mean '{key}'", misspelt)
        for again in (line, line.replace(key, key.title(), 1)):
            repeated = outcome(kind, before + line + again + after)
            assert re.match(rf"mine.yaml, line {n + 2}: .*given twice", repeated)


@pytest.mark.parametrize(
    ("old", "new", "line", "cause"),
    [
        ("- água", "- agua", 5, "unknown reagent 'agua'"),
        ("kind: beaker", "Kind: bucket", 9, "unknown kind 'bucket'"),
        ("acid: 5", "acid: 0", 11, "greater than 0"),
        ("acid: 5", "base: 5", 11, "unknown reagent 'base'"),
        ("kind: pad", "kind: pad\n    Open: true", 14, "a pad has no 'open'"),
        ("at: mat", "at: Bécher", 15, "cannot stand at a beaker"),
        ("at: mat", "at: mat\n    slot: 2", 16, "no slots"),
        ("steps:", "  cup: {at: mat}\nsteps:", 16, "same seat"),
        ("- id: Verser", "- slot: 1", 17, "id: is required"),
        ("object: Bécher", "object: BÉCHER", 19, "labware 'BÉCHER' (did you mean 'Bécher'"),
        ("volume_ml: 5", "irreversible: No", 20, "a pour always has"),
        ("volume_ml: 5", "volume_ml: true", 20, "should be a number"),
        ("volume_ml: 5", "hazards: toxic", 20, "should be a list"),
        ("volume_ml: 5", "volume\u200b_ml: 5", 20, r"key 'volume\u200b_ml'"),
        ("volume_ml: 5", "volume_ml: \x07", 20, "U+0007 is not text"),
        ("volume_ml: 5", "volume_ml: !!int five", 20, "cannot be read as int"),
        ("    volume_ml", "\tvolume_ml", 20, "indent with spaces"),
        ("    contents_ml:\n      acid: 5", "\tform: variant\n   sample: a", 10, "with spaces"),
        ("    kind: beaker\n", "    sample: 'a'\n\t\t\tform: variant\n", 10, "not tabs"),
        ("goal:", "  - {id: b, volume_ml: 2,5}\ngoal:", 21, "a decimal point"),
        ("goal:", "  - id: Verser\ngoal:", 21, "two steps have the id"),
        ("goal:\n  jar", "goal:\n  jug", 22, "unknown labware 'jug'"),
        ("acid: 4", "1.1: 4\n      '1.1': 4", 25, "given twice, first in line 24"),
        ("acid: 4", "wine: 4", 24, "unknown reagent 'wine'"),
        ("  mat:", "  Be\u0301cher:\n  mat:", 12, "given twice, first in line 8"),
    ],
    ids=range(25),
)
def test_a_mistake_in_a_protocol_is_named_with_its_line(old, new, line, cause):
    message = outcome(Protocol, PROTOCOL.replace(old, new, 1))
    assert message.startswith(f"mine.yaml, line {line}: ")
    assert cause in message


def test_each_of_several_mistakes_has_its_own_line():
    text = "cameras:\n" + "".join(f"  c{n}: {{topic: t, max_age_s: 0}}\n" for n in range(6))
    message = outcome(SupervisorConfig, text + "detectors: {rules: }")
    assert re.findall(r"line (\d): cameras.c(\d)", message) == [
        (str(n + 2), str(n)) for n in range(5)
    ]
    assert message.endswith("and 1 more")


def test_a_check_of_a_whole_config_names_the_line_of_its_key():
    message = outcome(SupervisorConfig, "cameras: {c: {topic: t}}\n\ndetectors: {}")
    assert message.startswith("mine.yaml, line 3: detectors: name at least one")


def step_with(key, typed):
    return outcome(Protocol, f"name: x\nsteps:\n- id: a\n  {key}: {typed}")


@pytest.mark.parametrize(
    ("key", "typed", "meant"),
    [
        *(("volume_ml", each, 5) for each in ("5 mL", "5ml", "5 ML", "5\u202fml", "0.005 L")),
        *(("volume_ml", each, 0.25) for each in ("250 \u00b5L", "250\u03bcl", "2.5e2 uL", "25e-2")),
        ("duration_s", "1.5 min", 90),
        ("duration_s", "2h", 7200),
        ("duration_s", "300 ms", 0.3),
        ("rate_hz", "120 rpm", 2),
    ],
)
def test_a_unit_of_the_right_kind_is_converted(key, typed, meant):
    assert getattr(step_with(key, typed).steps[0], key) == meant


def test_units_reach_into_lists_and_follow_the_whole_ending_of_the_key():
    text = (
        "speed_m_s: 250 mm/s\narm: {tip_offset_m: [44mm, \u22121 cm, 0], tip_rpy_rad: [0, 0, 90°]}"
    )
    config = parse(ExecutorConfig, text, "")
    assert (config.speed_m_s, config.arm.tip_offset_m) == (0.25, (0.044, -0.01, 0))
    assert config.arm.tip_rpy_rad == pytest.approx((0, 0, math.pi / 2))
    assert parse(JournalConfig, "notify: {digest_h: 90 min}", "").notify.digest_h == 1.5
    assert "use m/s" in outcome(ExecutorConfig, "speed_m_s: 0.4 s")
    assert "does not fit" in outcome(ExecutorConfig, "gripper: {widest_m: 80 mM}")


@pytest.mark.parametrize(
    ("key", "typed"),
    [
        *(("volume_ml", each) for each in ("5 g", "5 mM", "5 mL/min", "1,000 mL", "1 000 mL")),
        *(("volume_ml", each) for each in ("5-6 mL", "1/2 mL", "5² mL", "mL", "1e999 mL")),
        *(("duration_s", each) for each in ("5 m", "5 mL", "1 min 30 s", "1h30", "1:30")),
        ("slot", "2 mL"),
    ],
)
def test_any_other_unit_is_refused(key, typed):
    assert step_with(key, typed).startswith(f"mine.yaml, line 4: steps[0].{key}: ")


def test_names_and_payloads_stay_as_they_were_typed():
    text = "name: x\nreagents: {CO: , Co: }\nsteps: [{ID: Add 5 mL, Description: 'A\tB'}]\t"
    protocol = parse(Protocol, text, "")
    assert list(protocol.reagents) == ["CO", "Co"]
    assert (protocol.steps[0].id, protocol.steps[0].description) == ("Add 5 mL", "A\tB")
    text = "Stop: [{Topic: Pump/Off, Type: a/msg/B, Payload: {Mode: Enforce, time_s: 5 min}}]"
    [call] = parse(Device, text, "").stop
    assert (call.topic, call.payload) == ("Pump/Off", {"Mode": "Enforce", "time_s": "5 min"})


def test_an_accent_that_is_encoded_in_two_ways_is_one_name():
    assert outcome(Protocol, PROTOCOL.replace("é", "e\u0301", 1)) == parse(Protocol, PROTOCOL, "")
    decomposed = parse(Protocol, unicodedata.normalize("NFD", PROTOCOL), "")
    assert decomposed.steps[0].object == next(iter(decomposed.labware)) == "Be\u0301cher"


def test_json_may_have_tabs_and_escaped_pairs():
    text = '{\n\t"name": "\\ud83e\\uddea",\n\t"steps": [\n\t\t{"id": "a"}\n\t]\n}'
    assert parse(Protocol, text, "").name == "\N{TEST TUBE}"


def test_tabs_are_refused_only_if_they_can_be_read_in_two_ways():
    text = "name: x\nlabware:\n\tjar:\n\t\tsample: a\nsteps:\n\t- id: a\n\t  object: jar"
    assert parse(Protocol, text, "") == parse(Protocol, text.replace("\t", "    "), "")
    text = "name: x\nlabware:\n  jar:\n\tsample:\nsteps: [{id: a}]"
    assert outcome(Protocol, text).startswith("mine.yaml, line 4: what belongs to what")


def test_a_file_in_another_encoding_is_refused_with_its_line(tmp_path):
    (tmp_path / "p.yaml").write_bytes(PROTOCOL.replace("ó", "o").encode("cp1252"))
    with pytest.raises(InputError, match="line 5: it is not UTF-8"):
        read_document(Protocol, tmp_path / "p.yaml")


def test_a_gates_config_is_told_apart_in_any_letter_case(tmp_path):
    (tmp_path / "gate.yaml").write_text("Mode: Enforce\nJoint Trajectory: arm")
    config = read_gate_config(tmp_path / "gate.yaml")
    assert config == ExecutorConfig(mode="enforce", joint_trajectory="arm")


def test_a_tilde_before_no_users_name_is_part_of_the_path(tmp_path):
    (tmp_path / "j.yaml").write_text("folder: ~my journal")
    assert read_journal_config(tmp_path / "j.yaml").folder == tmp_path / "~my journal"


@pytest.mark.parametrize("name", ["1.10", "1.0", "2.", ".5", "+4", "-0", "1.5e3", "007"])
def test_a_name_that_looks_like_a_number_stays_as_typed(name):
    text = f"""
name: {name}
reagents: {{{name}: {{hazards: [{name}]}}, 1.1: }}
labware: {{{name}: {{contents_ml: {{{name}: 2.50}}}}}}
steps: [{{id: {name}, object: {name}, duration_s: +1.50}}, {{id: 1.1}}]
"""
    protocol = parse(Protocol, text, "mine.yaml")
    assert (protocol.name, protocol.reagents[name].hazards) == (name, (name,))
    assert protocol.labware[name].contents_ml == {name: 2.5}
    assert [(s.id, s.object, s.duration_s) for s in protocol.steps] == [
        (name, name, 1.5),
        ("1.1", "", 0),
    ]


def test_a_number_in_a_payload_stays_a_number():
    text = (
        "stop_calls: [{topic: /x, type: std_msgs/msg/Float64MultiArray, payload: {data: [0.50]}}]"
    )
    config = parse(
        SupervisorConfig, f"cameras: {{a: {{topic: a}}}}\ndetectors: {{rules: }}\n{text}", ""
    )
    assert config.stop_calls[0].payload == {"data": [0.5]}


def test_json_may_escape_a_rare_character_as_a_pair():
    text = r'{"name": "\ud83e\uddea \\ud83e", "steps": [{"id": "a"}]}'
    assert parse(Protocol, text, "").name == "\U0001f9ea \\ud83e"


def test_too_many_values_are_refused_before_they_are_built():
    with pytest.raises(InputError, match="line 2: it has more than the limit of 250,000 keys"):
        parse(GuardConfig, f"mode: shadow\njoints: [{'a,' * 390_000}]", "mine.yaml")
