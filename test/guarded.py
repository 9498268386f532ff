"""The guard's node beside a driver's stand-in, on a stepped clock. The test is the supervisor."""

import json
from dataclasses import replace

from drivers import STAND_INS
from std_msgs.msg import String

from labrobfail_supervisor.core.signals import GateState, Permit, Source, Stop, StopStage
from labrobfail_supervisor.protocol.cell_setup import SETUP_TOPIC, CellSetup
from labrobfail_supervisor.ros import messages
from labrobfail_supervisor.ros.guard_node import GuardNode
from labrobfail_supervisor.ros.runtime import steady_timer


class Guarded:
    """`gate` is the guard's latest state, and `health` what it says of its devices."""

    def __init__(self, graph, folder, preset, arm=None, names=(), **config):
        self.graph, self.run, self._folder = graph, graph.run, folder
        self.node = graph.node()
        self.arm = (arm or STAND_INS[preset])(self.node)
        self.run_id = ""
        self.allowed, self.step_id, self.gate, self.health, self._stops = True, "", None, "", 0
        devices = {"arm": {"preset": preset, "names": dict(names)}}
        (folder / "guard.yaml").write_text(
            json.dumps({"mode": "enforce", "devices": devices, **config})
        )
        self._outlet = messages.Publishers(self.node, Permit, Stop)
        self._roster = self.node.create_publisher(String, SETUP_TOPIC, messages.LATCHED_QOS)
        messages.subscribe(self.node, GateState, lambda state: setattr(self, "gate", state), print)
        self.node.create_subscription(None, "/diagnostics", self._on_diagnostics, 1)
        steady_timer(self.node, 0.04, self._permit)
        self.run(0.3)
        self.start()

    @property
    def rule(self):
        return self.gate.stop and self.gate.stop.rule

    def start(self, seconds=1.5):
        config, folder = str(self._folder / "guard.yaml"), str(self._folder)
        self.guard = self.graph.node(GuardNode, config=config, state_dir=folder)
        self.run(seconds)

    def end(self):
        self.guard.finish()
        self.graph.remove(self.guard)

    def set_going(self):
        self.arm.send_goal()
        self.run(0.6)
        return self.arm.moving

    def hold(self, seconds=0.6):
        self.allowed = False
        self.run(seconds)

    def release(self, seconds=1.2):
        self.allowed = True
        self.run(seconds)

    def stop(self, seconds=0.6, **fields):
        self._stops += 1
        stop = Stop(0, f"stop-{self._stops}", Source.SUPERVISOR, "critical_failure", "a failure")
        self._outlet.publish(replace(stop, **fields))
        self.run(seconds)

    def resume(self, seconds=1.2):
        self._outlet.publish(replace(self.gate.stop, stage=StopStage.RELEASED))
        self.release(seconds)

    def announce(self, protocol):
        self._roster.publish(
            String(data=CellSetup(protocol=protocol).model_dump_json(exclude_unset=True))
        )
        self.run(0.1)

    def _permit(self):
        self._outlet.publish(
            Permit(0, self.allowed, sender="s", run_id=self.run_id, step_id=self.step_id)
        )

    def _on_diagnostics(self, message):
        self.health = message.status[0].message
