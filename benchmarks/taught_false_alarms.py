"""Whether a labelled false alarm improves the next model, on a real Franka's good runs.

OPENBLAS_NUM_THREADS=1 .venv/bin/python benchmarks/taught_false_alarms.py FRANKA_FOLDER

Models are taught on only two runs each, so that there are false alarms to label.
"""

import csv
import sys
from itertools import combinations
from pathlib import Path
from tempfile import TemporaryDirectory

from tables import note, paragraph, rate
from taught_trials import alarmed, caught, judged, remember_features, taught_on

from labrobfail_supervisor.cameras.decoding import encode_jpeg
from labrobfail_supervisor.cameras.frames import FrameSet
from labrobfail_supervisor.core.signals import Joints
from labrobfail_supervisor.recordings.bag import BagWriter, Picture
from labrobfail_supervisor.recordings.opening import open_run
from labrobfail_supervisor.recordings.run import Run
from labrobfail_supervisor.review.result import Alarm

BEFORE_S = 5.0


def clip_of(run: Run, alarm: Alarm, path: Path) -> Run:
    """Cut the journal's clip, as it is when the alarm has stopped the arm."""
    joints = None
    with BagWriter(path) as bag:
        bag.mark_as_clip(1, round(max(alarm.time_s - BEFORE_S, 0) * 1e9) + 1)
        for each in run:
            if isinstance(each, Joints):
                joints = each
            elif isinstance(each, FrameSet) and each.captured_s >= alarm.time_s - BEFORE_S:
                time_ns = round(each.captured_s * 1e9) + 1
                bag.add(joints, time_ns)
                for view, frame in each.frames.items():
                    bag.add(Picture(view, frame.stamp_ns, encode_jpeg(frame.pixels)), time_ns)
                if each.captured_s >= alarm.raised_s:
                    break
        bag.add(alarm.verdict, time_ns)
    return open_run(path)


def main(folder: Path, scratch: Path) -> None:
    with (folder / "labels.csv").open() as file:
        rows = [row for row in csv.DictReader(file) if row["task"] == "pickplace"]
    runs = {row["episode"]: open_run(folder / "pickplace" / row["episode"]) for row in rows}
    good = [row["episode"] for row in rows if row["outcome"] == "good"]
    failed = [runs[row["episode"]] for row in rows if row["missed_grasp_frames"]]
    passes, catches_before, catches_after = [], [], []
    for pair in combinations(good, 2):
        judge = taught_on([runs[name] for name in pair])
        others = [name for name in good if name not in pair]
        for name, result in zip(others, judged(map(runs.get, others), judge), strict=True):
            if not caught(result):
                continue
            clip = clip_of(runs[name], result.alarms[0], scratch / "_".join([*pair, name]))
            next_judge = taught_on([*(runs[each] for each in pair), clip])
            again, *failures = judged([runs[name], *failed], next_judge)
            passes.append(not alarmed(again))
            catches_before += map(caught, judged(failed, judge))
            catches_after += map(caught, failures)
            first, then = (
                [(a.verdict.extra.get("channel"), a.raised_s) for a in each.alarms[:1]]
                for each in (result, again)
            )
            note(f"{name}, taught on {pair}: {first}, and then {then}")
    paragraph(
        f"After its false alarm was labelled, the run passed in {rate(passes)}. Of the missed "
        f"grasps, {rate(catches_before)} raised an alarm before, and {rate(catches_after)} after."
    )


if __name__ == "__main__":
    remember_features()
    with TemporaryDirectory() as temporary:
        main(Path(sys.argv[1]), Path(temporary))
