"""The guard as a ROS node."""

from pathlib import Path
from typing import Literal

from pydantic import ValidationError
from rclpy.node import Node
from std_msgs.msg import String

from labrobfail_supervisor.core.errors import InputError
from labrobfail_supervisor.core.signals import LONGEST_SAFE_STOP_S
from labrobfail_supervisor.documents.schema import Section
from labrobfail_supervisor.files import read_document
from labrobfail_supervisor.gating.config import GuardConfig
from labrobfail_supervisor.gating.guard import TICK_S
from labrobfail_supervisor.gating.standalone import StandaloneGuard
from labrobfail_supervisor.protocol.cell_setup import SETUP_TOPIC, CellSetup
from labrobfail_supervisor.ros import runtime
from labrobfail_supervisor.ros.device_caller import DeviceCaller
from labrobfail_supervisor.ros.gate_wiring import GateWiring
from labrobfail_supervisor.ros.messages import LATCHED_QOS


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
        self._caller, safe_stop = DeviceCaller(self), None
        if config.safe_stop:
            safe_stop = self._caller.add("safe_stop", config.safe_stop)
            safe_stop.within_s = LONGEST_SAFE_STOP_S
        self._core = StandaloneGuard(runtime.unique_name("guard"), config, safe_stop)
        self._wiring = GateWiring(
            self, "guard", self._core, config.joint_states, config.devices, given.state_dir
        )
        self._wiring.shadow_on_signal()
        self.create_subscription(String, SETUP_TOPIC, self._on_setup, LATCHED_QOS)
        runtime.steady_timer(self, TICK_S, self._tick)

    def finish(self) -> None:
        if self._caller.channels:
            self._core.leaving = True
            self._tick()
            runtime.spin_while(self, lambda: self._caller.channels[0].busy, LONGEST_SAFE_STOP_S + 1)
        self._wiring.close(hold=True)

    def _on_setup(self, message: String) -> None:
        try:
            self._core.receive(CellSetup.model_validate_json(message.data), runtime.now_of(self))
        except ValidationError:
            self.get_logger().error("the supervisor's description of the cell cannot be read")

    def _tick(self) -> None:
        now = runtime.now_of(self)
        self._caller.poll(now.monotonic_s)
        outputs = self._core.tick(now)
        self._wiring.follow(now)
        for output in outputs:
            self._wiring.send(output)


def main() -> None:
    runtime.run_node(GuardNode)


if __name__ == "__main__":
    main()
