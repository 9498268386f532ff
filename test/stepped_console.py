"""The real console over the stepped rig and its journal. The cell's time passes only when asked."""

import time
from contextlib import ExitStack, contextmanager
from threading import Event, Thread
from uuid import uuid4

from builders import picture
from journal_rig import FRONT, Client, JournalRig, soon

from labrobfail_supervisor.cameras.decoding import encode_jpeg
from labrobfail_supervisor.console.cell_view import CellView
from labrobfail_supervisor.console.config import CellConfig, ConsoleConfig
from labrobfail_supervisor.console.server import ConsoleServer
from labrobfail_supervisor.core.correction_text import request_detail
from labrobfail_supervisor.core.errors import InputError
from labrobfail_supervisor.core.signals import (
    GateState,
    InspectionAnswer,
    InspectionRequest,
    OperatorAction,
    Permit,
    Resumption,
    Stop,
)
from labrobfail_supervisor.protocol.cell_setup import CellSetup
from labrobfail_supervisor.recordings.fields import to_fields


class ConsoleRig(JournalRig):
    """Each operator's call lets `after_call_s` of the cell's time pass."""

    after_call_s = 0.5

    def __init__(self, folder, title="", **rig):
        self.cell_view = CellView(CellConfig(journal=folder, title=title), self, folder)
        self.latest, self.journal_health = {}, []
        super().__init__(folder, **rig)
        setup = CellSetup(cameras=FRONT, protocol=self.bench.protocol, intended=True)
        self.cell_view.cell.receive(setup, time.monotonic())
        self.run(0.5)

    def run(self, seconds):
        super().run(seconds)
        if self._ticks % 25 == 0 or seconds > 0.1:
            self.journal_health = [self.recorder.health()] if self.recorder else []

    def repeat(self, ended):
        while not ended.wait(0.03):
            for kind in (Permit, GateState):
                if kind not in self.lost:
                    self.cell_view.cell.receive(self.latest[kind], time.monotonic())
            self.cell_view.on_frame("front", lambda: encode_jpeg(picture(1, 320, 240)))
            self.cell_view.on_health(self.journal_health)

    def announce(self, event):
        self.pipeline.receive(self._wire(event), self.now)
        self.run(0.1)

    def stop_the_gate(self, operator, reason, gentle):
        pass

    async def call(self, service, fields, timeout_s):
        name = service.removeprefix("supervisor/")
        if Permit in self.lost:
            return None
        if name == "inspect":
            return self._inspect(fields)
        refusal, stop = "", self.stop
        try:
            self._act(name, fields["operator_name"], fields)
        except InputError as error:
            refusal = str(error)
        self.run(0.02)
        asked = (name, fields["operator_name"], request_detail(fields), not refusal, refusal)
        stop_id = (self.stop or stop).stop_id if self.stop or stop else ""
        self._wire(OperatorAction(self.wall.stamp_ns, uuid4().hex, *asked, stop_id))
        self.run(self.after_call_s)
        return {"accepted": not refusal, "reason": refusal}

    def _act(self, name, by, asked):
        responder, now = self.responder, self.now
        match name:
            case "request_stop":
                responder.stops.request(by, asked["reason"], asked["gentle"], now)
            case "acknowledge":
                responder.stops.latch.acknowledge(by)
            case "reset":
                self.pipeline.reset(by, asked["reason"], asked["override_s"], now)
            case "resume":
                responder.resume(by, Resumption(asked["action"]), now)
            case "set_mode":
                responder.set_maintenance(by, asked["mode"] == "maintenance", now)
            case "approve":
                decision = (asked["correction_id"], asked["approved"], asked["reason"])
                responder.decide_proposal(by, *decision, now)

    def _inspect(self, fields):
        self.pipeline.inspect(InspectionRequest("asked", **fields), self.now)
        self.messages.clear()
        self.until(lambda: self.sent(InspectionAnswer))
        return to_fields(self.sent(InspectionAnswer)[0]) | {"verdicts": []}

    def _wire(self, message):
        if isinstance(message := super()._wire(message), Permit | GateState | Stop):
            self.latest[type(message)] = message
            self.cell_view.cell.receive(message, time.monotonic())
        return message


@contextmanager
def console_rig(folder, **settings):
    """Gives the rig, with the console's `url` and a `client`."""
    with ExitStack() as stack:
        rig = ConsoleRig(folder, **settings)
        stack.callback(rig.close)
        stack.callback((ended := Event()).set)
        Thread(target=rig.repeat, args=[ended], daemon=True).start()
        server = ConsoleServer(ConsoleConfig(port=0), {"default": rig.cell_view})
        stack.callback(server.close)
        soon(lambda: rig.cell_view.journal)
        rig.url, rig.client = server.url, Client(server.url)
        yield rig
