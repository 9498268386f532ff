"""What a VLM gains from each thing that it could be shown, by a linear probe on frozen features.

.venv/bin/python benchmarks/vlm_probes.py data/test

A sample is a failure's onset keyframe, or the same keyframe of its good twin. The probe is a
logistic regression on the features of `taught`'s backbone, and is tested on pairs that it has not
seen. The good run that a sample is compared with is of another pair, and so of another seed.
"""

import sys
from collections.abc import Iterator, Sequence
from functools import cache
from pathlib import Path

import cv2
import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GroupKFold, cross_val_predict
from sklearn.preprocessing import StandardScaler
from tables import rate, table

from labrobfail_supervisor.cameras.frames import Pixels
from labrobfail_supervisor.cameras.sim_mounts import CAMERAS
from labrobfail_supervisor.datagen.index import IndexEntry
from labrobfail_supervisor.datagen.store import read_data_set
from labrobfail_supervisor.detectors.network import open_network
from labrobfail_supervisor.detectors.taught.backbone import USUAL_BACKBONE, unit
from labrobfail_supervisor.detectors.vlm.close_ups import find_close_ups
from labrobfail_supervisor.detectors.vlm.prompt_format import PromptFormat
from labrobfail_supervisor.execution.pose import Array
from labrobfail_supervisor.teaching.dinov2 import build_graph
from labrobfail_supervisor.training.vlm.runs import LabelledRun, read_clips
from labrobfail_supervisor.training.vlm.windows import keyframes_of

SIDE_PX, FOLDS = 112, 10
IDEAS = ("the overview", "and the close-ups", "and the previous moment", "and a good run")
_network = cache(lambda: open_network(build_graph(USUAL_BACKBONE)))


def patches(pixels: Pixels) -> Array:
    shrunk = cv2.resize(pixels, (SIDE_PX, SIDE_PX), interpolation=cv2.INTER_AREA)
    [tokens] = _network().run(None, {"pixels": shrunk})
    return unit(tokens.reshape(-1, tokens.shape[-1]))


def moments(folder: Path, entry: IndexEntry, numbers: Sequence[int]) -> Iterator[Array]:
    """Yield the patches of each of those keyframes: the whole views, and then their close-ups."""
    times_s = tuple(key.time_s for key in entry.keyframes)
    run = LabelledRun(folder / entry.bag, entry.protocol, None, times_s)
    clips = keyframes_of(run, read_clips(run, PromptFormat()), None)
    for number in numbers:
        pictures = clips[min(number, len(clips) - 1)].pictures()
        views = [pictures[view] for view in CAMERAS]
        cuts = [c.cut(v) for c, v in zip(find_close_ups(CAMERAS, views), views, strict=True)]
        yield np.array([patches(pixels) for pixels in (*views, *cuts)])


def change(now: Array, other: Array) -> Array:
    """For each picture, how far its patches are from the nearest of the other's, as quantiles."""
    distances = 1 - (now @ other.transpose(0, 2, 1)).max(axis=2)
    return np.quantile(distances, [0.5, 0.9, 1.0], axis=1).ravel()


def main(path: str) -> None:
    folder = Path(path)
    entries = {entry.id: entry for entry in read_data_set(folder)[1]}
    rows, failed, pairs, lines = [], [], [], []
    for entry in entries.values():
        twin, onset = entries.get(entry.twin or ""), entry.onset_keyframe
        others = [
            other
            for other in entries.values()
            if other.scenario == entry.scenario and not other.failure and other is not twin
        ]
        if not (onset and twin and others) or twin.failure:
            continue
        [good] = moments(folder, others[0], [onset])
        for run in (entry, twin):
            before, now = moments(folder, run, [onset - 1, onset])
            whole, close = np.split(now.mean(axis=1).ravel(), 2)
            rows.append([whole, close, change(now, before), change(now, good)])
            failed.append(run.failure)
            pairs.append(entry.id)
    for count, idea in enumerate(IDEAS, 1):
        # Each idea's features have the same variance in all, however many they are.
        parts = [np.array([row[n] for row in rows]) for n in range(count)]
        features = np.hstack([StandardScaler().fit_transform(p) / p.shape[1] ** 0.5 for p in parts])
        probe = LogisticRegression(max_iter=1000)
        said = cross_val_predict(probe, features, failed, groups=pairs, cv=GroupKFold(FOLDS))
        lines.append([idea, rate(said == np.array(failed))])
    table(["Shown", "Right"], lines)


if __name__ == "__main__":
    main(*sys.argv[1:])
