"""The cameras of a bag."""

from collections.abc import Callable, Mapping
from functools import cache, partial

import numpy as np
from numpy.typing import NDArray

from labrobfail_supervisor.cameras.names import IMAGE_TYPES, same_camera
from labrobfail_supervisor.core.errors import InputError
from labrobfail_supervisor.recordings.camera_topics import (
    Choice,
    Content,
    Feed,
    TopicSample,
    carries_pictures,
    choose_cameras,
    sample_of,
)
from labrobfail_supervisor.recordings.fields import time_ns
from labrobfail_supervisor.recordings.storage.entries import BagEntry
from labrobfail_supervisor.recordings.storage.reader import BagReader

COMPARED_EVERY_NS = 2 * 10**8


def bag_cameras(
    bag: BagReader, name: str, wanted: Mapping[str, str], warn: Callable[[str], None]
) -> dict[str, str]:
    """Return the topics of the `wanted` cameras, or else of all, by view. Raises InputError."""
    images = [t.name for t in bag.topics.values() if t.messages and t.type in IMAGE_TYPES]
    exact = {
        view: [each for each in images if f"/{each}".endswith("/" + topic.strip("/"))]
        for view, topic in wanted.items()
    }
    found = Choice({}, {}, {}) if wanted and all(exact.values()) else _choose(bag)
    listed = (f"{t.name} ({t.type}, {t.messages})" for t in sorted(bag.topics.values()))
    left_out = [f"{topic} was left out: {why}" for topic, why in found.left_out.items()]
    contents = "; ".join([f"its topics are {', '.join(listed)}", *left_out])
    if not (found.cameras or any(exact.values())):
        raise InputError(f"the bag {name} has no colour camera's frames; {contents}")
    chosen = {}
    for view, topic in wanted.items():
        fitting = exact[view] or [t for t in found.cameras.values() if same_camera(t, topic)]
        if len(fitting) != 1:
            raise InputError(f"the bag {name} has no one camera '{topic}'; {contents}")
        chosen[view] = fitting[0]
    for warning in () if wanted else left_out:
        warn(warning)
    return chosen or found.cameras


def _choose(bag: BagReader) -> Choice:
    @cache
    def times_ns(topic: str) -> NDArray[np.int64]:
        index = bag.index([topic])
        stamped = len(np.unique(index["stamp_ns"])) > len(index) / 2
        return np.sort(index["stamp_ns" if stamped else "recorded_ns"])

    feeds = {
        topic.name: Feed(topic.type, topic.messages, times_ns=partial(times_ns, topic.name))
        for topic in bag.topics.values()
        if topic.messages and carries_pictures(topic.type)
    }
    unknown = {topic for topic, feed in feeds.items() if not feed.known}
    for entry in bag.entries(frozenset(unknown)) if unknown else ():
        if entry.topic in unknown:
            feeds[entry.topic].samples.append(_sample(bag, entry))
            unknown -= {entry.topic} if feeds[entry.topic].known else set()
        if not unknown:
            break
    if not (copies := choose_cameras(feeds).copies):
        return choose_cameras(feeds)
    # What begins as a copy is left out only if it stays one to the end.
    moments: dict[str, int] = {}
    for entry in bag.entries({*copies, *copies.values()}):
        try:
            message = bag.decode(entry)
        except InputError:
            continue
        moment = time_ns(message.header.stamp) // COMPARED_EVERY_NS
        if moment != moments.get(entry.topic):
            feeds[entry.topic].samples.append(sample_of(message))
        moments[entry.topic] = moment
    return choose_cameras(feeds)


def _sample(bag: BagReader, entry: BagEntry) -> TopicSample:
    try:
        return sample_of(bag.decode(entry))
    except InputError as error:
        return TopicSample(Content.UNREADABLE, trouble=str(error))
