"""Writes a data set's episodes as a LeRobot data set of version 3.0, without LeRobot."""

import json
import shutil
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path
from tempfile import mkdtemp
from typing import Any

import cv2
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from labrobfail_supervisor.cameras.decoding import encode_jpeg
from labrobfail_supervisor.core.errors import InputError
from labrobfail_supervisor.datagen.index import IndexEntry
from labrobfail_supervisor.datagen.reader import DataEpisode
from labrobfail_supervisor.execution.panda import JOINT_NAMES
from labrobfail_supervisor.execution.policy.spaces import ActionSpace, state_of
from labrobfail_supervisor.files import path_in_errors, rename_durably

DATA_PATH = "data/chunk-{chunk_index:03d}/file-{file_index:03d}.parquet"
EPISODES_IN_A_FILE, FILES_IN_A_CHUNK = 25, 1000
QUANTILES = (1, 10, 50, 90, 99)
LEAST_SPREAD = 0.05
STATE, ACTION, IMAGES = "observation.state", "action", "observation.images."
_SCALARS = {
    "timestamp": "float32",
    "frame_index": "int64",
    "episode_index": "int64",
    "index": "int64",
    "task_index": "int64",
    "failure": "bool",
    "next.done": "bool",
    "next.success": "bool",
}
_LABELS = {"id", "scenario", "failure", "goal_met", "type", "severity", "reason", "advice"}


class Selection(StrEnum):
    GOOD = "good"
    FAILURES = "failures"
    ALL = "all"

    def admits(self, label: IndexEntry) -> bool:
        """A perturbed run that stayed within tolerance is no demonstration."""
        if self is Selection.GOOD:
            return not label.failure and label.perturbation is None
        return label.failure or self is Selection.ALL


@dataclass(frozen=True)
class Layout:
    """What each frame holds. `state` names its values, and `size_px` is each view's side."""

    fps: int
    views: Sequence[str]
    size_px: int
    state: Sequence[str]
    actions: ActionSpace

    def features(self) -> dict[str, dict[str, Any]]:
        picture = {
            "dtype": "image",
            "shape": [self.size_px, self.size_px, 3],
            "names": ["height", "width", "channels"],
        }
        return (
            {IMAGES + view: picture for view in self.views}
            | {
                key: {"dtype": "float32", "shape": [len(names)], "names": list(names)}
                for key, names in ((STATE, self.state), (ACTION, self.actions.names))
            }
            | {key: {"dtype": kind, "shape": [1], "names": None} for key, kind in _SCALARS.items()}
        )


def export(
    episodes: Sequence[DataEpisode], layout: Layout, out: Path, progress: Callable[[int, int], None]
) -> int:
    """Write the episodes, and return the count of frames. `out` appears only once it is whole."""
    if out.exists() and not (out.is_dir() and not any(out.iterdir())):
        raise InputError(f"{out} exists already; give a new or empty folder")
    with path_in_errors(out):
        out.parent.mkdir(parents=True, exist_ok=True)
        partial = Path(mkdtemp(prefix=".partial-", dir=out.parent))
        try:
            writer = _Writer(partial / "data_set", layout)
            for first in range(0, len(episodes), EPISODES_IN_A_FILE):
                progress(first, len(episodes))
                writer.write_file(episodes[first : first + EPISODES_IN_A_FILE])
            writer.write_metadata()
            rename_durably(partial / "data_set", out)
        finally:
            shutil.rmtree(partial)
    return writer.frames


class _Writer:
    def __init__(self, root: Path, layout: Layout) -> None:
        self._root, self._layout, self._fps = root, layout, layout.fps
        self.frames = 0
        self._tasks: dict[str, int] = {}
        self._episodes: list[dict[str, Any]] = []
        self._values = defaultdict[str, list[Any]](list)

    def write_file(self, episodes: Sequence[DataEpisode]) -> None:
        chunk, file = divmod(len(self._episodes) // EPISODES_IN_A_FILE, FILES_IN_A_CHUNK)
        path = self._root / DATA_PATH.format(chunk_index=chunk, file_index=file)
        path.parent.mkdir(parents=True, exist_ok=True)
        schema = pa.schema(
            {key: _column_type(feature) for key, feature in self._layout.features().items()}
        )
        with pq.ParquetWriter(path, schema) as parquet:
            for episode in episodes:
                columns, start_s = self._columns(episode)
                parquet.write_table(pa.table(columns, schema))
                self._note(episode.label, len(columns[ACTION]), start_s, chunk, file)

    def write_metadata(self) -> None:
        meta = self._root / "meta"
        (meta / "episodes/chunk-000").mkdir(parents=True)
        listing = pa.Table.from_pylist(self._episodes)
        pq.write_table(listing, meta / "episodes/chunk-000/file-000.parquet")
        # LeRobot reads this table with pandas, and looks a task up by the index.
        task = {"name": "task", "pandas_type": "unicode", "numpy_type": "object", "metadata": None}
        as_pandas = {"index_columns": ["task"], "column_indexes": [], "columns": [task]}
        tasks = {"task_index": list(self._tasks.values()), "task": list(self._tasks)}
        table = pa.table(tasks, metadata={"pandas": json.dumps(as_pandas)})
        pq.write_table(table, meta / "tasks.parquet")
        stats = {key: _statistics(np.concatenate(parts)) for key, parts in self._values.items()}
        (meta / "stats.json").write_text(json.dumps(stats))
        info = {
            "codebase_version": "v3.0",
            "robot_type": "panda",
            "fps": self._fps,
            "total_episodes": len(self._episodes),
            "total_frames": self.frames,
            "total_tasks": len(self._tasks),
            "chunks_size": FILES_IN_A_CHUNK,
            "splits": {"train": f"0:{len(self._episodes)}"},
            "data_path": DATA_PATH,
            "video_path": None,
            "features": self._layout.features(),
        }
        (meta / "info.json").write_text(json.dumps(info, indent=2))

    def _columns(self, episode: DataEpisode) -> tuple[dict[str, Any], float]:
        layout, label, samples = self._layout, episode.label, list(episode)
        commands = [np.array([each.commands[name] for name in JOINT_NAMES]) for each in samples]
        states = (state_of(np.array([s.joints[name] for name in JOINT_NAMES])) for s in samples)
        frames = np.arange(len(samples))
        onset_s = label.onset_s if label.failure and label.onset_s is not None else np.inf
        task = self._tasks.setdefault(_task(label), len(self._tasks))
        columns: dict[str, Any] = {
            STATE: [[state[name] for name in layout.state] for state in states],
            ACTION: list(map(layout.actions.action, commands, [*commands[1:], commands[-1]])),
            "timestamp": frames / self._fps,
            "frame_index": frames,
            "episode_index": np.full(len(frames), len(self._episodes)),
            "index": self.frames + frames,
            "task_index": np.full(len(frames), task),
            "failure": [each.time_s >= onset_s for each in samples],
            "next.done": frames == frames[-1],
            "next.success": (frames == frames[-1]) & label.goal_met,
        }
        for key, values in columns.items():
            self._values[key].append(np.reshape(values, (len(frames), -1)).astype(float))
        for view in layout.views:
            size = (layout.size_px, layout.size_px)
            pictures = np.array(
                [cv2.resize(s.images[view], size, interpolation=cv2.INTER_AREA) for s in samples]
            )
            columns[IMAGES + view] = [{"bytes": encode_jpeg(each, 95)} for each in pictures]
            self._values[IMAGES + view].append(pictures[::8, ::32, ::32].reshape(-1, 3, 1, 1) / 255)
        return columns, samples[0].time_s

    def _note(self, label: IndexEntry, length: int, start_s: float, chunk: int, file: int) -> None:
        labels = label.model_dump(mode="json", include=_LABELS)
        labels["onset_s"] = None if label.onset_s is None else max(label.onset_s - start_s, 0.0)
        self._episodes.append(
            {
                "episode_index": len(self._episodes),
                "tasks": [_task(label)],
                "length": length,
                "data/chunk_index": chunk,
                "data/file_index": file,
                "dataset_from_index": self.frames,
                "dataset_to_index": self.frames + length,
                "meta/episodes/chunk_index": 0,
                "meta/episodes/file_index": 0,
                # LeRobot's tools make the statistics of a subset from these.
                **{
                    f"stats/{key}/{name}": value
                    for key, parts in self._values.items()
                    for name, value in _statistics(parts[-1]).items()
                },
                **{f"label/{key}": value for key, value in labels.items()},
            }
        )
        self.frames += length


def _task(label: IndexEntry) -> str:
    return label.protocol.description or label.scenario


def _column_type(feature: dict[str, Any]) -> Any:
    if feature["dtype"] == "image":
        return pa.struct({"bytes": pa.binary(), "path": pa.string()})
    kind, (length,) = pa.type_for_alias(feature["dtype"]), feature["shape"]
    return pa.list_(kind, length) if feature["names"] else kind


def _statistics(values: Any) -> dict[str, Any]:
    found = {name: getattr(values, name)(axis=0) for name in ("min", "max", "mean", "std")}
    # Policies divide by this, which would blow up the noise of a value that never varies.
    found["std"] = np.maximum(found["std"], LEAST_SPREAD * found["std"].max())
    found |= {f"q{share:02d}": np.percentile(values, share, axis=0) for share in QUANTILES}
    return {name: each.tolist() for name, each in found.items()} | {"count": [len(values)]}
