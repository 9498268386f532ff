"""Subscribing to a cell's signals, and to the cameras that its supervisor names."""

from collections.abc import Callable, Iterable
from functools import partial
from typing import Any

import cv2
from pydantic import ValidationError
from rclpy.exceptions import NameValidationException
from rclpy.serialization import deserialize_message
from sensor_msgs.msg import CompressedImage, Image
from std_msgs.msg import String

from labrobfail_supervisor.cameras.decoding import Decoder, encode_jpeg, stored_encoding
from labrobfail_supervisor.cameras.jpeg_damage import JPEG
from labrobfail_supervisor.core.signals import Permit
from labrobfail_supervisor.protocol.cell_setup import SETUP_TOPIC, CameraFeed, CellSetup
from labrobfail_supervisor.recordings.bag import Picture
from labrobfail_supervisor.recordings.fields import read_picture, time_ns
from labrobfail_supervisor.ros import messages
from labrobfail_supervisor.ros.messages import LATCHED_QOS, SENSOR_QOS
from labrobfail_supervisor.ros.runtime import steady_timer

LONGEST_SIDE_PX = 1280

EncodeFrame = Callable[[], Picture]
"""Turns a frame into a JPEG, which is work that is spent only on the frames that are wanted."""


class CellSubscriber:
    """Passes on messages and frames. Frequent ones come at best effort, so no sender waits."""

    def __init__(
        self,
        node: Any,
        kinds: Iterable[type],
        take: Callable[[object], None],
        take_frame: Callable[[str, EncodeFrame], None],
    ) -> None:
        self._node, self._take, self._take_frame = node, take, take_frame
        self._cameras: dict[tuple[str, CameraFeed], Any] = {}
        self._awaited: set[tuple[str, CameraFeed]] = set()
        steady_timer(node, 1.0, self._subscribe)
        node.create_subscription(String, SETUP_TOPIC, self._on_setup, LATCHED_QOS)
        for kind in kinds:
            messages.subscribe(
                node, kind, take, self.refuse, SENSOR_QOS if kind is Permit else None
            )

    def refuse(self, error: Exception) -> None:
        self._node.get_logger().warning(str(error), throttle_duration_sec=10)

    def _on_setup(self, message: Any) -> None:
        try:
            setup = CellSetup.model_validate_json(message.data)
            for gone in self._cameras.keys() - setup.cameras.items():
                self._node.destroy_subscription(self._cameras.pop(gone))
            self._awaited = setup.cameras.items() - self._cameras.keys()
            self._subscribe()
        except (ValidationError, NameValidationException) as error:
            self.refuse(error)
        else:
            self._take(setup)

    def _subscribe(self) -> None:
        """A topic's type can change only once rclpy has freed the subscription of the old one."""
        awaited, self._awaited = self._awaited, set()
        for name, feed in awaited:
            kind = CompressedImage if feed.compressed else Image
            take = partial(self._on_frame, name, partial(_encode, kind, feed.view, Decoder()))
            try:
                self._cameras[name, feed] = self._node.create_subscription(
                    kind, feed.topic, take, SENSOR_QOS, raw=True
                )
            except RuntimeError:
                self._awaited.add((name, feed))

    def _on_frame(self, name: str, encode: Callable[[bytes], Picture], data: bytes) -> None:
        self._take_frame(name, partial(encode, data))


def _encode(kind: Any, view: str, decoder: Decoder, data: bytes) -> Picture:
    message = deserialize_message(data, kind)
    stamp_ns = time_ns(message.header.stamp)
    plain = kind is CompressedImage and stored_encoding(message.format) in ("", "bgr8", "mono8")
    if plain and (jpeg := message.data.tobytes()).startswith(JPEG):
        return Picture(view, stamp_ns, jpeg)
    pixels: Any = read_picture(message, decoder)
    if (scale := LONGEST_SIDE_PX / max(pixels.shape[:2])) < 1:
        pixels = cv2.resize(pixels, None, fx=scale, fy=scale)
    return Picture(view, stamp_ns, encode_jpeg(pixels))
