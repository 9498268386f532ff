"""The journal as a node. It is a process of its own, so that it outlives the supervisor."""

import math
import os
import time
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from diagnostic_msgs.msg import DiagnosticArray
from pydantic import ValidationError
from rclpy.node import Node
from rclpy.serialization import deserialize_message
from sensor_msgs.msg import JointState
from std_msgs.msg import String

from labrobfail_supervisor import msg
from labrobfail_supervisor.core.clock import Now
from labrobfail_supervisor.core.errors import InputError
from labrobfail_supervisor.core.health import Level
from labrobfail_supervisor.core.signals import Correction, Stop
from labrobfail_supervisor.documents.schema import Section
from labrobfail_supervisor.gating.sent_log import Sent
from labrobfail_supervisor.journal.cell_state import cell_name
from labrobfail_supervisor.journal.config import read_journal_config
from labrobfail_supervisor.journal.recorder import Recorder
from labrobfail_supervisor.protocol.cell_setup import CellSetup
from labrobfail_supervisor.recordings.fields import TOPICS, from_message, read_joints
from labrobfail_supervisor.ros import runtime
from labrobfail_supervisor.ros.cell_subscriber import CellSubscriber, EncodeFrame
from labrobfail_supervisor.ros.messages import (
    EARLIER_TOPIC,
    KEPT_QOS,
    LIFTED_TOPIC,
    SENSOR_QOS,
    diagnostics,
)

JOINT_PERIOD_S = 0.04
LAST_EVENT_WITHIN_S = 1.0


class JournalParameters(Section):
    config: Path | None = None
    folder: Path | None = None
    state_dir: Path | None = None


def _now() -> Now:
    return Now(time.monotonic(), time.time_ns())


class JournalNode(Node):  # type: ignore[misc]
    def __init__(self) -> None:
        super().__init__("journal", **runtime.NODE_OPTIONS)
        given = runtime.read_parameters(self, JournalParameters)
        config = read_journal_config(given.config)
        usual = runtime.state_folder(self, given.state_dir) / "journal"
        folder = (given.folder or config.folder or usual).expanduser().resolve()
        try:
            self._recorder = Recorder(folder, config, cell_name(self.get_namespace()), _now())
        except OSError as error:
            raise InputError(f"cannot keep the journal in {folder}: {error.strerror}") from error
        self._period_s, self._due_s = 1 / config.clips.rate_hz, dict[str | None, float]()
        self._joints: Any = None
        self._logged = "ok"
        self._subscriber = CellSubscriber(self, TOPICS, self._take, self._on_frame)
        for kind, message_type, topic in (
            (Correction, msg.Correction, TOPICS[Correction][0]),
            (Stop, msg.Stop, LIFTED_TOPIC),
        ):
            self.create_subscription(message_type, topic, partial(self._on_kept, kind), KEPT_QOS)
        self.create_subscription(String, EARLIER_TOPIC, self._on_earlier, KEPT_QOS)
        self._diagnostics = self.create_publisher(DiagnosticArray, "/diagnostics", 10)
        runtime.steady_timer(self, 0.1, lambda: self._recorder.tick(_now()))
        runtime.steady_timer(self, 1.0, self._diagnose)
        self.get_logger().info(f"the journal is in {folder}")

    def finish(self) -> None:
        """When the whole cell ends at once, the executor's abort is still to come."""
        runtime.spin_while(self, lambda: self._recorder.runs.awaits_its_end, LAST_EVENT_WITHIN_S)
        self._recorder.close(_now())

    def _take(self, message: object) -> None:
        topic = message.joint_states if isinstance(message, CellSetup) else ""
        if topic and topic != self._recorder.cell.setup.joint_states:
            if self._joints:
                self.destroy_subscription(self._joints)
            self._joints = self.create_subscription(
                JointState, topic, self._on_joints, SENSOR_QOS, raw=True
            )
        self._recorder.receive(message, _now())

    def _on_kept(self, kind: type[Correction | Stop], message: Any, info: Any) -> None:
        try:
            item, now = from_message(kind, message), _now()
        except InputError as error:
            self._subscriber.refuse(error)
        else:
            self._recorder.backfill.add(item, replace(now, stamp_ns=info["source_timestamp"]), now)

    def _on_earlier(self, message: Any) -> None:
        try:
            self._recorder.backfill.add_earlier(Sent.model_validate_json(message.data), _now())
        except ValidationError as error:
            self._subscriber.refuse(error)

    def _is_due(self, source: str | None, period_s: float) -> bool:
        """At that rate on average, though messages come a little early or late."""
        now_s, due_s = time.monotonic(), self._due_s.get(source, -math.inf)
        if now_s < due_s:
            return False
        self._due_s[source] = max(due_s, now_s - 0.9 * period_s) + period_s
        return True

    def _on_joints(self, data: bytes) -> None:
        if self._is_due(None, JOINT_PERIOD_S):
            self._recorder.receive(read_joints(deserialize_message(data, JointState)), _now())

    def _on_frame(self, camera: str, encode: EncodeFrame) -> None:
        if not self._is_due(camera, self._period_s):
            return
        try:
            now, picture = _now(), encode()
        except InputError as error:
            self._subscriber.refuse(error)
        else:
            self._recorder.receive(replace(picture, stamp_ns=picture.stamp_ns or now.stamp_ns), now)

    def _diagnose(self) -> None:
        health = self._recorder.health()
        self._diagnostics.publish(diagnostics(self, [health]))
        if health.message != self._logged and health.level is not Level.OK:
            self.get_logger().warning(health.message)
        self._logged = health.message


def main() -> None:
    os.nice(max(runtime.JOURNAL_NICENESS - os.nice(0), 0))
    runtime.run_node(JournalNode)


if __name__ == "__main__":
    main()
