"""The supervisor as a lifecycle node.

The detectors are imported only once the node exists, so that DDS finds its peers meanwhile.
"""

import re
from collections.abc import Mapping
from contextlib import ExitStack
from typing import TYPE_CHECKING, Any

from rclpy.exceptions import NameValidationException
from rclpy.lifecycle import LifecycleNode, TransitionCallbackReturn
from std_msgs.msg import String

from labrobfail_supervisor.cameras.names import view_name
from labrobfail_supervisor.core.errors import InputError
from labrobfail_supervisor.core.signals import Correction, OperatorAction, Permit, Stop
from labrobfail_supervisor.core.verdict import Verdict
from labrobfail_supervisor.protocol.cell_setup import SETUP_TOPIC, CameraFeed, CellSetup
from labrobfail_supervisor.protocol.steps import Protocol
from labrobfail_supervisor.ros.messages import (
    EARLIER_TOPIC,
    KEPT_QOS,
    LATCHED_QOS,
    LIFTED_TOPIC,
    Publishers,
)
from labrobfail_supervisor.ros.runtime import NODE_OPTIONS, read_parameters, run_node

if TYPE_CHECKING:
    from labrobfail_supervisor.ros.supervisor_wiring import SupervisorWiring
    from labrobfail_supervisor.supervision.config import SupervisorConfig


class SetupPublisher:
    """Publishes the cell's cameras, joint topic and protocol whenever they change."""

    def __init__(self, node: Any) -> None:
        self._node, self._setup = node, CellSetup()
        self._publisher = node.create_publisher(String, SETUP_TOPIC, LATCHED_QOS)

    def configure(
        self, config: "SupervisorConfig", protocol: Protocol | None, relayed: Mapping[str, str]
    ) -> None:
        resolve, cameras = self._node.resolve_topic_name, dict[str, CameraFeed]()
        for number, (name, camera) in enumerate(config.cameras.items(), 1):
            view = re.sub(r"[^\w/]", "_", view_name(camera.topic))
            taken = any(feed.view == view for feed in cameras.values())
            cameras[name] = CameraFeed(
                topic=resolve(relayed.get(name, camera.topic)),
                compressed=camera.compressed,
                view=f"{view}_{number}" if taken else view,
                required=camera.required,
            )
        setup = CellSetup(
            cameras=cameras,
            joint_states=resolve(config.joint_states),
            protocol=protocol,
            intended=config.protocol is not None,
        )
        self._send(setup)

    def follow(self, protocol: Protocol | None) -> None:
        if protocol is not self._setup.protocol:
            self._send(self._setup.model_copy(update={"protocol": protocol}))

    def leave(self) -> None:
        self._send(self._setup.model_copy(update={"leaving": True}))

    def _send(self, setup: CellSetup) -> None:
        self._setup = setup
        self._publisher.publish(String(data=setup.model_dump_json(exclude_unset=True)))


class SupervisorNode(LifecycleNode):  # type: ignore[misc]
    def __init__(self) -> None:
        super().__init__("supervisor", **NODE_OPTIONS)
        # It outlives a cleanup, so that a latched stop still reaches late subscribers.
        self.publisher = Publishers(self, Stop, Correction, Permit, Verdict, OperatorAction)
        self.lifted = Publishers(self, Stop, qos=KEPT_QOS, topic=LIFTED_TOPIC)
        self.earlier = self.create_publisher(String, EARLIER_TOPIC, KEPT_QOS)
        self.setup_publisher = SetupPublisher(self)
        self._parts = ExitStack()
        self._wiring: SupervisorWiring | None = None
        self._error = "configuring failed"
        from labrobfail_supervisor.ros.supervisor_parameters import SupervisorParameters

        if read_parameters(self, SupervisorParameters).autostart:
            if self.trigger_configure() != TransitionCallbackReturn.SUCCESS:
                raise InputError(self._error)
            self.trigger_activate()

    def on_configure(self, state: Any) -> Any:
        from labrobfail_supervisor.ros.supervisor_parameters import SupervisorParameters
        from labrobfail_supervisor.ros.supervisor_wiring import SupervisorWiring

        try:
            parameters = read_parameters(self, SupervisorParameters)
            self._wiring = SupervisorWiring(self, parameters, self._parts)
        except Exception as error:
            # rclpy would swallow the error and report only that the transition failed.
            expected = isinstance(error, InputError | NameValidationException)
            self._error = str(error) if expected else repr(error)
            if not self.get_parameter("autostart").value:
                self.get_logger().error(self._error)
            self.finish()
            return TransitionCallbackReturn.FAILURE
        return TransitionCallbackReturn.SUCCESS

    def on_activate(self, state: Any) -> Any:
        return self._set_active(True)

    def on_deactivate(self, state: Any) -> Any:
        return self._set_active(False)

    def on_cleanup(self, state: Any) -> Any:
        self.finish()
        return TransitionCallbackReturn.SUCCESS

    def on_shutdown(self, state: Any) -> Any:
        return self.on_cleanup(state)

    def finish(self) -> None:
        self._parts.close()
        self._wiring = None

    def _set_active(self, active: bool) -> Any:
        assert self._wiring is not None
        self._wiring.active = active
        return TransitionCallbackReturn.SUCCESS


def main() -> None:
    run_node(SupervisorNode)


if __name__ == "__main__":
    main()
