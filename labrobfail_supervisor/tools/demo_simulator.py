"""A simulated cell that stays up, and is set up anew whenever the console's panel asks."""

import json
from collections.abc import Callable
from typing import Any

import rclpy
from rclpy.executors import SingleThreadedExecutor
from std_msgs.msg import String

from labrobfail_supervisor.core.errors import InputError, not_one_of
from labrobfail_supervisor.ros.cell_link import SIMULATOR_TOPIC
from labrobfail_supervisor.ros.messages import LATCHED_QOS
from labrobfail_supervisor.sim.faults import NO_FAULT, causes_of, disturbances_of, faults_of
from labrobfail_supervisor.sim.scenario import BUILT_IN, load_scenario
from labrobfail_supervisor.srv import StartProtocol
from labrobfail_supervisor.tools.cli_node import uninterrupted
from labrobfail_supervisor.tools.demo import DemoEnvironment


class Simulator:
    """Serves the panel, for the built-in scenarios and the demo's own, and never another file."""

    def __init__(self, environment: DemoEnvironment, tell: Callable[[str], None]) -> None:
        self._environment, self._tell = environment, tell
        names = dict.fromkeys([environment.arguments["scenario"], *BUILT_IN])
        self._protocols = {name: load_scenario(name) for name in names}
        self._catalogue = {
            name: {
                "description": protocol.description,
                "faults": [NO_FAULT, *faults_of(protocol), *disturbances_of(protocol)],
            }
            for name, protocol in self._protocols.items()
        }
        self._node = rclpy.create_node("simulator")
        self._state = self._node.create_publisher(String, SIMULATOR_TOPIC, LATCHED_QOS)
        self._node.create_service(StartProtocol, "simulator/start", self._serve)
        self._wanted: dict[str, str] | None = None
        self._now: dict[str, Any] = {}

    def run(self, fault: str) -> None:
        """Serve until Ctrl-C. It goes on if a process of the cell dies, which is worth seeing."""
        executor = SingleThreadedExecutor()
        executor.add_node(self._node)
        self._now = {key: self._environment.arguments[key] for key in ("scenario", "seed")}
        self._report(fault=fault, error="")
        try:
            while True:
                with uninterrupted():
                    executor.spin_once(timeout_sec=0.2)
                if wanted := self._wanted:
                    self._wanted = None
                    self._tell(f"{wanted['scenario']}, fault: {wanted['fault']}")
                    self._report(**wanted, error="")
                    self._environment.start_cell(wanted)
                self._check()
        except KeyboardInterrupt:
            self._node.destroy_node()

    def _check(self) -> None:
        try:
            for child in (*self._environment.cell, *self._environment.auxiliaries):
                child.check()
        except InputError as error:
            if not self._now["error"]:
                self._tell(str(error))
                self._report(error=str(error))

    def _report(self, **news: str) -> None:
        self._now |= news
        self._state.publish(
            String(data=json.dumps({"now": self._now, "scenarios": self._catalogue}))
        )

    def _serve(self, request: Any, response: Any) -> Any:
        extra, name = {pair.key: pair.value for pair in request.extra}, request.protocol
        fault, seed = extra.get("fault", NO_FAULT), extra.get("seed", "0")
        if name not in self._protocols:
            response.reason = not_one_of("scenario", name, self._protocols)
        elif fault not in (faults := self._faults(name)):
            response.reason = not_one_of(f"fault for {name}", fault, faults)
        elif not (seed.isascii() and seed.isdecimal()):
            response.reason = f"the seed must be a whole number, not '{seed}'"
        else:
            self._wanted, response.accepted = {"scenario": name, "fault": fault, "seed": seed}, True
        return response

    def _faults(self, name: str) -> list[str]:
        causes = (cause.name for cause in causes_of(self._protocols[name]))
        return list(dict.fromkeys([*self._catalogue[name]["faults"], *causes]))
