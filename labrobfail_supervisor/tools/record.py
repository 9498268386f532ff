"""Recording live topics as a bag."""

import math
import time
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import Any

from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy
from rosbags.rosbag2 import StoragePlugin, Writer

from labrobfail_supervisor.cameras.names import IMAGE_TYPES
from labrobfail_supervisor.core.errors import InputError
from labrobfail_supervisor.recordings.bag import typestore
from labrobfail_supervisor.recordings.fields import TOPICS
from labrobfail_supervisor.ros import dds
from labrobfail_supervisor.ros.messages import interface
from labrobfail_supervisor.tools.camera_search import search_cameras
from labrobfail_supervisor.tools.cli_node import DISCOVERY_S, CliNode, interruptions, open_cli_node

DISCOVERY_PERIOD_S = 0.25
FIRST_FRAME_S = 10.0
QUEUE = 60


def record(
    out: Path,
    cameras: Sequence[str],
    joint_states: str,
    namespace: str,
    duration_s: float | None,
    tell: Callable[[str], None],
) -> dict[str, int]:
    """Record from the first frame on, and return the number of messages on each topic."""
    if out.exists():
        raise InputError(f"{out} exists already; a bag is never overwritten")
    dds.use_profile(dds.LARGE_IMAGES)
    with (
        open_cli_node("record", namespace) as cli,
        interruptions() as ended,
        ExitStack() as closing,
    ):
        chosen = _find_cameras(cli, cameras, tell)
        others = (joint_states, *(topic for topic, _ in TOPICS.values()))
        recorder = _BagRecorder(cli, out, [*chosen, *map(cli.resolve, others)], closing)
        if not cli.wait(lambda: ended or recorder.frames, FIRST_FRAME_S) or not recorder.frames:
            raise InputError(f"no frame came on {', '.join(chosen)}; try `labrobfail doctor`")
        tell(f"Recording {', '.join(chosen)}" + ("" if duration_s else "; Ctrl-C ends it"))
        cli.wait(lambda: ended, duration_s or math.inf)
    for topic in chosen:
        if not recorder.counts[topic]:
            tell(f"warning: no frame came on {topic}")
    return dict(recorder.counts)


def _find_cameras(cli: CliNode, wanted: Sequence[str], tell: Callable[[str], None]) -> list[str]:
    topics = [cli.resolve(topic) for topic in wanted]
    cli.wait(lambda: topics and cli.published().keys() >= set(topics), DISCOVERY_S)
    cli.wait(lambda: cli.published().keys() >= set(topics), FIRST_FRAME_S - DISCOVERY_S)
    images = {topic: kind for topic, kind in cli.published().items() if kind in IMAGE_TYPES}
    found = f"the image topics are: {', '.join(sorted(images)) or 'none'}"
    for topic in topics:
        if topic not in images:
            raise InputError(f"no camera publishes on {topic}; {found}")
    if topics:
        return topics
    choice = search_cameras(cli)
    for topic, why in choice.left_out.items():
        tell(f"warning: {topic} is left out: {why}")
    if not choice.cameras:
        raise InputError(f"no colour camera publishes under {cli.node.get_namespace()}; {found}")
    return list(choice.cameras.values())


class _BagRecorder:
    """Writes the bag in place, so that a recorder that is killed leaves what it had."""

    def __init__(self, cli: CliNode, out: Path, topics: list[str], closing: ExitStack) -> None:
        self.counts = Counter[str]()
        self.frames = 0
        self._cli, self._out, self._awaited, self._closing = cli, out, set(topics), closing
        self._writer: Writer | None = None
        self._connections: dict[str, Any] = {}
        self._early: dict[str, tuple[str, bytes]] = {}
        self._subscribe()
        cli.node.create_timer(DISCOVERY_PERIOD_S, self._subscribe)

    def _subscribe(self) -> None:
        """Subscribe to new topics, as reliably as their publishers allow."""
        for topic in sorted(self._awaited):
            offers = self._cli.node.get_publishers_info_by_topic(topic)
            if not offers or (kind := offers[0].topic_type) not in typestore().types:
                continue
            self._awaited.remove(topic)
            qos, offered = QoSProfile(depth=QUEUE), [offer.qos_profile for offer in offers]
            if any(each.reliability == ReliabilityPolicy.BEST_EFFORT for each in offered):
                qos.reliability = ReliabilityPolicy.BEST_EFFORT
            if all(each.durability == DurabilityPolicy.TRANSIENT_LOCAL for each in offered):
                qos.durability = DurabilityPolicy.TRANSIENT_LOCAL
            take = partial(self._take, topic, kind)
            self._cli.node.create_subscription(interface(kind), topic, take, qos, raw=True)

    def _take(self, topic: str, kind: str, data: bytes) -> None:
        self.frames += kind in IMAGE_TYPES
        self._early[topic] = kind, data
        if not self.frames:
            return
        if self._writer is None:
            writer = Writer(self._out, version=9, storage_plugin=StoragePlugin.MCAP)
            self._writer = self._closing.enter_context(writer)
        for name, (type_name, message) in self._early.items():
            if name not in self._connections:
                connection = self._writer.add_connection(name, type_name, typestore=typestore())
                self._connections[name] = connection
            self._writer.write(self._connections[name], time.time_ns(), message)
            self.counts[name] += 1
        self._early.clear()
