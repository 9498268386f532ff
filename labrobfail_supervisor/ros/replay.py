"""Publishing recordings as if cameras saw them."""

import time
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from itertools import count

from sensor_msgs.msg import CompressedImage, Image

from labrobfail_supervisor.core.decoding import encode_jpeg
from labrobfail_supervisor.core.errors import InputError
from labrobfail_supervisor.core.frames import FrameSet, Pixels
from labrobfail_supervisor.recordings.fields import Fields, time_fields
from labrobfail_supervisor.recordings.run import Run
from labrobfail_supervisor.ros import dds
from labrobfail_supervisor.ros.messages import fill
from labrobfail_supervisor.ros.visit import DISCOVERY_S, visit

USUAL_TOPIC = "camera/image_raw"


def replay(
    runs: Sequence[Run],
    topic: str,
    rate_hz: float,
    hold_s: float,
    loop: bool,
    tell: Callable[[str], None],
) -> dict[str, int]:
    """Videos and bags play at their own speed, pictures for `hold_s`. Gives the frames sent."""
    routes = [_routes(run, topic) for run in runs]
    sent = Counter({name: 0 for each in routes for name in each.values()})
    dds.use_profile(dds.LARGE_IMAGES)
    with visit("replay") as stay:
        kinds = {name: CompressedImage if name.endswith("/compressed") else Image for name in sent}
        outlets = {name: stay.node.create_publisher(kinds[name], name, 2) for name in sent}
        stay.wait(lambda: all(p.get_subscription_count() for p in outlets.values()), DISCOVERY_S)
        for _ in count() if loop else range(1):
            for run, topic_of in zip(runs, routes, strict=True):
                tell(f"Playing {run.name}")
                for frames in _paced(run, rate_hz, hold_s):
                    header = {"stamp": time_fields(stay.node.get_clock().now().nanoseconds)}
                    for view, frame in frames.frames.items():
                        name = topic_of[view]
                        pixels = _dithered(frame.pixels, sent[name])
                        fields = _fields(pixels, kinds[name] is CompressedImage)
                        outlets[name].publish(fill(kinds[name](), {"header": header, **fields}))
                        sent[name] += 1
                for warning in run.warnings:
                    tell(f"warning: {run.name}: {warning}")
    return dict(sent)


def _routes(run: Run, topic: str) -> dict[str, str]:
    if topic and len(run.cameras) > 1:
        views = ", ".join(run.cameras)
        raise InputError(f"{run.name} has the views {views}; choose one for --topic with --camera")
    return {view: topic or own or USUAL_TOPIC for view, own in run.cameras.items()}


def _paced(run: Run, rate_hz: float, hold_s: float) -> Iterator[FrameSet]:
    began_s, repeats = time.monotonic(), max(round(hold_s * rate_hz), 1)
    for index, frames in enumerate(each for each in run if isinstance(each, FrameSet)):
        held = [(index * repeats + repeat) / rate_hz for repeat in range(repeats)]
        for due_s in [frames.captured_s] if run.timed else held:
            time.sleep(max(began_s + due_s - time.monotonic(), 0.0))
            yield frames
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
