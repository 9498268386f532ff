"""Reading a recorded episode back, as the messages that a supervisor would have been sent."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from rosbags.rosbag2 import Reader

from labrobfail_supervisor.cameras.names import without_transport
from labrobfail_supervisor.core.errors import InputError
from labrobfail_supervisor.core.signals import Joints, StepEvent
from labrobfail_supervisor.recordings.bag import JointCommands, Picture, typestore
from labrobfail_supervisor.recordings.fields import TOPICS, from_message, read_joints, time_ns

_JOINTS = {"/joint_states": Joints, "/joint_commands": JointCommands}


def play_bag(path: Path, pictures_only: bool = False) -> Iterator[Picture | Joints | StepEvent]:
    """In the order of recording. Raises InputError if the bag cannot be read."""
    store, step_topic = typestore(), "/" + TOPICS[StepEvent][0]
    try:
        with Reader(path) as bag:
            wanted = [
                connection
                for connection in bag.connections
                if connection.topic.startswith("/camera/")
                or (connection.topic in (*_JOINTS, step_topic) and not pictures_only)
            ]
            for connection, _, data in bag.messages(wanted) if wanted else ():
                message = store.deserialize_cdr(data, connection.msgtype)
                yield _value(connection.topic, message)
    except Exception as error:
        raise InputError(f"cannot read the bag {path}: {error}") from error


def camera_of(topic: str) -> str:
    return without_transport(topic.removeprefix("/camera/"))


def _value(topic: str, message: Any) -> Picture | Joints | StepEvent:
    stamp_ns = time_ns(message.header.stamp)
    if topic in _JOINTS:
        return _JOINTS[topic](stamp_ns, read_joints(message).positions)
    if topic.startswith("/camera/"):
        return Picture(camera_of(topic), stamp_ns, message.data.tobytes())
    return from_message(StepEvent, message)
