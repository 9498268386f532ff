"""Writing a run as a rosbag2 MCAP bag, with the topics that it would have had live."""

import json
import shutil
from dataclasses import asdict, dataclass
from functools import cache
from pathlib import Path
from tempfile import mkdtemp
from types import TracebackType
from typing import Any, Self

import numpy as np
from rosbags.interfaces import Nodetype
from rosbags.rosbag2 import CompressionFormat, CompressionMode, StoragePlugin, Writer
from rosbags.typesys import Stores, get_types_from_msg, get_typestore
from rosbags.typesys.store import Typestore

from labrobfail_supervisor.cameras.names import without_transport
from labrobfail_supervisor.core.errors import InputError
from labrobfail_supervisor.core.signals import InspectionRequest, Joints
from labrobfail_supervisor.files import path_in_errors, rename_durably, share_directory
from labrobfail_supervisor.recordings.fields import (
    TOPICS,
    Fields,
    joint_fields,
    time_fields,
    to_fields,
)

PACKAGE = "labrobfail_supervisor"
REQUEST_TOPIC = "supervisor/inspection_request"
CLIP_TOPIC = "supervisor/incident_clip"


@dataclass(frozen=True)
class Picture:
    """One camera's frame as it travels."""

    camera: str
    stamp_ns: int
    jpeg: bytes

    @property
    def topic(self) -> str:
        return camera_topic(self.camera)

    @property
    def fields(self) -> Fields:
        header = {"stamp": time_fields(self.stamp_ns), "frame_id": self.camera}
        return {"header": header, "format": "rgb8; jpeg compressed bgr8", "data": self.jpeg}


class JointCommands(Joints):
    """The positions that the arm has been told to be in at that stamp."""


def camera_topic(camera: str) -> str:
    return f"camera/{camera}/image_raw/compressed"


def camera_of(topic: str) -> str:
    return without_transport(topic.removeprefix("/camera/"))


@cache
def typestore() -> Typestore:
    """Return ROS 2's standard message types and this package's."""
    store = get_typestore(Stores.ROS2_JAZZY)
    for path in (share_directory() / "msg").glob("*.msg"):
        store.register(get_types_from_msg(path.read_text(), f"{PACKAGE}/msg/{path.stem}"))
    return store


class BagWriter:
    """Writes a bag, which appears under its name only once it is whole."""

    def __init__(self, path: Path, compressed: bool = False) -> None:
        if path.exists():
            raise InputError(f"{path} exists already; a bag is never overwritten")
        path.parent.mkdir(parents=True, exist_ok=True)
        self._path = path
        self._partial = Path(mkdtemp(prefix=".partial-", dir=path.parent)) / path.name
        self._store = typestore()
        self._writer = Writer(self._partial, version=9, storage_plugin=StoragePlugin.MCAP)
        if compressed:
            self._writer.set_compression(CompressionMode.STORAGE, CompressionFormat.ZSTD)
        self._connections: dict[str, Any] = {}

    def __enter__(self) -> Self:
        self._writer.open()
        return self

    def __exit__(
        self, kind: type | None, error: BaseException | None, trace: TracebackType | None
    ) -> None:
        try:
            with path_in_errors(self._path):
                self._writer.close()
                if error is None:
                    rename_durably(self._partial, self._path)
        finally:
            shutil.rmtree(self._partial.parent)

    def add(self, message: object, time_ns: int) -> None:
        """Record a picture, joint states, or a value that has a topic. Others are left out."""
        if isinstance(message, Picture):
            self.write(message.topic, "sensor_msgs/msg/CompressedImage", message.fields, time_ns)
        elif isinstance(message, Joints):
            topic = "joint_commands" if isinstance(message, JointCommands) else "joint_states"
            self.write(topic, "sensor_msgs/msg/JointState", joint_fields(message), time_ns)
        elif type(message) in TOPICS:
            topic, name = TOPICS[type(message)]
            self.write(topic, f"{PACKAGE}/msg/{name}", to_fields(message), time_ns)

    def add_request(self, request: InspectionRequest, time_ns: int) -> None:
        """Record an inspection request, which live is a service call and on no topic."""
        fields = {"data": json.dumps(asdict(request))}
        self.write(REQUEST_TOPIC, "std_msgs/msg/String", fields, time_ns)

    def mark_as_clip(self, incident: int, time_ns: int) -> None:
        """Say that this is no whole run, in a way that outlasts a copy under another name."""
        self.write(CLIP_TOPIC, "std_msgs/msg/String", {"data": f"incident {incident}"}, time_ns)

    def write(self, topic: str, type_name: str, fields: Fields, time_ns: int) -> None:
        if topic not in self._connections:
            connection = self._writer.add_connection(f"/{topic}", type_name, typestore=self._store)
            self._connections[topic] = connection
        data = self._store.serialize_cdr(self._build(type_name, fields), type_name)
        with path_in_errors(self._path):
            self._writer.write(self._connections[topic], time_ns, data)

    def _build(self, type_name: str, fields: Fields) -> Any:
        layout = self._store.fielddefs[type_name][1]
        values = {name: self._value(form, fields.get(name)) for name, form in layout}
        return self._store.types[type_name](**values)

    def _value(self, form: Any, given: Any) -> Any:
        node, detail = form
        if node is Nodetype.NAME:
            return self._build(detail, given or {})
        if node is Nodetype.BASE:
            return given or ("" if detail[0] == "string" else 0)
        item_node, item = detail[0]
        if item_node is Nodetype.NAME or item[0] == "string":
            return [self._value(detail[0], part) for part in given or ()]
        if isinstance(given, bytes):
            return np.frombuffer(given, np.uint8)
        return np.array(given or (), item[0])
