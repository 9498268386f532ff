"""The part of `labrobfail run` that stops the arm. The campaign does the restarting itself.

It is not told when a process has ended, so it goes by their silence alone.
"""

import time
from pathlib import Path

from rclpy.node import Node

from labrobfail_supervisor.core.signals import GateState, Permit, Stop
from labrobfail_supervisor.journal.cell_state import CellState
from labrobfail_supervisor.ros import messages, runtime
from labrobfail_supervisor.ros.messages import SENSOR_QOS
from labrobfail_supervisor.supervision.config import read_config
from labrobfail_supervisor.tools.service.last_resort import LastResort


class LastResortNode(Node):
    def __init__(self):
        super().__init__("service", **runtime.NODE_OPTIONS)
        cell, config = CellState(), read_config(Path(self.get_parameter("config").value))
        for kind, qos in ((Permit, SENSOR_QOS), (GateState, SENSOR_QOS), (Stop, None)):
            messages.subscribe(self, kind, lambda m: cell.receive(m, time.monotonic()), print, qos)
        state_dir = Path(self.get_parameter("state_dir").value)
        LastResort(self, config, state_dir, cell, lambda *_: False, self.get_logger().warning)

    def finish(self):
        pass


if __name__ == "__main__":
    runtime.run_node(LastResortNode)
