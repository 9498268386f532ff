"""The HTTP surface, from the console's application in this process, with no socket."""

import re
import sqlite3
import time
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

from fastapi.testclient import TestClient
from interface.schemas import keys_of

from labrobfail_supervisor.console.app import make_app
from labrobfail_supervisor.console.cell_view import CellView
from labrobfail_supervisor.console.config import CellConfig, ConsoleConfig
from labrobfail_supervisor.core.signals import Permit, Resumption, Source, Stop, StopStage
from labrobfail_supervisor.journal.store import FILE
from labrobfail_supervisor.protocol.cell_setup import CameraFeed, CellSetup
from labrobfail_supervisor.protocol.steps import Protocol

CELL = "/api/cells/{cell}"
_READ = ("", "/incidents", "/incidents/{number}", "/shadow")
_STOP = Stop(1, "a", Source.OPERATOR, "operator", "a leak", covers=("a",))


def restore_journal(folder, version=1):
    with closing(sqlite3.connect(folder / FILE)) as db:
        db.executescript((Path(__file__).parents[1] / f"journal/format{version}.sql").read_text())


def http():
    with TemporaryDirectory() as folder:
        restore_journal(Path(folder))
        cell_view = _stopped_cell(Path(folder))
        client = TestClient(
            make_app({"default": cell_view}, {}, ConsoleConfig()), "http://127.0.0.1"
        )

        def get(path):
            return client.get(path.format(cell="default", number=1)).raise_for_status()

        found = _routes(get("/api/openapi.json").json())
        for path in _READ:
            found[f"reply of GET {CELL}{path}"] = _reply_keys(get(CELL + path).json())
        _tell(cell_view, replace(_STOP, stage=StopStage.RELEASED, resumption=Resumption.REDO))
        found[f"reply of GET {CELL}"] |= _reply_keys(get(CELL).json())
        columns = get(f"{CELL}/incidents.csv").text.lstrip("\ufeff").splitlines()[0].split(",")
        found[f"reply of GET {CELL}/incidents.csv"] = {
            name: f"column {number}" for number, name in enumerate(columns, 1)
        }
        return found | {"metrics": _metrics(get("/metrics").text)}


def _stopped_cell(folder):
    """So that every part of its state has something in it."""
    cell_view = CellView(CellConfig(journal=folder), None, folder)
    cell_view.follow_journal()
    cell_view.on_frame("front", bytes)
    feed = CameraFeed(topic="/front", compressed=False, view="front")
    protocol = Protocol(name="dose", steps=[{"id": "dose"}])
    permit = Permit(2, False, extra={"proposal": "b"})
    _tell(cell_view, CellSetup(cameras={"front": feed}, protocol=protocol), _STOP, permit)
    return cell_view


def _tell(cell_view, *messages):
    for message in messages:
        # From the future, so that it is still fresh however slowly this runs.
        cell_view.cell.receive(message, time.monotonic() + 3600)


def _routes(api):
    found, definitions = {}, api["components"]["schemas"]
    for path, methods in api["paths"].items():
        for method, operation in methods.items():
            owner = f"route {method.upper()} {path}"
            query = [each for each in operation.get("parameters", ()) if each["in"] == "query"]
            inputs = {f"?{each['name']}": each["schema"] for each in query}
            required = [f"?{each['name']}" for each in query if each["required"]]
            if body := operation.get("requestBody"):
                inputs["body"] = body["content"]["application/json"]["schema"]
                required += ["body"] * body.get("required", False)
            found |= keys_of(owner, {"properties": inputs, "required": required}, definitions)
    return found


def _reply_keys(value, prefix=""):
    if isinstance(value, list):
        return _reply_keys(value[0], prefix) if value else {}
    found = {}
    for key, inner in value.items() if isinstance(value, dict) else ():
        found |= {prefix + key: "key", **_reply_keys(inner, f"{prefix}{key}.")}
    return found


def _metrics(text):
    found = {}
    for name, kind in re.findall(r"^# TYPE (\w+) (\w+)", text, re.MULTILINE):
        labels = re.findall(r'(\w+)="', re.search(rf"^{name}{{.*", text, re.MULTILINE)[0])
        found[name] = f"{kind} by {', '.join(sorted(labels))}"
    return found
