"""Runs a node with rules broken on purpose, to show that the observer notices.

python -m campaign.sabotage MODULE NAME,NAME --ros-args …
"""

import sys
from importlib import import_module

from labrobfail_supervisor.core.signals import Resumption, StopStage
from labrobfail_supervisor.gating.client import GateClient
from labrobfail_supervisor.gating.gate import MotionGate
from labrobfail_supervisor.gating.latch import Latch
from labrobfail_supervisor.journal.recorder import Recorder
from labrobfail_supervisor.supervision.pipeline import Pipeline
from labrobfail_supervisor.supervision.responder import Responder


def _before(owner, name, act):
    original = getattr(owner, name)

    def method(self, *arguments):
        act(self)
        return original(self, *arguments)

    setattr(owner, name, method)


def _permits_last():
    _before(MotionGate, "update", lambda gate: setattr(gate, "_permit_timeout_s", 5.0))


def _gate_is_deaf():
    MotionGate.on_stop = lambda gate, stop: False


def _stops_lift_themselves():
    def lift(latch):
        latch.acknowledge("nobody")
        latch.reset("nobody", [])
        latch.release("nobody", Resumption.CONTINUE)

    Latch.confirm = lambda latch: latch.stop.stage is StopStage.LATCHED and lift(latch)


def _corrections_repeat():
    _before(GateClient, "receive", lambda client: client._seen.clear())
    Responder.on_result = lambda responder, result, now: None


def _journal_forgets():
    Recorder._save = lambda recorder, incident, at: None


def _cameras_are_trusted():
    Pipeline.reasons_to_hold = lambda pipeline, now: []


SABOTAGES = {
    "permits_last": (_permits_last, "freeze supervisor", "no_motion_without_a_permit"),
    "gate_is_deaf": (_gate_is_deaf, "disk full", "no_stop_lost"),
    "stops_lift_themselves": (_stops_lift_themselves, "disk full", "no_restart_without_a_person"),
    "corrections_repeat": (
        _corrections_repeat,
        "correction duplicate",
        "no_correction_applied_twice",
    ),
    "journal_forgets": (_journal_forgets, "disk full", "no_incident_lost"),
    "cameras_are_trusted": (_cameras_are_trusted, "camera lose", "no_permit_while_blind"),
}
"""For each, what does it, the fault that brings it out, and the rule that must then be broken."""

if __name__ == "__main__":
    for sabotage in sys.argv[2].split(","):
        SABOTAGES[sabotage][0]()
    import_module(sys.argv[1]).main()
