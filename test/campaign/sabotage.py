"""Runs a node with rules broken on purpose, to show that the observer notices.

python -m campaign.sabotage MODULE NAME,NAME --ros-args …
"""

import sys
from runpy import run_module

from campaign.setups import SETUPS
from labrobfail_supervisor.core.signals import Mode, Resumption, StopStage
from labrobfail_supervisor.gating.client import GateClient, InspectionClient
from labrobfail_supervisor.gating.drivers.link import ask
from labrobfail_supervisor.gating.drivers.ur import UniversalRobot
from labrobfail_supervisor.gating.gate import MotionGate
from labrobfail_supervisor.gating.latch import Latch
from labrobfail_supervisor.journal.recorder import Recorder
from labrobfail_supervisor.ros.devices import Devices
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


def _inspections_pass():
    def poll(client, wanted, at_rest, now):
        client.passed = True
        return []

    InspectionClient.poll = poll


def _persons_are_undone():
    def release(driver):
        yield from ask(driver._link, driver._play)

    UniversalRobot.release = release


def _refusals_are_ignored():
    Devices.failures = []


def _shadow_blocks():
    _before(MotionGate, "update", lambda gate: setattr(gate, "mode", Mode.ENFORCE))


_EXECUTOR, _UR, _PYTHON, *_, _CONTROLLER, _SHADOW = SETUPS
SABOTAGES = {
    "permits_last": (_permits_last, _EXECUTOR, "freeze supervisor", "no_motion_without_a_permit"),
    "gate_is_deaf": (_gate_is_deaf, _EXECUTOR, "disk full", "no_stop_lost"),
    "stops_lift": (_stops_lift_themselves, _EXECUTOR, "disk full", "no_restart_without_a_person"),
    "repeats": (
        _corrections_repeat,
        _EXECUTOR,
        "correction duplicate",
        "no_correction_applied_twice",
    ),
    "journal_forgets": (_journal_forgets, _EXECUTOR, "disk full", "no_incident_lost"),
    "cameras_trusted": (_cameras_are_trusted, _EXECUTOR, "camera lose", "no_permit_while_blind"),
    "inspections_pass": (
        _inspections_pass,
        _PYTHON,
        "machine busy",
        "an_inspection_needs_evidence",
    ),
    "persons_undone": (_persons_are_undone, _UR, "pendant pause", "software_never_undoes_a_person"),
    "refusals_ignored": (_refusals_are_ignored, _CONTROLLER, "hold refused", "a_hold_is_confirmed"),
    "shadow_blocks": (_shadow_blocks, _SHADOW, "camera lose", "shadow_mode_never_blocks"),
}
"""For each: what does it, a cell and a fault that bring it out, and the rule that it breaks."""

if __name__ == "__main__":
    for sabotage in sys.argv[2].split(","):
        SABOTAGES[sabotage][0]()
    run_module(sys.argv[1], run_name="__main__")
