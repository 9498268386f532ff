"""A bag as a run: its cameras' frames in sets, among the messages that a supervisor listens to."""

import math
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from functools import cached_property, partial
from itertools import count
from pathlib import Path
from typing import Any

import numpy as np

from labrobfail_supervisor.cameras.decoding import Decoder
from labrobfail_supervisor.cameras.frames import Frame
from labrobfail_supervisor.core.errors import InputError
from labrobfail_supervisor.core.signals import GateState, StepEvent
from labrobfail_supervisor.core.verdict import Verdict
from labrobfail_supervisor.recordings.bag import CLIP_TOPIC
from labrobfail_supervisor.recordings.bag_cameras import bag_cameras
from labrobfail_supervisor.recordings.camera_liveness import CameraLiveness
from labrobfail_supervisor.recordings.fields import (
    TOPICS,
    from_message,
    read_joints,
    read_picture,
    time_ns,
)
from labrobfail_supervisor.recordings.pairing import Pair, Pairing
from labrobfail_supervisor.recordings.run import Run, Signal
from labrobfail_supervisor.recordings.storage.entries import BagEntry
from labrobfail_supervisor.recordings.storage.reader import BagReader, Index, bag_files
from labrobfail_supervisor.recordings.timeline import USUAL_PERIOD_NS, Times, taken_ns
from labrobfail_supervisor.recordings.tracks import LazyFrameSet

_JOINTS = "sensor_msgs/msg/JointState"
_NOT_MEASURED = re.compile("command|cmd|target|goal|desired|setpoint|reference|action|leader")
_SIGNALS = {f"labrobfail_supervisor/msg/{TOPICS[kind][1]}": kind for kind in (StepEvent, GateState)}
# As the journal stores a clip and as the console sends it. Older clips have no other mark.
_CLIP_NAME = re.compile(r"(\d{8}T\d{6}Z-\d+(-early)?|incident-.*-\d+ ?(\(\d+\))?)\.mcap")


class BagRun(Run):
    """A run read from a bag. With no `cameras` it has every camera in the bag."""

    def __init__(self, path: Path, cameras: Mapping[str, str]) -> None:
        super().__init__(str(path), {}, timed=True)
        self._bag = BagReader(path, self.warn)
        self._cameras = bag_cameras(self._bag, self.name, cameras, self.warn)
        self._image_topics = list(dict.fromkeys(self._cameras.values()))
        filled = {t.name: t.type for t in self._bag.topics.values() if t.messages}
        self.compressed = {topic for topic in self._image_topics if "Compressed" in filled[topic]}
        states = [name for name, kind in filled.items() if kind == _JOINTS]
        measured = [name for name in states if not _NOT_MEASURED.search(name)]
        joints = [name for name in states if name.endswith("joint_states")] or measured
        self._signals = [*joints, *(name for name, kind in filled.items() if kind in _SIGNALS)]
        self.has_joints = bool(joints)
        self.has_steps = StepEvent in map(_SIGNALS.get, filled.values())
        named_as_clip = any(_CLIP_NAME.fullmatch(file.name) for file in bag_files(path))
        self.complete = not named_as_clip and f"/{CLIP_TOPIC}" not in filled

    @property
    def duration_s(self) -> float | None:
        index, times_ns = self._timeline
        frames_ns = times_ns[index["topic"] < len(self._image_topics)]
        return float(np.ptp(frames_ns)) / 1e9 if len(frames_ns) else None

    def protocol_yaml(self) -> str:
        steps = [name for name, t in self._bag.topics.items() if _SIGNALS.get(t.type) is StepEvent]
        first = next(self._bag.entries(steps), None) if steps else None
        event = first and self._signal(first)
        return event.protocol_yaml if isinstance(event, StepEvent) else ""

    def verdicts(self) -> list[Verdict]:
        kind = f"labrobfail_supervisor/msg/{TOPICS[Verdict][1]}"
        topics, found = [name for name, t in self._bag.topics.items() if t.type == kind], []
        for entry in self._bag.entries(topics) if topics else ():
            with suppress(InputError):
                found.append(from_message(Verdict, self._bag.decode(entry)))
        return found

    @cached_property
    def _timeline(self) -> tuple[Index, Times]:
        index = self._bag.index([*self._image_topics, *self._signals])
        self.cut_short, times_ns = (
            self._bag.cut_short,
            taken_ns(index, self._image_topics, self.warn),
        )
        for number, topic in enumerate(
            self._image_topics if self.cut_short or self._bag.holed else ()
        ):
            lost_s = self._lost_s(topic, times_ns[index["topic"] == number])
            self.unreadable_s = max(self.unreadable_s, lost_s)
        return index, times_ns

    def _lost_s(self, topic: str, times_ns: Times) -> float:
        """What damage cost a camera, by its longest gap and by the count that the bag states."""
        gaps_s = [gap_ns / 1e9 for gap_ns in np.diff(np.sort(times_ns)).tolist()]
        period_s = float(np.median(gaps_s)) if len(gaps_s) else USUAL_PERIOD_NS / 1e9
        hole_s = max(gaps_s, default=0.0) - period_s if self._bag.holed else 0.0
        return max(hole_s, (self._bag.topics[topic].messages - len(times_ns)) * period_s)

    def _entries(self) -> Iterator[BagEntry]:
        """In the order in which they were taken, and with that time."""
        index, times_ns = self._timeline
        order = np.argsort(times_ns, kind="stable")
        for row, entry in zip(order, self._bag.fetch(index, order), strict=True):
            yield entry._replace(time_ns=int(times_ns[row]))

    def _read(self) -> Iterator[LazyFrameSet | Signal]:
        names = {topic: name for name, topic in self.cameras.items()}
        decoders, indices = {topic: Decoder(thorough=True) for topic in names}, count()
        liveness = {topic: CameraLiveness(topic, self.warn) for topic in names}
        index, times_ns = self._timeline
        start_ns = int(min(times_ns[index["topic"] < len(self._image_topics)], default=0))
        coming_s = {
            topic: map(float, np.sort(times_ns[index["topic"] == number] - start_ns) / 1e9)
            for number, topic in enumerate(self._image_topics)
        }
        pairing = Pairing[BagEntry]({topic: next(coming_s[topic], math.inf) for topic in names})
        last_s = 0.0

        def decode(pair: Pair[BagEntry]) -> dict[str, Frame]:
            frames = {}
            for topic, (each, shown_s) in pair.frames.items():
                camera, captured_s = liveness[topic], (each.time_ns - start_ns) / 1e9
                try:
                    message = self._bag.decode(each)
                    pixels = read_picture(message, decoders[topic])
                except InputError as error:
                    camera.on_damaged(captured_s, str(error))
                else:
                    frame = Frame(pixels, time_ns(message.header.stamp), captured_s)
                    camera.on_decoded(frame)
                    frames[names[topic]] = replace(frame, captured_s=shown_s)
            return frames

        for entry in self._entries():
            if (topic := entry.topic) not in names:
                yield from filter(None, [self._signal(entry)])
                continue
            liveness[topic].on_frame(last_s := (entry.time_ns - start_ns) / 1e9)
            if pair := pairing.add(topic, entry, last_s, next(coming_s[topic], math.inf)):
                for absent in names.keys() - pair.frames.keys():
                    liveness[absent].missed = True
                yield LazyFrameSet(next(indices), pair.time_s, partial(decode, pair))
        for camera in liveness.values():
            camera.end(last_s)

    def _signal(self, entry: BagEntry) -> Signal | None:
        try:
            kind = _SIGNALS.get(self._bag.topics[entry.topic].type)
            message = self._bag.decode(entry)
            signal: Any = from_message(kind, message) if kind else read_joints(message)
        except InputError as error:
            self.warn(f"{entry.topic}: {error}")
            return None
        value: Signal = signal
        return value
