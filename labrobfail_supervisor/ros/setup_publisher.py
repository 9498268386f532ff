"""Keeping the supervisor's roster up to date on its topic."""

import re
from typing import TYPE_CHECKING, Any

from std_msgs.msg import String

from labrobfail_supervisor.cameras.names import view_name
from labrobfail_supervisor.protocol.cell_setup import ROSTER_TOPIC, CameraFeed, CellSetup
from labrobfail_supervisor.protocol.steps import Protocol
from labrobfail_supervisor.ros.messages import LATCHED_QOS

if TYPE_CHECKING:
    from labrobfail_supervisor.supervision.config import SupervisorConfig


class SetupPublisher:
    def __init__(self, node: Any) -> None:
        self._node, self._setup = node, CellSetup()
        self._publisher = node.create_publisher(String, ROSTER_TOPIC, LATCHED_QOS)

    def configure(self, config: "SupervisorConfig", protocol: Protocol | None) -> None:
        resolve, cameras = self._node.resolve_topic_name, dict[str, CameraFeed]()
        for number, (name, camera) in enumerate(config.cameras.items(), 1):
            view = re.sub(r"[^\w/]", "_", view_name(camera.topic))
            taken = any(feed.view == view for feed in cameras.values())
            cameras[name] = CameraFeed(
                topic=resolve(camera.topic),
                compressed=camera.compressed,
                view=f"{view}_{number}" if taken else view,
            )
        joint_states = resolve(config.joint_states)
        self._send(CellSetup(cameras=cameras, joint_states=joint_states, protocol=protocol))

    def follow(self, protocol: Protocol | None) -> None:
        if protocol is not self._setup.protocol:
            self._send(self._setup.model_copy(update={"protocol": protocol}))

    def leave(self) -> None:
        self._send(self._setup.model_copy(update={"leaving": True}))

    def _send(self, setup: CellSetup) -> None:
        self._setup = setup
        self._publisher.publish(String(data=setup.model_dump_json(exclude_unset=True)))
