"""Runs and records one episode, and gives its files, its keyframes and its row of the index."""

from collections import defaultdict
from collections.abc import Sequence
from contextlib import closing
from dataclasses import asdict, dataclass
from itertools import groupby
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from labrobfail_supervisor.cameras.decoding import Decoder, encode_jpeg
from labrobfail_supervisor.cameras.frames import Frame, FrameSet
from labrobfail_supervisor.core.clock import START_NS
from labrobfail_supervisor.core.signals import Joints, Phase, StepEvent
from labrobfail_supervisor.detectors.vlm.tiling import draw_grid
from labrobfail_supervisor.execution.panda import HOME, JOINT_NAMES
from labrobfail_supervisor.execution.policy.interface import Policy
from labrobfail_supervisor.execution.stream import Trajectory
from labrobfail_supervisor.protocol.steps import Protocol
from labrobfail_supervisor.recordings.bag import BagWriter, JointCommands, Picture
from labrobfail_supervisor.sim.bench import Bench
from labrobfail_supervisor.sim.cameras import Cameras
from labrobfail_supervisor.stepped.labelling import run_labelled

_WATCHED_AT_WORK = ("pour", "stir", "shake", "pipette", "press", "open", "close")
Row = dict[str, Any]
TALLEST_JPEG_PX = 65_500


@dataclass(frozen=True)
class ChosenKeyframe:
    """A keyframe, by its `frame` number. `moment` is start, carry, inspect, act or end."""

    frame: int
    step_id: str
    moment: str


def choose_keyframes(
    protocol: Protocol, events: Sequence[StepEvent], stamps_ns: Sequence[int]
) -> list[ChosenKeyframe]:
    """Choose from step events alone: the start, and each step's carry, pose, work and end."""
    latest = np.searchsorted([event.stamp_ns for event in events], stamps_ns, side="right") - 1
    framed = [(frame, events[index]) for frame, index in enumerate(latest) if index >= 0]
    chosen = [ChosenKeyframe(max(len(stamps_ns) - len(framed) - 1, 0), "", "start")]
    for step_id, group in groupby(framed, lambda each: each[1].step_id):
        in_step, step = list(group), protocol.step(step_id)
        carry = [frame for frame, e in in_step if e.phase is Phase.APPROACH and e.holding]
        inspecting = [frame for frame, e in in_step if e.phase is Phase.INSPECT]
        act = [frame for frame, e in in_step if e.phase is Phase.ACT]
        frames = {
            "carry": carry[len(carry) * 9 // 20 :][:1],
            "inspect": inspecting[-1:],
            "act": act[len(act) // 2 :][:1] if step and step.skill in _WATCHED_AT_WORK else [],
            "end": [in_step[-1][0]],
        }
        for moment, found in frames.items():
            if found and found[0] > chosen[-1].frame:
                chosen.append(ChosenKeyframe(found[0], step_id, moment))
    return chosen


class RecordedEpisode:
    """Runs and records an episode. Raises InputError if it cannot be given a sure label."""

    def __init__(
        self, bench: Bench, episode_id: str, fps: int, size_px: int, policy: Policy | None = None
    ) -> None:
        self._bench, self._id, self._size_px = bench, episode_id, size_px
        self._messages: list[tuple[int, object]] = []
        self._pictures = defaultdict[int, list[Picture]](list)
        self._events: list[StepEvent] = []
        self._commanded, self._now_ns = HOME, START_NS
        with closing(Cameras(bench, size_px)) as cameras:
            self.label = run_labelled(bench, cameras, fps, self._on_message, policy=policy)
        self._stamps_ns = list(self._pictures)
        self._keyframes = choose_keyframes(bench.protocol, self._events, self._stamps_ns)

    def files(self) -> dict[str, bytes]:
        """Return the bag and the keyframe grid, by their paths within the data set."""
        tile_px = min(self._size_px, TALLEST_JPEG_PX // len(self._keyframes))
        grid = draw_grid([self._frames(keyframe) for keyframe in self._keyframes], tile_px)
        files = {f"keyframes/{self._id}.jpg": encode_jpeg(grid)}
        with TemporaryDirectory(prefix="labrobfail-") as folder:
            with BagWriter(bag := Path(folder, self._id), compressed=True) as writer:
                for time_ns, message in self._messages:
                    writer.add(message, time_ns)
            return files | {f"episodes/{self._id}/{p.name}": p.read_bytes() for p in bag.iterdir()}

    def row(self) -> Row:
        bench, label = self._bench, self.label
        times_s = [(self._stamps_ns[key.frame] - START_NS) / 1e9 for key in self._keyframes]
        onset_keyframe = None
        if label.onset_s is not None:
            later = (n for n, time_s in enumerate(times_s) if time_s >= label.onset_s - 1e-6)
            onset_keyframe = next(later, len(times_s) - 1)
        return {
            "id": self._id,
            "scenario": bench.protocol.name,
            "bag": f"episodes/{self._id}",
            "grid": f"keyframes/{self._id}.jpg",
            "duration_s": round(bench.time_s, 2),
            "frames": len(self._stamps_ns),
            "keyframes": [
                {"time_s": time_s, "step": key.step_id, "moment": key.moment}
                for time_s, key in zip(times_s, self._keyframes, strict=True)
            ],
            "actions": [
                step.model_dump(
                    include={"id", "skill", "object", "source", "target"}, exclude_defaults=True
                )
                for step in label.steps_begun
            ],
            "failure": label.failure_type is not None,
            "goal_met": label.goal_met,
            "type": label.failure_type,
            "category": label.failure_type and label.failure_type.category,
            "severity": label.severity,
            "step": label.step_id or None,
            "onset_s": label.onset_s and round(label.onset_s, 2),
            "onset_keyframe": onset_keyframe,
            "harm_s": label.harm_s and round(label.harm_s, 2),
            "harms": label.harms,
            "reason": label.reason,
            "problems": label.problems,
            "correction": label.correction and asdict(label.correction),
            "advice": label.advice,
            "perturbation": bench.fault and bench.fault.describe(),
            "scene": bench.setup.scenery and bench.setup.scenery.describe(),
            "protocol": bench.protocol.model_dump(mode="json", exclude_unset=True),
        }

    def _on_message(self, message: object) -> None:
        if isinstance(message, Trajectory):
            self._commanded = message.positions[message.times_s > 0][0]
            return
        if isinstance(message, Joints):
            self._now_ns = message.stamp_ns
            positions = dict(zip(JOINT_NAMES, self._commanded.tolist(), strict=True))
            self._messages.append((self._now_ns, JointCommands(self._now_ns, positions)))
        elif isinstance(message, Picture):
            self._pictures[message.stamp_ns].append(message)
        elif isinstance(message, StepEvent):
            self._events.append(message)
        self._messages.append((self._now_ns, message))

    def _frames(self, keyframe: ChosenKeyframe) -> FrameSet:
        stamp_ns, decoder = self._stamps_ns[keyframe.frame], Decoder()
        views = {
            p.camera: Frame(decoder.compressed(p.jpeg), stamp_ns, 0.0)
            for p in self._pictures[stamp_ns]
        }
        return FrameSet(keyframe.frame, views)
