import copy
import re
from typing import Annotated

import pytest
import typer
from interface import graph, pin
from interface.schemas import model_keys
from interface.surface import DOCUMENTS, collect, commands
from pydantic import create_model

from labrobfail_supervisor.documents.schema import Section

ROOT = graph.ROOT
INTERFACE, HTTP = ((ROOT / f"docs/{name}.md").read_text() for name in ("interface", "http-api"))
# The other files are written only by programs.
MANUALS = {
    "supervisor config": ("config/supervisor.yaml", "config/guard.yaml"),
    "executor config": ("config/executor.yaml", "config/guard.yaml"),
    "guard config": ("config/guard.yaml",),
    "journal config": ("config/journal.yaml",),
    "console config": ("config/console.yaml",),
    "protocol": ("docs/protocols.md",),
    "labels": ("docs/vlm.md",),
}


@pytest.fixture(scope="module")
def surface():
    return collect()


def test_nothing_pinned_has_gone_or_changed(surface):
    assert pin.breaks(pin.read(), surface) == []


def test_everything_public_is_pinned(surface):
    assert pin.unpinned(pin.read(), surface) == [], f"add them with: {pin.COMMAND}"


def test_every_kind_of_document_and_node_is_collected():
    package, defined = ROOT / "labrobfail_supervisor", set()
    for path in package.rglob("*.py"):
        module = ".".join(path.relative_to(ROOT).with_suffix("").parts)
        found = re.findall(r"^class (\w+(?=\(Document\))|\w+Parameters\b)", path.read_text(), re.M)
        defined |= {(module, name) for name in found}
    models = (*DOCUMENTS.values(), *graph.PARAMETERS.values())
    collected = {(kind.__module__, kind.__name__) for model in models for kind in model.__mro__}
    assert len(defined) > 20
    assert defined - collected == set()


def code(text):
    return " ".join(re.findall(r"`([^`]*)`", text))


def rows(text, name):
    return code("".join(re.findall(rf"^\| `{re.escape(name)}\b.*", text, re.M)))


def section(title):
    return INTERFACE.partition(f"\n## {title}")[2].partition("\n## ")[0]


def listing(owner, members):
    """The text that must name them, and the names."""
    kind, _, name = owner.partition(" / ")[0].partition(" ")
    names = [each for each in members if " = " not in each and each != "body"]
    match kind:
        case "command":
            flags = [each for each in names if each != "--json" and each[0] in "-$"]
            return rows(section("Commands"), name), [name, *flags]
        case "launch":
            return code(section("Launch").partition("| Node |")[0]), [name, *names]
        case "parameters":
            return rows(section("Launch"), name.removeprefix("of ")), names
        case "node" | "roster":
            text = code(section("Topics")).replace("supervisor/", "")
            return text, [each.split()[-1].removeprefix("supervisor/") for each in names]
        case "message":
            return code(section("Topics")), [name.split()[0]]
        case "python":
            kind = name.partition(".")[0]
            return rows(section("Python"), kind), [kind, *(n for n in names if n[0].isalpha())]
        case "route":
            path = name.split()[1].removeprefix("/api/cells/{cell}/").removesuffix("/{cell}")
            path = path.format(number="ID", camera="CAMERA")
            return code(HTTP), [path, *(each.lstrip("?") for each in names)]
        case "reply":
            return code(HTTP), [each.rpartition(".")[2] for each in names]
        case "metrics":
            return code(HTTP), [each.removeprefix("labrobfail_") for each in names]
        case "file" if name in MANUALS:
            return "".join((ROOT / page).read_text() for page in MANUALS[name]), names
    assert kind in ("file", "values"), f"nothing says where the docs list {owner}"
    return "", []


def unlisted(surface):
    missing = []
    for owner, members in surface.items():
        text, names = listing(owner, members)
        words = set(re.findall(r"\w+" if owner.startswith("file") else r"[\w$/.-]*\w", text))
        missing += [f"{owner}: {name}" for name in names if name not in words]
    return missing


def test_everything_public_is_in_the_docs(surface):
    assert unlisted(surface) == []


def test_a_flag_counts_as_listed_only_in_its_own_commands_row():
    surface = {"command token": {"--role": "", "--seed": ""}, "command nap": {}}
    assert unlisted(surface) == ["command token: --seed", "command nap: nap"]


def a_command(function):
    app = typer.Typer()
    for name in ("pour", "rest"):
        app.command(name)(function)
    return {"command pour": commands(app)["command pour"]}


def test_a_removed_changed_or_newly_required_flag_is_noticed():
    def before(volume_ml: float = 5.0, slowly: bool = False, tries: int = 1): ...

    def after(
        into: Annotated[str, typer.Option()],
        volume_ml: float = 6.0,
        tries: str = "1",
        note: str = "",
    ): ...

    assert pin.breaks(a_command(before), a_command(after)) == [
        "command pour: --volume-ml was 'float, default 5', and is 'float, default 6'",
        "command pour: --slowly is gone",
        "command pour: --no-slowly is gone",
        "command pour: --tries was 'int, default 1', and is 'str, default \"1\"'",
        "command pour: --into is new and required",
    ]
    assert pin.breaks(a_command(before), {}) == ["command pour is gone"]


def test_a_new_section_may_have_required_keys_and_an_old_one_may_not():
    def config(pump, **more):
        pump = create_model("Pump", __base__=Section, **pump)
        return model_keys("file", create_model("Cell", pump=(pump | None, None), **more))

    rate, topic = {"rate_hz": (float, 2.0)}, {"topic": (str, ...)}
    valve = (create_model("Valve", **topic) | None, None)
    assert pin.breaks(config(rate), config(rate, valve=valve)) == []
    assert pin.unpinned(config(rate), config(rate, valve=valve)) == ["file / valve", "file: valve"]
    assert pin.breaks(config(rate), config(rate | topic)) == [
        "file / pump: topic is new and required"
    ]


def test_a_message_takes_no_new_field(surface):
    grown = copy.deepcopy(surface)
    grown["message Permit"]["note"] = "field 10, string"
    assert pin.breaks(surface, grown) == [
        "message Permit: note is new, and a message never changes"
    ]


def test_the_command_only_adds(tmp_path):
    (path := tmp_path / "pin.yaml").write_text("{}")
    first = {"command pour": {"--tries": "int, default 1"}}
    second = {
        "command pour": first["command pour"] | {"--note": "str, default null"},
        "metrics": {},
    }
    assert pin.extend(path, first) == ["command pour"]
    assert pin.extend(path, second) == ["metrics", "command pour: --note"]
    with pytest.raises(SystemExit, match="--note is gone"):
        pin.extend(path, first | {"metrics": {"new": "gauge"}})
    assert pin.read(path) == second
