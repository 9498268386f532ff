"""Which image topics are cameras, told from a few of their messages. Each camera counts once."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from enum import IntEnum
from typing import Any, NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from labrobfail_supervisor.cameras import decoding
from labrobfail_supervisor.cameras.depth import looks_like_depth, named_as_depth
from labrobfail_supervisor.cameras.frames import Pixels
from labrobfail_supervisor.cameras.health import is_covered
from labrobfail_supervisor.cameras.names import IMAGE_TYPES, TRANSPORTS, view_name
from labrobfail_supervisor.cameras.raw_image import DEPTH_ENCODINGS, raw_rgb, standard_spelling
from labrobfail_supervisor.core.errors import InputError
from labrobfail_supervisor.recordings.fields import time_ns

ENOUGH_SAMPLES = 3
UNSEEN_NS, START_NS = 250_000_000, 500_000_000
COPY_LEVELS, RELATED, ALIKE = 8, 0.5, 0.98
_VIDEO_TYPES = ("/Packet", "/FFMPEGPacket", "CompressedVideo", ".CompressedImage", ".RawImage")


class Content(IntEnum):
    """The better for a camera, the lower."""

    COLOUR = 0
    GREY = 1
    DEEP_GREY = 2
    DEPTH = 3
    NOTHING_YET = 4
    UNREADABLE = 5


class TopicSample(NamedTuple):
    """What one message holds. It has a grey thumbnail if that shows anything."""

    content: Content
    frame_id: str = ""
    stamp_ns: int = 0
    thumbnail: Pixels | None = None
    trouble: str = ""
    pixels: int = 0


@dataclass
class Feed:
    """An image topic and its samples. Live, `messages` stays 0, and it has no `times_ns`."""

    type: str
    messages: int = 0
    samples: list[TopicSample] = field(default_factory=list)
    times_ns: Callable[[], NDArray[np.int64]] | None = None

    @property
    def known(self) -> bool:
        """Whether more messages would tell no more."""
        last = self.samples[-ENOUGH_SAMPLES:]
        enough = sum(each.content is not Content.UNREADABLE for each in last) == ENOUGH_SAMPLES
        return enough or self.type not in IMAGE_TYPES or len(self.samples) == self.messages > 0

    @property
    def content(self) -> Content:
        unheard = Content.NOTHING_YET if self.type in IMAGE_TYPES else Content.UNREADABLE
        return min((each.content for each in self.samples), default=unheard)

    @property
    def trouble(self) -> str:
        return next((each.trouble for each in self.samples if each.trouble), "")


class Choice(NamedTuple):
    """Topics by view; why each that may be a further camera was left out; and copies' originals."""

    cameras: dict[str, str]
    left_out: dict[str, str]
    copies: dict[str, str]


def carries_pictures(message_type: str) -> bool:
    return message_type in IMAGE_TYPES or message_type.endswith(_VIDEO_TYPES)


def sample_of(message: Any) -> TopicSample:
    """Return what an `Image` or a `CompressedImage` holds."""
    try:
        samples = _samples(message)
    except InputError as error:
        stated = f" (its format is '{message.format:.40}')" if hasattr(message, "format") else ""
        return TopicSample(Content.UNREADABLE, trouble=f"{error}{stated}")
    if samples is None:
        return TopicSample(Content.DEPTH)
    if looks_like_depth(samples):
        return TopicSample(
            Content.DEPTH, trouble="it looks like depth; if it is not, give --camera"
        )
    pixels = decoding.Decoder().eight_bit(samples)
    thumbnail = np.asarray(cv2.resize(pixels, (32, 32), interpolation=cv2.INTER_AREA), np.uint8)
    grey = Content.GREY if samples.dtype == np.uint8 else Content.DEEP_GREY
    return TopicSample(
        Content.COLOUR if np.ptp(thumbnail, 2).any() else grey,
        message.header.frame_id,
        time_ns(message.header.stamp),
        None if is_covered(pixels) else np.asarray(cv2.cvtColor(thumbnail, cv2.COLOR_RGB2GRAY)),
        pixels=pixels.size // 3,
    )


def _samples(message: Any) -> Any:
    """None for depth. Only grey keeps more than 8 bits."""
    data = memoryview(message.data)
    if not hasattr(message, "format"):
        size = message.width, message.height, message.step
        raw = decoding.RawImage(data, message.encoding, *size, bool(message.is_bigendian))
    elif decoding.is_compressed_depth(data, message.format):
        return None
    elif unpacked := decoding.unpack_zstd(data, message.format):
        raw = unpacked
    elif (source := decoding.source_encoding(message.format)) in DEPTH_ENCODINGS:
        return None
    elif source.startswith("bayer") or (samples := decoding.read_samples(data)).dtype == np.uint8:
        return decoding.Decoder().compressed(data, message.format)
    else:
        return samples[..., ::-1]
    return None if standard_spelling(raw.encoding) in DEPTH_ENCODINGS else raw_rgb(*raw)


def choose_cameras(feeds: Mapping[str, Feed]) -> Choice:
    """Choose one topic for each camera: in colour, with all its frames, and compressed if so."""
    choice = Choice({}, {}, {})
    bases = {topic: _base(topic, feeds) for topic in feeds}
    depth = {topic for topic, feed in feeds.items() if _is_depth(topic, feed)}
    for topic in sorted(depth):
        if not named_as_depth(topic) and (doubt := feeds[topic].trouble):
            choice.left_out[topic] = doubt
    groups: list[list[str]] = []
    for topic in sorted(feeds, key=lambda topic: (feeds[topic].content, topic)):
        if topic in depth or (bases[topic] in depth and feeds[topic].content != Content.COLOUR):
            continue
        if own := next((g for g in groups if _one_camera(g[0], topic, bases, feeds)), None):
            own.append(topic)
        else:
            groups.append([topic])
    best = sorted((_best(group, feeds) for group in groups), key=lambda t: (feeds[t].type, t))
    usable = [topic for topic in best if feeds[topic].content is not Content.UNREADABLE]
    for topic in best:
        feed = feeds[topic]
        twins = [each for each in usable if each == topic or _is_copy(feed, feeds[each])]
        if topic not in usable:
            choice.left_out[topic] = feed.trouble or f"{feed.type} cannot be decoded"
        elif beside := next((each for each in usable if _pictures_depth_of(topic, each)), None):
            choice.left_out[topic] = f"it is named as the depth of {beside}"
        elif (original := _best(twins, feeds)) != topic:
            choice.copies[topic] = original
        else:
            names = (view_name(topic), _namespace(bases[topic]), topic.strip("/"), topic)
            choice.cameras[next(n for n in names if n and n not in choice.cameras)] = topic
    return choice._replace(cameras=dict(sorted(choice.cameras.items())))


def _base(topic: str, feeds: Mapping[str, Feed]) -> str:
    """The topic of the raw images that a transport's topic is made from."""
    parent, _, last = topic.rpartition("/")
    made = last in TRANSPORTS or (parent in feeds and _alike(feeds[topic], feeds[parent], ALIKE))
    return parent if made else topic


def _namespace(base: str) -> str:
    return base.rpartition("/")[0].strip("/")


def _is_depth(topic: str, feed: Feed) -> bool:
    """Some drivers call their depth `mono16`, and only its name is left to tell by."""
    return feed.content is Content.DEPTH or (
        feed.content in (Content.DEEP_GREY, Content.NOTHING_YET) and named_as_depth(topic)
    )


def _pictures_depth_of(topic: str, other: str) -> bool:
    """Depth that was made a picture for people is like any picture, but lies beside its camera."""
    parts = topic.split("/")
    first = next((n for n, part in enumerate(parts) if named_as_depth(part)), 0)
    return bool(first) and other.split("/")[:first] == parts[:first] and not named_as_depth(other)


def _one_camera(
    topic: str, other: str, bases: Mapping[str, str], feeds: Mapping[str, Feed]
) -> bool:
    """Under one namespace, the usual names are one camera's raw and rectified pictures."""
    first, second = bases[topic], bases[other]
    if first == second:
        return True
    if (view_name(first), _namespace(first)) != (view_name(second), _namespace(second)):
        return False
    return _alike(feeds[topic], feeds[other], RELATED)


def _alike(feed: Feed, other: Feed, least: float) -> bool:
    """True too where either shows nothing."""
    likeness = [
        np.corrcoef(one.thumbnail.ravel(), two.thumbnail.ravel())[0, 1]
        for one in feed.samples
        for two in other.samples
        if one.thumbnail is not None and two.thumbnail is not None
    ]
    return not likeness or not max(likeness) < least


def _best(topics: list[str], feeds: Mapping[str, Feed]) -> str:
    readable = [feeds[topic] for topic in topics if feeds[topic].content < Content.DEPTH]
    fullest = max(readable or [feeds[topics[0]]], key=lambda feed: feed.messages)

    def lack(topic: str) -> tuple[object, ...]:
        feed = feeds[topic]
        fewer = feed.messages < 0.9 * fullest.messages or _misses_a_part(feed, fullest)
        size = max((each.pixels for each in feed.samples), default=0)
        unusual = feed.type == IMAGE_TYPES[0] and not topic.endswith("/compressed")
        useless = max(feed.content, Content.DEPTH)
        return useless, fewer, feed.content, -size, unusual, feed.type, topic

    return min(topics, key=lack)


def _misses_a_part(feed: Feed, fullest: Feed) -> bool:
    """A recorder subscribes to one topic after the other, so the very start does not count."""
    if feed.messages >= fullest.messages or not (feed.times_ns and fullest.times_ns):
        return False
    own, theirs = feed.times_ns(), fullest.times_ns()
    if not (len(own) and len(theirs)):
        return False
    theirs = theirs[theirs >= theirs[0] + START_NS]
    near = np.searchsorted(own, theirs + UNSEEN_NS) - np.searchsorted(own, theirs - UNSEEN_NS)
    return not near.all()


def _is_copy(feed: Feed, other: Feed) -> bool:
    """Whether it shows the same pictures under the same headers, as a relay's topic does."""
    theirs = {(each.frame_id, each.stamp_ns): each.thumbnail for each in other.samples}
    differences = [
        cv2.absdiff(each.thumbnail, twin).max()
        for each in feed.samples
        if each.frame_id and each.stamp_ns and each.thumbnail is not None
        if (twin := theirs.get((each.frame_id, each.stamp_ns))) is not None
    ]
    return bool(differences) and max(differences) <= COPY_LEVELS
