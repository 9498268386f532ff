"""The processes of a cell under test, and the subscriptions that fill the observer's log."""

import json
import os
import sqlite3
import time
from contextlib import ExitStack, closing, contextmanager
from functools import partial
from pathlib import Path
from unittest.mock import patch

from diagnostic_msgs.msg import DiagnosticArray
from rclpy.qos import QoSProfile
from sensor_msgs.msg import JointState
from std_msgs.msg import Header, String
from vllm_standin import listing, serve, streamed

from campaign.hosts import Hosts
from campaign.observer import Log, no_incident_lost
from campaign.orders import DELIVERED, EVENTS, ORDERS, TRUE_FRAMES, TRUE_JOINTS, USUAL
from campaign.setups import processes_of
from labrobfail_supervisor import msg
from labrobfail_supervisor.ros.console_node import ANNOUNCEMENT
from labrobfail_supervisor.ros.messages import LATCHED_QOS
from labrobfail_supervisor.tools.cli_node import QUIET_S, open_cli_node
from labrobfail_supervisor.tools.processes import Child, end_all, private_domain

FINE = streamed('{"failure":false}')
CALIBRATED = "labrobfail:grid:256:32:untuned:threshold=0.5"
CAMERA_MAX_AGE_S = 0.5
PATIENCE_S, JOURNAL_PATIENCE_S = 60, 15
PERMIT_PERIOD_S = 0.06
"""At the most: it is due after 40 ms, and sent on the next 20 ms beat."""
_EVERY = QoSProfile(depth=1000)


class StuckError(Exception):
    """The cell does not get going again, even with an operator's help."""


class CampaignCell:
    """`forward` is given each correction, and by default delivers it at once."""

    def __init__(self, cli, folder, vlm, setup):
        self.node, self.folder, self.vlm, self.setup = cli.node, folder, vlm, setup
        self.hosts = Hosts(folder) if setup.hosts == 2 else None
        self.log, self.orders, self.processes, self.children = Log(), dict(USUAL), {}, {}
        self.journal_heard_s, self.supervisors = 0.0, []
        self.forward = self.deliver = self.node.create_publisher(
            msg.Correction, DELIVERED, 50
        ).publish
        self._cli, self._orders = cli, self.node.create_publisher(String, ORDERS, LATCHED_QOS)
        latched = QoSProfile(depth=1000, durability=LATCHED_QOS.durability)
        for kept, kind, topic in (
            (self.log.joints, JointState, TRUE_JOINTS),
            (self.log.frames, Header, TRUE_FRAMES),
            (self.log.events, String, EVENTS),
            (self.log.permits, msg.Permit, "supervisor/permit"),
            (self.log.stops, msg.Stop, "supervisor/stop"),
            (self.log.gates, msg.GateState, "supervisor/gate_state"),
            (self.log.steps, msg.Step, "supervisor/step"),
            (self.log.corrections, msg.Correction, "supervisor/correction"),
            (self.log.results, msg.CorrectionResult, "supervisor/correction_result"),
            (self.log.verdicts, msg.Verdict, "supervisor/verdict"),
        ):
            qos = latched if kind is msg.Stop else _EVERY
            self.node.create_subscription(kind, topic, partial(self._keep, kept), qos)
        self.node.create_subscription(DiagnosticArray, "/diagnostics", self._on_diagnostics, 10)

    def start(self, name):
        with patch.dict(os.environ, self.hosts.environment(name) if self.hosts else {}):
            self.children[name] = Child(self.processes[name], self.folder)

    def await_start(self, name, since_s):
        def heard(kept):
            return lambda: kept and kept[-1][0] > since_s

        signs = {
            "bench": heard(self.log.joints),
            "gate": heard(self.log.gates),
            "service": lambda: True,
            "supervisor": heard(self.log.permits),
            "journal": lambda: self.journal_heard_s > since_s,
            "console": lambda: ANNOUNCEMENT in self.children[name].log.read_text()[-200:],
        }
        self.wait(signs[name], f"the {name} to start")

    def order(self, **changes):
        self.orders |= changes
        self._orders.publish(String(data=json.dumps(self.orders)))

    def within(self, timeout_s, condition):
        return self._cli.wait(condition, timeout_s)

    def wait(self, condition, what):
        if not self.within(PATIENCE_S, condition):
            raise StuckError(f"waiting for {what}; the gate said: {self.gate and self.gate.reason}")

    def pause(self, seconds):
        self.within(seconds, lambda: False)

    @property
    def gate(self):
        return self.log.gates[-1][1] if self.log.gates else None

    @property
    def moving(self):
        (_, before), (_, after) = self.log.joints[-3], self.log.joints[-1]
        return max(abs(a - b) for a, b in zip(after.position, before.position, strict=True)) > 0.006

    @property
    def crashed(self):
        return [name for name, child in self.children.items() if child.popen.poll() is not None]

    def await_journal(self):
        """It gives way to the other processes, so on a busy machine it writes late."""

        def complete():
            self._read_journal()
            return not any(no_incident_lost(self.log, 0))

        self.within(JOURNAL_PATIENCE_S, complete)

    def _read_journal(self):
        with closing(sqlite3.connect(self.folder / "journal/journal.sqlite3")) as db:
            self.log.journal_stops = {name for (name,) in db.execute("SELECT stop_id FROM stops")}
            notes = "SELECT detail FROM notes WHERE what = 'correcting' AND incident IS NOT NULL"
            self.log.journal_corrections = [words for (words,) in db.execute(notes)]

    def _keep(self, kept, message, info):
        sent_s = info["source_timestamp"] * 1e-9
        if kept is self.log.permits and message.sender not in self.supervisors:
            self.supervisors.append(message.sender)
            missed = range(1, info["publication_sequence_number"])
            self.log.unheard_permits += [sent_s - n * PERMIT_PERIOD_S for n in missed]
        if kept is not self.log.verdicts or message.state == "failure":
            kept.append((sent_s, message))
        elif message.state == "ok" and message.detector != "rules":
            self.log.seen_ok.append((sent_s, message.detector, message.header.stamp))
        if kept is self.log.corrections:
            self.forward(message)

    def _on_diagnostics(self, array, info):
        if any(status.name.endswith(": journal") for status in array.status):
            self.journal_heard_s = info["source_timestamp"] * 1e-9


@contextmanager
def open_cell(folder, setup, seed, sim_time=False, sabotage=()):
    with ExitStack() as stack:
        stack.enter_context(private_domain())
        paths = [str(Path(__file__).parents[1]), *filter(None, [os.environ.get("PYTHONPATH")])]
        os.environ.update(PYTHONPATH=os.pathsep.join(paths))
        vlm = stack.enter_context(serve(FINE, listing("stand-in", CALIBRATED)))
        cell = CampaignCell(stack.enter_context(open_cli_node("observer")), folder, vlm, setup)
        stack.callback(time.sleep, QUIET_S)
        stack.callback(lambda: end_all(list(cell.children.values())))
        cell.processes = processes_of(setup, folder, seed, vlm.url, sim_time, sabotage)
        began_s = time.time()
        for name in cell.processes:
            cell.start(name)
        for name in cell.processes:
            cell.await_start(name, began_s)
        yield cell
