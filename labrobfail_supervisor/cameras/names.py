"""What a camera is called, in a config, in a bag and in a model."""

import re
from collections.abc import Iterable

from labrobfail_supervisor.core.errors import InputError

LONE_VIEW = "camera"
IMAGE_TYPES = ("sensor_msgs/msg/CompressedImage", "sensor_msgs/msg/Image")
TRANSPORTS = ("compressed", "compressedDepth", "zstd", "theora", "ffmpeg", "foxglove", "h264")
"""The last part of a topic that image_transport makes from the one above it."""
_GENERIC = re.compile(
    rf"cameras?|colou?r|rgb|image(_(raw|rect|colou?r|rgb|mono|compressed))*|{'|'.join(TRANSPORTS)}|"
)
_ON_THE_HAND = re.compile("wrist|hand|gripper", re.IGNORECASE)


def is_on_the_hand(view: str) -> bool:
    """Return whether a camera's name says that it rides on the arm."""
    return bool(_ON_THE_HAND.search(view))


def view_name(topic: str) -> str:
    """Return a camera's short name: `/wrist/camera/color/image_raw` and `wrist` give `wrist`."""
    parts = [part for part in topic.split("/") if not _GENERIC.fullmatch(part)]
    return "/".join(dict.fromkeys(parts)) or LONE_VIEW


def same_camera(topic: str, other: str) -> bool:
    """Return whether two topics differ by no more than a namespace and a transport."""
    first, second = (f"/{view_name(each)}" for each in (topic, other))
    return first.endswith(second) or second.endswith(first)


def without_transport(topic: str) -> str:
    """Strip the image and transport parts: `front/image_raw/compressed` gives `front`."""
    return re.sub(r"(/image\w*)?(/compressed|/zstd)?$", "", topic)


def named_topics(entries: Iterable[str]) -> dict[str, str]:
    """Return the topics by camera name. Each entry is `name=topic`, or a topic alone."""
    cameras: dict[str, str] = {}
    for entry in entries:
        name, _, topic = entry.rpartition("=")
        name = name or without_transport(topic).strip("/") or topic
        if name in cameras:
            raise InputError(f"cameras: '{name}' is given twice; write each as name=topic")
        cameras[name] = topic
    return cameras
