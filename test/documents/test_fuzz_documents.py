import re

from hypothesis import example, given
from hypothesis import strategies as st

from labrobfail_supervisor.console.config import ConsoleConfig
from labrobfail_supervisor.core.errors import InputError
from labrobfail_supervisor.documents.schema import parse
from labrobfail_supervisor.execution.config import ExecutorConfig
from labrobfail_supervisor.files import share_directory
from labrobfail_supervisor.gating.calls import Device
from labrobfail_supervisor.gating.config import GuardConfig
from labrobfail_supervisor.journal.config import JournalConfig
from labrobfail_supervisor.protocol.steps import Protocol
from labrobfail_supervisor.sim.scenario import BUILT_IN
from labrobfail_supervisor.supervision.config import SupervisorConfig

CONFIG = share_directory() / "config"
FILES = {
    "pour": (Protocol, BUILT_IN["pour"]),
    "tubes": (Protocol, BUILT_IN["sort_tubes"]),
    "supervisor": (SupervisorConfig, CONFIG / "supervisor.yaml"),
    "executor": (ExecutorConfig, CONFIG / "executor.yaml"),
    "guard": (GuardConfig, CONFIG / "guard.yaml"),
    "journal": (JournalConfig, CONFIG / "journal.yaml"),
    "console": (ConsoleConfig, CONFIG / "console.yaml"),
    "preset": (Device, CONFIG / "presets/ur.yaml"),
}
SYNTAX = [
    *"[]{},#'\"|>~\n\r\t\0\ufeff\ud800\x85",
    *("[]", "{}", ": ", "- ", "? ", "\n  ", "\n\t", "&a ", "*a", "<<: ", "---\n", "%YAML "),
    *(f"!!{tag} " for tag in ("int", "float", "bool", "timestamp", "binary", "set", "omap", "map")),
    *("0", "-1", "1e999", ".nan", "inf", "true", "null", "5 mL", "3mm", "2,5", "mat", "e\u0301"),
    *('"\\UFFFFFFFF"', '"\\ud800"', '"\\0"', "9" * 400, "http://[", "!!python/name:os.x "),
]
NAMES = st.text(st.characters(codec="utf-8", exclude_characters="\u00a0"), min_size=1)
SCRAPS = st.lists(st.sampled_from(SYNTAX) | st.text(max_size=2), max_size=4).map("".join)


def without_remarks(text):
    """The examples in remarks are made part of the file, so that their keys are reached too."""
    text = re.sub(
        r"(?m)^ *(devices|contacts|cells|remote_cells|stop_calls): [\[{][]}].*\n", "", text
    )
    text = re.sub(r"(?m)^( *)# ( *(- )?{?[a-z_][a-z_0-9]*(:[A-Z]\w*)?:( .*)?)$", r"\1\2", text)
    return re.sub(r"(?m)^ *#.*\n| +#.*", "", text)


TEXTS = {name: without_remarks(path.read_text()) for name, (_, path) in FILES.items()}
TEXTS["executor"] += "devices: {}\n"


@st.composite
def mutations(draw):
    name = draw(st.sampled_from(list(FILES)))
    words = re.findall(r"[\w./-]+|\s+|.", TEXTS[name])
    for _ in range(draw(st.integers(1, 2))):
        values = [n for n in range(2, len(words)) if words[n - 2] == ":"]
        at = draw(st.sampled_from(values) | st.integers(0, len(words) - 1))
        other = st.sampled_from(words) | st.just(words[at].upper())
        words[at] = draw(SCRAPS | other | SCRAPS.map(words[at].__add__))
    return name, "".join(words)


def check(name, text):
    kind = FILES[name][0]
    try:
        document = parse(kind, text, "mine.yaml")
    except InputError as error:
        line = re.match(r"mine.yaml, line (\d+): \S", str(error))
        assert 1 <= int(line[1]) <= len(text.splitlines()) + 1
        assert str(error).encode()
        return
    if kind is Protocol:
        named = {
            each for step in document.steps for each in (step.object, step.source, step.target)
        }
        assert named - {""} <= document.labware.keys()
        assert len({step.id for step in document.steps}) == len(document.steps)
        assert all(step.irreversible for step in document.steps if step.skill == "pour")
    assert kind.model_validate(document.model_dump(exclude_unset=True)) == document


def test_the_files_that_are_mutated_are_valid():
    for name, (kind, _) in FILES.items():
        assert parse(kind, TEXTS[name], name).model_fields_set


@given(mutations())
def test_a_mutated_file_is_valid_or_refused_with_a_line(mutation):
    check(*mutation)


@given(st.sampled_from(list(FILES)), st.text() | st.lists(SCRAPS, max_size=5).map("".join))
@example("pour", 'name: "\\UFFFFFFFF"')
@example("pour", "name: !!timestamp x")
@example("pour", "name: !!bool x")
def test_any_text_is_valid_or_refused_with_a_line(name, text):
    check(name, text)


@given(NAMES, st.floats(min_value=0, exclude_min=True, allow_infinity=False))
@example("\x7f \x85 \u2028 \uffff", 1e-7)
def test_the_supervisor_reads_the_protocol_that_the_executor_announces(name, volume_ml):
    steps = [{"id": name, "object": name, "volume_ml": volume_ml}]
    protocol = Protocol(name=name, labware={name: {}}, steps=steps)
    assert parse(Protocol, protocol.model_dump_json(exclude_unset=True), "") == protocol
