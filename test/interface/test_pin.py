import copy
from typing import Annotated

import pytest
import typer
from interface import pin
from interface.schemas import model_keys
from interface.surface import collect, commands
from pydantic import create_model

from labrobfail_supervisor.documents.schema import Section


@pytest.fixture(scope="module")
def surface():
    return collect()


def test_nothing_pinned_has_gone_or_changed(surface):
    assert pin.breaks(pin.read(), surface) == []


def test_the_pin_holds_what_the_docs_show(surface):
    assert pin.documented(surface, pin.user_docs()) == pin.read(), f"run: {pin.COMMAND}"


def test_what_the_docs_do_not_show_is_not_pinned():
    shown = {"--volume-ml": "float, default 5", "--into": "str, required"}
    surface = {"command pour": shown | {"--volume": "float, default 5"}, "command nap": {}}
    assert pin.documented(surface, "pour --volume-ml 3") == {"command pour": shown}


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
    assert pin.breaks(config(rate), config(rate | topic)) == [
        "file / pump: topic is new and required"
    ]


def test_a_message_takes_no_new_field(surface):
    grown = copy.deepcopy(surface)
    grown["message Permit"]["note"] = "field 10, string"
    assert pin.breaks(surface, grown) == [
        "message Permit: note is new, and a message never changes"
    ]
