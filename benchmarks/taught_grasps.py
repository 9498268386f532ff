"""`taught` on a real Franka's missed grasps, with each good run left out in turn.

OPENBLAS_NUM_THREADS=1 .venv/bin/python benchmarks/taught_grasps.py FRANKA_FOLDER [--no-joints]

The folder has `labels.csv`, and `pickplace/EPISODE/` with a video for each camera.
"""

import csv
import sys
from itertools import compress
from pathlib import Path

from tables import note, paragraph, rate
from taught_trials import alarmed, caught, judged, measures, remember_features, taught_on

from labrobfail_supervisor.recordings.opening import open_run
from labrobfail_supervisor.recordings.run import FootageRun, Run

FRAME_S, WITHIN_S = 0.25, 5.0


def main(folder: Path, joints: bool) -> None:
    def opened(episode: str) -> Run:
        path = folder / "pickplace" / episode
        videos = {video.stem: video for video in sorted(path.glob("*.mp4"))}
        return open_run(path) if joints else FootageRun(videos, str(path))

    with (folder / "labels.csv").open() as file:
        rows = [row for row in csv.DictReader(file) if row["task"] == "pickplace"]
    good = [row["episode"] for row in rows if row["outcome"] == "good"]
    missed_s = {
        row["episode"]: FRAME_S * int(row["missed_grasp_frames"].split()[0])
        for row in rows
        if row["missed_grasp_frames"]
    }
    false_alarms, catches, delays_s = [], [], []
    for left_out in good:
        judge = taught_on([opened(episode) for episode in good if episode != left_out])
        fine, *failed = judged(map(opened, [left_out, *missed_s]), judge)
        pairs = list(zip(failed, missed_s.values(), strict=True))
        hits = [
            caught(m, at_s, at_s + WITHIN_S) and m.alarms[0].time_s >= at_s for m, at_s in pairs
        ]
        hit_pairs = compress(pairs, hits)
        delays_s += [result.alarms[0].raised_s - at_s for result, at_s in hit_pairs]
        note(f"without {left_out}: {fine.verdict.state} {fine.verdict.reason}", measures(failed))
        false_alarms.append(alarmed(fine))
        catches += hits
    paragraph(
        f"The models caught {sum(catches)} of {len(catches)} judgements of the {len(missed_s)} "
        f"missed grasps, {min(delays_s):.1f} to {max(delays_s):.1f} s after the fingers began to "
        f"close. There was a false alarm in {rate(false_alarms)} good runs."
    )


if __name__ == "__main__":
    remember_features()
    main(Path(sys.argv[1]), "--no-joints" not in sys.argv)
