"""Reads labelled runs, and draws their moments as the strips that the client would send."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import NoReturn

from labrobfail_supervisor.cameras.decoding import Decoder
from labrobfail_supervisor.cameras.frames import Frame, FrameSet, Pixels
from labrobfail_supervisor.cameras.names import IMAGE_TYPES
from labrobfail_supervisor.core.clock import START_NS
from labrobfail_supervisor.core.correction_text import LONGEST_SENTENCE
from labrobfail_supervisor.core.errors import InputError
from labrobfail_supervisor.core.signals import StepEvent
from labrobfail_supervisor.datagen.index import IndexEntry
from labrobfail_supervisor.datagen.store import read_data_set
from labrobfail_supervisor.detectors.vlm.prompt_format import PromptFormat
from labrobfail_supervisor.detectors.vlm.tiling import strip_jpeg
from labrobfail_supervisor.files import read_document
from labrobfail_supervisor.protocol.steps import Protocol
from labrobfail_supervisor.recordings.bag import camera_of
from labrobfail_supervisor.recordings.fields import TOPICS, from_message, time_ns
from labrobfail_supervisor.recordings.footage import read_footage
from labrobfail_supervisor.recordings.labels import LABELS, Failure, existing, read_labels
from labrobfail_supervisor.recordings.storage.reader import BagReader

FOOTAGE_PERIOD_S = 0.2


@dataclass(frozen=True)
class Clip:
    """One moment. It can `draw` its strip, and a bag's can give its views' `pictures`."""

    time_s: float
    event: StepEvent | None
    views: tuple[str, ...]
    draw: Callable[[], bytes]
    pictures: Callable[[], Mapping[str, Pixels]] = dict


@dataclass(frozen=True)
class LabelledRun:
    """A bag, footage by view, or clips, and a label. With no `keyframes_s` they are periodic."""

    source: Path | Mapping[str, Path] | list[Clip]
    protocol: Protocol | None
    failure: Failure | None
    keyframes_s: tuple[float, ...] = ()
    actions: tuple[Mapping[str, str], ...] = ()


Group = tuple[LabelledRun, ...]
"""Twins, or a run that has none. A group is learnt from in one step, and never divided."""


def read_groups(sources: Sequence[Path]) -> list[Group]:
    """Read each source: a data set's folder, a labels file, or a folder with one."""
    groups: list[Group] = []
    for source in sources:
        labels = source / LABELS if source.is_dir() else source
        if not source.exists():
            raise InputError(f"{source} does not exist")
        groups += _labelled(labels) if labels.exists() else _generated(source)
    return groups


def _generated(folder: Path) -> list[Group]:
    pairs: dict[str, list[LabelledRun]] = {}
    for entry in read_data_set(folder)[1]:
        keyframes_s = tuple(key.time_s for key in entry.keyframes)
        bag, actions = existing(folder / entry.bag, folder), tuple(entry.actions)
        run = LabelledRun(bag, entry.protocol, _failure_of(entry), keyframes_s, actions)
        pairs.setdefault(min(entry.id, entry.twin or entry.id), []).append(run)
    return [tuple(runs) for runs in pairs.values()]


def _failure_of(entry: IndexEntry) -> Failure | None:
    if entry.type is None or entry.severity is None:
        return None
    return Failure(
        type=entry.type,
        severity=entry.severity,
        onset_s=entry.onset_s or 0.0,
        harm_s=entry.harm_s,
        correction=entry.advice[:LONGEST_SENTENCE],
    )


def _labelled(path: Path) -> list[Group]:
    groups: list[Group] = []
    for recording in read_labels(path):
        run, file = recording.run, recording.protocol
        footage = {"camera": run} if run else recording.views
        source = run if run and (run / "metadata.yaml").exists() else footage
        protocol = read_document(Protocol, file) if file else None
        groups.append((LabelledRun(source, protocol, recording.failure),))
    return groups


def read_clips(run: LabelledRun, prompt_format: PromptFormat) -> list[Clip]:
    if isinstance(run.source, list):
        return run.source
    if isinstance(run.source, Path):
        # A data set's times count from its first joint state, which has a known stamp.
        clips = _of_bag(run.source, START_NS if run.keyframes_s else None, prompt_format)
    else:
        clips = _of_footage(dict(sorted(run.source.items())), prompt_format)
    if run.failure and not run.keyframes_s and run.failure.onset_s > clips[-1].time_s:
        name = run.source if isinstance(run.source, Path) else next(iter(run.source.values()))
        raise InputError(
            f"{name} ends at {clips[-1].time_s:g} s, before its onset_s of {run.failure.onset_s:g}"
        )
    return clips


def _of_bag(path: Path, start_ns: int | None, prompt_format: PromptFormat) -> list[Clip]:
    newest: dict[str, bytes] = {}
    sets: list[tuple[int, StepEvent | None, dict[str, bytes]]] = []
    event = None

    def refuse(damage: str) -> NoReturn:
        raise InputError(f"cannot read the bag {path}: {damage}")

    bag, step_topic = BagReader(path, refuse), "/" + TOPICS[StepEvent][0]
    images = [topic.name for topic in bag.topics.values() if topic.type in IMAGE_TYPES]
    wanted = {step_topic, *(name for name in images if name.startswith("/camera/"))}
    for entry in sorted(bag.entries(wanted), key=lambda entry: entry.time_ns):
        try:
            message = bag.decode(entry)
            step = from_message(StepEvent, message) if entry.topic == step_topic else None
        except InputError as error:
            refuse(str(error))
        if step:
            event = None if step.ends_run else step
        else:
            if not sets or camera_of(entry.topic) in newest:
                sets.append((time_ns(message.header.stamp), event, newest := {}))
            newest[camera_of(entry.topic)] = message.data.tobytes()
    if not sets:
        raise InputError(f"the bag {path} has no pictures on a topic under /camera/")
    views = tuple(sorted({view for _, _, jpegs in sets for view in jpegs}))

    def pictures(jpegs: Mapping[str, bytes]) -> dict[str, Pixels]:
        try:
            return {view: Decoder().compressed(data) for view, data in jpegs.items()}
        except InputError as error:
            raise InputError(
                f"the bag {path} must have only CompressedImage under /camera/, but has {error}"
            ) from error

    def draw(jpegs: Mapping[str, bytes]) -> bytes:
        frames = {view: Frame(pixels, 0, 0) for view, pixels in pictures(jpegs).items()}
        return strip_jpeg(FrameSet(0, frames), views, prompt_format)

    zero_ns = start_ns or sets[0][0]
    return [
        Clip(
            (stamp_ns - zero_ns) / 1e9, event, views, partial(draw, jpegs), partial(pictures, jpegs)
        )
        for stamp_ns, event, jpegs in sets
    ]


def _of_footage(files: Mapping[str, Path], prompt_format: PromptFormat) -> list[Clip]:
    """The views are taken to begin together, and the shortest ends the run."""
    clips = []
    for frames in zip(*(_thinned(file) for file in files.values()), strict=False):
        jpeg = strip_jpeg(
            FrameSet(0, dict(zip(files, frames, strict=True))), tuple(files), prompt_format
        )
        clips.append(Clip(frames[0].captured_s, None, tuple(files), partial(bytes, jpeg)))
    return clips


def _thinned(file: Path) -> Iterator[Frame]:
    """The frame that was showing at each tick, so that views of any rates keep in step."""
    ticks, shown = 0, None
    for frame in read_footage(file):
        while shown and ticks * FOOTAGE_PERIOD_S < frame.captured_s - 1e-6:
            yield Frame(shown.pixels, 0, ticks * FOOTAGE_PERIOD_S)
            ticks += 1
        shown = frame
    if shown:
        yield Frame(shown.pixels, 0, ticks * FOOTAGE_PERIOD_S)
