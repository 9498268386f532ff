"""The guard as a ROS node."""

from pathlib import Path
from typing import Literal

from rclpy.node import Node

from labrobfail_supervisor.core.errors import InputError
from labrobfail_supervisor.core.schema import Section
from labrobfail_supervisor.files import read_document
from labrobfail_supervisor.guarding.config import GuardConfig
from labrobfail_supervisor.guarding.guard import TICK_S, Guard
from labrobfail_supervisor.ros import runtime
from labrobfail_supervisor.ros.gate_wiring import GateWiring


class GuardParameters(Section):
    config: Path | None = None
    mode: Literal["enforce", "shadow"] | None = None
    state_dir: Path | None = None


class GuardNode(Node):  # type: ignore[misc]
    def __init__(self) -> None:
        super().__init__("guard", **runtime.NODE_OPTIONS)
        given = runtime.read_parameters(self, GuardParameters)
        config = read_document(GuardConfig, given.config) if given.config else GuardConfig()
        config = config.model_copy(update={"mode": given.mode or config.mode})
        if config.mode == "enforce" and not config.devices:
            raise InputError("a guard with no devices can hold nothing; list them in its config")
        self._core = Guard(runtime.unique_name("guard"), config)
        self._wiring = GateWiring(
            self, "guard", self._core, config.joint_states, config.devices, given.state_dir
        )
        runtime.steady_timer(self, TICK_S, self._tick)

    def finish(self) -> None:
        self._wiring.close(hold=True)

    def _tick(self) -> None:
        outputs = self._core.tick(now := runtime.now_of(self))
        self._wiring.follow(now)
        for output in outputs:
            self._wiring.send(output)


def main() -> None:
    runtime.run_node(GuardNode)


if __name__ == "__main__":
    main()
