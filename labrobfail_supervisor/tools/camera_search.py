"""Finding the cameras of a running cell, by what their topics carry."""

from functools import partial
from typing import Any

from labrobfail_supervisor.recordings.camera_topics import (
    Choice,
    Feed,
    carries_pictures,
    choose_cameras,
    sample_of,
)
from labrobfail_supervisor.ros.messages import SENSOR_QOS, interface
from labrobfail_supervisor.tools.cli_node import CliNode

SAMPLE_S = 2.5


def search_cameras(cli: CliNode) -> Choice:
    """Choose cameras from a few messages of each image topic in the node's namespace.

    A topic that stays silent still counts, unless its camera has another that does not.
    """
    within = cli.node.get_namespace().rstrip("/") + "/"
    feeds = {
        topic: Feed(kind)
        for topic, kind in cli.published().items()
        if topic.startswith(within) and carries_pictures(kind)
    }

    def sample(feed: Feed, message: Any) -> None:
        if not feed.known:
            feed.samples.append(sample_of(message))

    # Asked for the depth of a colour camera, a driver would only log an error for each frame.
    feeds = {topic: feed for topic, feed in feeds.items() if not topic.endswith("/compressedDepth")}
    subscriptions = [
        cli.node.create_subscription(interface(feed.type), topic, partial(sample, feed), SENSOR_QOS)
        for topic, feed in feeds.items()
        if not feed.known
    ]
    cli.wait(lambda: all(feed.known for feed in feeds.values()), SAMPLE_S)
    for subscription in subscriptions:
        cli.node.destroy_subscription(subscription)
    return choose_cameras(feeds)
