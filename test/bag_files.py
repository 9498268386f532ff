"""Bags with whatever messages and times a test wants, written by `rosbags` and by `mcap`."""

from dataclasses import dataclass

import cv2
import numpy as np
from builders import EPOCH_NS
from mcap.writer import CompressionType
from mcap.writer import Writer as McapWriter
from rosbags import rosbag1, rosbag2
from rosbags.typesys import Stores, get_typestore

ROS1, ROS2 = get_typestore(Stores.ROS1_NOETIC), get_typestore(Stores.ROS2_JAZZY)
KINDS = ("mcap", "sqlite", "ros1", "ros1 bz2", "ros1 lz4", "ros1 mcap")


@dataclass
class Row:
    """Times are seconds from `EPOCH_NS`. The stamp is by default the time of recording."""

    topic: str
    fields: dict
    recorded_s: float
    stamp_s: float | None = None
    frame_id: str = "lens"


def raw(samples, encoding="rgb8"):
    height, width = samples.shape[:2]
    size = {"height": height, "width": width, "step": samples.nbytes // height, "is_bigendian": 0}
    return {**size, "encoding": encoding, "data": np.frombuffer(samples.tobytes(), np.uint8)}


def compressed(samples, form="png", before=b""):
    bgr = samples[..., ::-1] if samples.ndim == 3 else samples
    data = cv2.imencode(".jpg" if "jpeg" in form else ".png", bgr)[1].tobytes()
    return opaque(before + data, form)


def opaque(data, form):
    return {"format": form, "data": np.frombuffer(data, np.uint8)}


def joints(elbow):
    none = np.array([], float)
    return {
        "name": ["elbow"],
        "position": np.array([elbow], float),
        "velocity": none,
        "effort": none,
    }


def write_bag(path, rows, kind="mcap"):
    """Return what to open."""
    path.parent.mkdir(parents=True, exist_ok=True)
    if kind == "ros1 mcap":
        return _converted(path.with_suffix(".mcap"), rows)
    if store := ROS1 if kind.startswith("ros1") else None:
        writer = rosbag1.Writer(path := path.with_suffix(".bag"))
        writer.chunk_threshold = 20_000
        if compression := kind[5:].upper():
            writer.set_compression(writer.CompressionFormat[compression])
    else:
        plugin = rosbag2.StoragePlugin.MCAP if kind == "mcap" else rosbag2.StoragePlugin.SQLITE3
        writer, store = rosbag2.Writer(path, version=9, storage_plugin=plugin), ROS2
    with writer:
        connections = {}
        for row in rows:
            name, data = _serialised(row, store)
            if row.topic not in connections:
                connections[row.topic] = writer.add_connection(row.topic, name, typestore=store)
            writer.write(connections[row.topic], _ns(row.recorded_s), data)
    return path


def _converted(path, rows):
    """As `mcap convert` leaves a ROS 1 bag."""
    with path.open("wb") as file:
        writer, channels = McapWriter(file, 20_000, CompressionType.ZSTD), {}
        writer.start("ros1")
        for row in rows:
            name, data = _serialised(row, ROS1)
            if row.topic not in channels:
                schema = writer.register_schema(name.replace("/msg/", "/"), "ros1msg", b"")
                channels[row.topic] = writer.register_channel(row.topic, "ros1", schema)
            writer.add_message(channels[row.topic], _ns(row.recorded_s), data, 0)
        writer.finish()
    return path


def _ns(seconds):
    return EPOCH_NS + round(seconds * 1e9)


def _serialised(row, store):
    short = {"format": "CompressedImage", "height": "Image", "name": "JointState"}
    name = f"sensor_msgs/msg/{short[next(iter(row.fields))]}"
    stamp_ns = _ns(row.recorded_s if row.stamp_s is None else row.stamp_s)
    stamp = store.types["builtin_interfaces/msg/Time"](*divmod(stamp_ns, 10**9))
    header = store.types["std_msgs/msg/Header"](*[0] * (store is ROS1), stamp, row.frame_id)
    serialise = store.serialize_ros1 if store is ROS1 else store.serialize_cdr
    return name, bytes(serialise(store.types[name](header=header, **row.fields), name))
