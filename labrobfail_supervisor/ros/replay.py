"""Publishing recordings as if a camera saw them."""

import os
import time
from collections.abc import Callable, Iterator, Sequence
from itertools import count
from pathlib import Path

import rclpy
from rclpy.exceptions import NameValidationException
from rclpy.signals import SignalHandlerOptions
from sensor_msgs.msg import CompressedImage, Image

from labrobfail_supervisor.core.decoding import encode_jpeg
from labrobfail_supervisor.core.errors import InputError
from labrobfail_supervisor.core.frames import Pixels
from labrobfail_supervisor.files import share_directory
from labrobfail_supervisor.recordings.fields import Fields, time_fields
from labrobfail_supervisor.recordings.footage import is_video, read_footage
from labrobfail_supervisor.ros.messages import fill

DISCOVERY_S = 3.0


def replay(
    runs: Sequence[Path],
    topic: str,
    rate_hz: float,
    hold_s: float,
    loop: bool,
    on_run: Callable[[Path], None],
) -> int:
    """A video plays at its own speed; a picture is shown for `hold_s`. Gives the frames sent."""
    for run in runs:
        read_footage(run)
    profile = str(share_directory() / "config" / "fastdds_large_images.xml")
    if not any(f"{name}_DEFAULT_PROFILES_FILE" in os.environ for name in ("FASTRTPS", "FASTDDS")):
        os.environ["FASTRTPS_DEFAULT_PROFILES_FILE"] = os.environ[
            "FASTDDS_DEFAULT_PROFILES_FILE"
        ] = profile
    rclpy.init(args=[], signal_handler_options=SignalHandlerOptions.NO)
    try:
        node = rclpy.create_node("replay")
        kind = CompressedImage if topic.endswith("/compressed") else Image
        publisher = node.create_publisher(kind, topic, 2)
        give_up_s = time.monotonic() + DISCOVERY_S
        while not publisher.get_subscription_count() and time.monotonic() < give_up_s:
            time.sleep(0.02)
        sent = 0
        for _ in count() if loop else range(1):
            for run in runs:
                on_run(run)
                for pixels in _paced(run, rate_hz, hold_s):
                    header = {"stamp": time_fields(node.get_clock().now().nanoseconds)}
                    fields = _fields(_dithered(pixels, sent), kind is CompressedImage)
                    publisher.publish(fill(kind(), {"header": header, **fields}))
                    sent += 1
        return sent
    except NameValidationException as error:
        raise InputError(str(error)) from error
    finally:
        rclpy.shutdown()


def _paced(run: Path, rate_hz: float, hold_s: float) -> Iterator[Pixels]:
    began_s, repeats = time.monotonic(), max(round(hold_s * rate_hz), 1)
    for index, frame in enumerate(read_footage(run)):
        held = [(index * repeats + repeat) / rate_hz for repeat in range(repeats)]
        for due_s in [frame.captured_s] if is_video(run) else held:
            time.sleep(max(began_s + due_s - time.monotonic(), 0.0))
            yield frame.pixels
    time.sleep(1 / rate_hz)


def _dithered(pixels: Pixels, number: int) -> Pixels:
    """A live sensor never gives one picture twice, and a supervisor takes that for a hung driver.

    One corner flickers by a few grey levels, which is the least that survives JPEG.
    """
    copy = pixels.copy()
    corner = copy[:8, :8]
    corner[:] = corner.clip(4, 251) - 4 + 8 * (number % 2)
    return copy


def _fields(pixels: Pixels, compressed: bool) -> Fields:
    if compressed:
        return {"format": "rgb8; jpeg compressed bgr8", "data": encode_jpeg(pixels, 95)}
    height, width = pixels.shape[:2]
    size = {"height": height, "width": width, "step": 3 * width}
    return {**size, "encoding": "rgb8", "data": pixels.tobytes()}
