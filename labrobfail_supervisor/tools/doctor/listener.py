"""Collecting a cell's frames, joint states and signals for the doctor's checks."""

from collections import defaultdict, deque
from collections.abc import Mapping
from functools import partial
from typing import Any, NamedTuple, TypeVar

from diagnostic_msgs.msg import DiagnosticArray
from rclpy.qos import QoSProfile, ReliabilityPolicy
from sensor_msgs.msg import CompressedImage, Image, JointState

from labrobfail_supervisor.cameras.buffer import BufferConfig, FrameBuffer
from labrobfail_supervisor.cameras.decoding import Decoder
from labrobfail_supervisor.cameras.health import CameraConfig
from labrobfail_supervisor.cameras.sync import SyncConfig, Synchroniser
from labrobfail_supervisor.core.clock import Now
from labrobfail_supervisor.core.errors import InputError
from labrobfail_supervisor.core.signals import GateState, Permit, Stop
from labrobfail_supervisor.core.standstill import Standstill
from labrobfail_supervisor.recordings.fields import read_joints, read_picture, time_ns
from labrobfail_supervisor.ros import messages
from labrobfail_supervisor.ros.runtime import now_of
from labrobfail_supervisor.supervision.arm_monitor import JOINT_MAX_AGE_S

T = TypeVar("T")

# Deep, so that what is missing was lost on the way and not here.
_QOS = QoSProfile(depth=30, reliability=ReliabilityPolicy.BEST_EFFORT)


class Arrival(NamedTuple):
    at: Now
    stamp_ns: int
    size_bytes: int


class Listener:
    """Subscribes to a cell. Frames pass through a synchroniser, as in the supervisor."""

    def __init__(
        self, node: Any, cameras: Mapping[str, CameraConfig], sync: SyncConfig, joint_states: str
    ) -> None:
        self.node, self.joint_topic = node, joint_states
        self.sync, self.buffer = Synchroniser(cameras, sync), FrameBuffer(BufferConfig())
        self.arrivals: dict[str, list[Arrival]] = {name: [] for name in cameras}
        self.standstill = Standstill(JOINT_MAX_AGE_S)
        self.joint_times_s: list[float] = []
        self.faults: dict[str, str] = {}
        self._received = defaultdict[type, deque[Any]](lambda: deque(maxlen=200))
        for name, camera in cameras.items():
            kind = CompressedImage if camera.compressed else Image
            take = partial(self._on_image, name, Decoder())
            node.create_subscription(kind, camera.topic, take, _QOS)
        node.create_subscription(JointState, joint_states, self._on_joints, _QOS)
        node.create_subscription(DiagnosticArray, "/diagnostics", self._on_diagnostics, 10)
        for signal in (Permit, GateState, Stop):
            messages.subscribe(node, signal, self._received[signal].append, lambda error: None)

    def last(self, kind: type[T]) -> T | None:
        return self._received[kind][-1] if self._received[kind] else None

    def _on_image(self, name: str, decoder: Decoder, message: Any) -> None:
        now, stamp_ns = now_of(self.node), time_ns(message.header.stamp)
        self.arrivals[name].append(Arrival(now, stamp_ns, len(message.data)))
        try:
            frames = self.sync.add(name, read_picture(message, decoder), stamp_ns, now)
        except InputError as error:
            self.sync.cameras[name].reject(str(error), now)
            return
        if frames:
            self.buffer.add(frames, "")

    def _on_joints(self, message: Any) -> None:
        self.joint_times_s.append(now_s := now_of(self.node).monotonic_s)
        self.standstill.add(read_joints(message), now_s)

    def _on_diagnostics(self, message: Any) -> None:
        """Keeps what this cell's nodes say is wrong with their calls."""
        for status in message.status:
            ours = status.hardware_id == self.node.get_namespace()
            if ours and status.name.endswith((": devices", ": links")):
                self.faults[status.name] = status.message if status.level == b"\2" else ""
