"""Reads a data set's episodes frame by frame, each with its ground truth."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

from labrobfail_supervisor.cameras.decoding import Decoder
from labrobfail_supervisor.cameras.frames import Pixels
from labrobfail_supervisor.cameras.sim_mounts import CAMERAS
from labrobfail_supervisor.core.clock import START_NS
from labrobfail_supervisor.core.errors import InputError
from labrobfail_supervisor.core.signals import StepEvent
from labrobfail_supervisor.datagen.index import IndexEntry, read_index
from labrobfail_supervisor.recordings.bag import camera_topic
from labrobfail_supervisor.recordings.fields import (
    TOPICS,
    from_message,
    read_joints,
    read_picture,
    time_ns,
)
from labrobfail_supervisor.recordings.storage.reader import BagReader


@dataclass(frozen=True)
class Sample:
    """One moment of an episode.

    Attributes:
        time_s: On the clock of the label's times.
        images: An RGB picture for each view.
        joints: The measured positions, by name.
        commands: The positions that the controller had been told to be at, by name.
        event: The last step event, or None before the first.
    """

    time_s: float
    images: Mapping[str, Pixels]
    joints: Mapping[str, float]
    commands: Mapping[str, float]
    event: StepEvent | None


@dataclass(frozen=True)
class DataEpisode:
    """An episode of a data set. `label` is its line of the index, and `bag` its recording."""

    label: IndexEntry
    bag: Path

    def __iter__(self) -> Iterator[Sample]:
        """Yield each set of pictures. Raises InputError if any part of the bag is damaged."""

        def refuse(damage: str) -> None:
            raise InputError(f"{self.bag}: {damage}; run its `labrobfail generate` again")

        reader, decoder = BagReader(self.bag, refuse), Decoder()
        views = {f"/{camera_topic(view)}": view for view in CAMERAS}
        measured, commanded, steps = "/joint_states", "/joint_commands", f"/{TOPICS[StepEvent][0]}"
        # Joints come ten times as often as pictures, so only those that are wanted are decoded.
        latest, images = {}, {}
        for entry in reader.entries({*views, measured, commanded, steps}):
            if entry.topic not in views:
                latest[entry.topic] = entry
                continue
            message = reader.decode(entry)
            images[views[entry.topic]] = read_picture(message, decoder)
            if len(images) == len(views):
                yield Sample(
                    (time_ns(message.header.stamp) - START_NS) / 1e9,
                    images,
                    read_joints(reader.decode(latest[measured])).positions,
                    read_joints(reader.decode(latest[commanded])).positions,
                    from_message(StepEvent, reader.decode(latest[steps]))
                    if steps in latest
                    else None,
                )
                images = {}


def read_episodes(folder: str | Path) -> list[DataEpisode]:
    """Return the episodes of a data set from `labrobfail generate`. Only its index is read."""
    root = Path(folder).expanduser()
    return [DataEpisode(entry, root / entry.bag) for entry in read_index(root)]
