import time
from contextlib import ExitStack
from threading import Event, Thread

import pytest
from builders import picture
from headless_browser import DESKTOP, chromium, open_page
from journal_rig import FRONT, Client, soon
from stepped_console import console_rig

from labrobfail_supervisor.cameras.decoding import encode_jpeg
from labrobfail_supervisor.console.cell_view import CellView
from labrobfail_supervisor.console.config import CellConfig, ConsoleConfig
from labrobfail_supervisor.console.server import ConsoleServer
from labrobfail_supervisor.core.signals import Permit
from labrobfail_supervisor.journal.store import Journal
from labrobfail_supervisor.protocol.cell_setup import CellSetup


class StandIn:
    """A cell that says what a test tells it to, and notes what it is asked."""

    def __init__(self, namespace, folder):
        self.journal = Journal(folder, create=True)
        self.cell_view = CellView(CellConfig(namespace=namespace, journal=folder), self, folder)
        self.says, self.films, self.asked = [CellSetup(cameras=FRONT), Permit(0, True)], True, []

    async def call(self, service, fields, timeout_s):
        self.asked.append((service, fields))
        return {"accepted": True, "reason": ""}

    def add(self, *incidents):
        with self.journal.change():
            return [self.journal.save(each) for each in incidents]

    def speak(self, ended):
        while not ended.wait(0.05):
            for message in self.says:
                self.cell_view.cell.receive(message, time.monotonic())
            if self.films:
                self.cell_view.on_frame("front", lambda: encode_jpeg(picture(1)))


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


@pytest.fixture
def browse(browser):
    """Gives a page, at which the operator has already typed their `name`."""

    def start(url, size=DESKTOP, name="night shift"):
        page = stack.enter_context(open_page(browser, url, size))
        if name:
            page.get_by_label("Your name").fill(name)
        return page

    with ExitStack() as stack:
        yield start


@pytest.fixture
def operating(tmp_path, browse):
    """Gives the stepped rig with its console, and that console's page unless `size` is None."""

    def start(size=DESKTOP, name="night shift", **settings):
        rig = stack.enter_context(console_rig(tmp_path / "journal", **settings))
        return rig, size and browse(rig.url, size, name)

    with ExitStack() as stack:
        yield start


@pytest.fixture
def serve(tmp_path):
    """Gives a client, with the `server` and the `cells`; `cell` is the first."""

    def start(namespaces=("",), **config):
        cells = [StandIn(name, tmp_path / f"journal{name}") for name in namespaces]
        for cell in cells:
            Thread(target=cell.speak, args=(ended,), daemon=True).start()
        server = ConsoleServer(
            ConsoleConfig(port=0, **config), {c.cell_view.name: c.cell_view for c in cells}
        )
        stack.callback(server.close)
        soon(lambda: all(cell.cell_view.journal and cell.cell_view.views for cell in cells))
        client = Client(server.url)
        client.server, client.cells, client.cell = server, cells, next(iter(cells), None)
        return client

    with ExitStack() as stack:
        stack.callback((ended := Event()).set)
        yield start
