"""The console's panel for a simulated cell, which sets up a new bench whenever it is asked."""

import json
from collections.abc import Callable
from typing import Any

from std_msgs.msg import String

from labrobfail_supervisor.core.errors import not_one_of
from labrobfail_supervisor.ros.cell_link import SIMULATOR_TOPIC
from labrobfail_supervisor.ros.messages import LATCHED_QOS
from labrobfail_supervisor.ros.runtime import steady_timer
from labrobfail_supervisor.sim.faults import NO_FAULT, causes_of, disturbances_of, faults_of
from labrobfail_supervisor.sim.scenario import BUILT_IN, load_scenario
from labrobfail_supervisor.srv import StartProtocol
from labrobfail_supervisor.tools.service.node import ServiceNode
from labrobfail_supervisor.tools.service.running_cell import RunningCell


class SimulatorPanel:
    """Offers the built-in scenarios and the cell's own, and never another file."""

    def __init__(
        self, node: ServiceNode, running: RunningCell, tell: Callable[[str], None]
    ) -> None:
        self._node, self._running, self._tell = node, running, tell
        names = dict.fromkeys([running.plan.scenario, *BUILT_IN])
        self._protocols = {name: load_scenario(name) for name in names}
        self._catalogue = {
            name: {
                "description": protocol.description,
                "faults": [NO_FAULT, *faults_of(protocol), *disturbances_of(protocol)],
            }
            for name, protocol in self._protocols.items()
        }
        self._state = node.create_publisher(String, SIMULATOR_TOPIC, LATCHED_QOS)
        self._wanted: dict[str, str] | None = None
        self._now: dict[str, str] = {}
        node.create_service(StartProtocol, "simulator/start", self._serve)
        steady_timer(node, 0.1, self._tick)

    def _tick(self) -> None:
        running = self._running
        if wanted := self._wanted:
            self._wanted = None
            self._tell(f"{wanted['scenario']}, fault: {wanted['fault']}")
            running.new_bench({**wanted, "autostart": "true"})
        known = {**running.plan.first_episode, **running.episode}
        now = {key: known[key] for key in ("scenario", "seed", "fault")}
        failed = (f"the {it.name} {it.ending}" for it in running.core.values() if it.mistaken)
        if (now := now | {"error": next(failed, "")}) != self._now:
            self._now = now
            self._state.publish(String(data=json.dumps({"now": now, "scenarios": self._catalogue})))

    def _serve(self, request: Any, response: Any) -> Any:
        extra, name = {pair.key: pair.value for pair in request.extra}, request.protocol
        fault, seed = extra.get("fault", NO_FAULT), extra.get("seed", "0")
        if name not in self._protocols:
            response.reason = not_one_of("scenario", name, self._protocols)
        elif fault not in (faults := self._faults(name)):
            response.reason = not_one_of(f"fault for {name}", fault, faults)
        elif not (seed.isascii() and seed.isdecimal()):
            response.reason = f"the seed must be a whole number, not '{seed}'"
        elif self._node.busy:
            response.reason = "a switch is under way"
        else:
            self._wanted, response.accepted = {"scenario": name, "fault": fault, "seed": seed}, True
        return response

    def _faults(self, name: str) -> list[str]:
        causes = (cause.name for cause in causes_of(self._protocols[name]))
        return list(dict.fromkeys([*self._catalogue[name]["faults"], *causes]))
