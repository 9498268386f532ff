"""The newest picture from each camera of a policy."""

import time
from collections.abc import Mapping
from contextlib import suppress
from functools import partial
from typing import Any

from labrobfail_supervisor.cameras.decoding import Decoder
from labrobfail_supervisor.cameras.frames import Pixels
from labrobfail_supervisor.cameras.health import CameraConfig
from labrobfail_supervisor.core.errors import InputError
from labrobfail_supervisor.recordings.fields import read_picture
from labrobfail_supervisor.ros import runtime
from labrobfail_supervisor.ros.camera_feeds import CameraFeeds


class PolicyCameras:
    """Subscribes to `topics`, which are by view. A picture is decoded only if it is asked for."""

    def __init__(self, node: Any, topics: Mapping[str, str]) -> None:
        self._newest = dict[str, tuple[float, Any]]()
        self._decoders = {view: Decoder() for view in topics}
        cameras = {view: CameraConfig(topic=topic) for view, topic in topics.items()}
        feeds = CameraFeeds(node, cameras, lambda view: partial(self._keep, view))
        feeds.follow_publishers()
        runtime.steady_timer(node, 1.0, feeds.follow_publishers)

    def since(self, time_s: float) -> dict[str, Pixels]:
        """Return the readable pictures that have come since that time on the monotonic clock."""
        pictures = {}
        for view, (came_s, message) in self._newest.items():
            with suppress(InputError):
                if came_s >= time_s:
                    pictures[view] = read_picture(message, self._decoders[view])
        return pictures

    def _keep(self, view: str, message: Any, info: Any) -> None:
        self._newest[view] = time.monotonic(), message
