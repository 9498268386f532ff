"""False alarms of the live node, in shadow mode, on good real runs that it was not taught.

PYTHONPATH=test .venv/bin/python benchmarks/live_alarms.py [--franka FOLDER] [--bananas DATA_SET]

Each Franka run is judged by a model of its task's other good runs. The bananas' model is that of
`taught_edits.py`, and all the other episodes are played back to back.
"""

import argparse
import csv
import json
import subprocess
from collections import Counter, defaultdict
from itertools import pairwise
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from builders import LABROBFAIL, labrobfail
from cell import running_cell, supervisor
from tables import note, table

from labrobfail_supervisor.cameras.frames import FrameSet
from labrobfail_supervisor.core.alarms import AlarmCount
from labrobfail_supervisor.core.signals import Permit
from labrobfail_supervisor.core.verdict import Response, Verdict
from labrobfail_supervisor.recordings.opening import open_run, open_runs

SEED, TAUGHT = 7, 20


def heard_during(taught: list[str], played: list[str], folder: Path) -> dict[type, list]:
    teaching = labrobfail("teach", *taught, "--out", folder / "model", timeout=3600)
    assert teaching.returncode == 0, teaching.stderr
    (folder / "gate.yaml").write_text("mode: shadow")
    cameras = {view: {"topic": f"{view}/image_raw"} for view in open_run(Path(played[0])).cameras}
    config = {"cameras": cameras, "detectors": {"taught": {"model": "model"}}}
    with running_cell(folder) as cell:
        cell.start(supervisor(cell, json.dumps(config | {"gate_config": "gate.yaml"})))
        cell.wait_for(Permit)
        with subprocess.Popen([*LABROBFAIL, "replay", *played], stdout=subprocess.DEVNULL) as play:
            cell.wait(lambda: play.poll() is not None, 3600 * 24)
        assert play.returncode == 0
        return cell.heard


def tally(taught: list[str], played: list[str]) -> Counter:
    """Whatever would have held or stopped the arm counts, from the first permit to the end."""
    with TemporaryDirectory() as folder:
        heard = heard_during(taught, played, Path(folder))
    verdicts, count = heard[Verdict], AlarmCount()
    signs = [
        (each.stamp_ns, each.reason)
        for each in verdicts
        if each.response not in (Response.NONE, Response.ALERT)
    ]
    signs += [(each.stamp_ns, each.reason) for each in heard[Permit] if not each.allowed]
    begun_ns = next((each.stamp_ns for each in heard[Permit] if each.allowed), 0)
    for stamp_ns, reason in sorted(signs):
        if begun_ns < stamp_ns <= verdicts[-1].stamp_ns and count.note(stamp_ns * 1e-9):
            note(f"{played[0]}, {(stamp_ns - verdicts[0].stamp_ns) * 1e-9:.0f} s on: {reason}")
    stages = [each.extra["stage"] for each in verdicts if "stage" in each.extra]
    changes = list(pairwise(["idle", *stages]))
    return Counter(
        runs=len(played),
        begun=sum(before == "idle" != after for before, after in changes),
        ended=sum(before != "ending" == after for before, after in changes),
        alarms=count.alarms,
        motion_s=sum(map(length_s, played)),
    )


def length_s(name: str) -> float:
    sets = (each for each in open_run(Path(name)).sampled(0.0) if isinstance(each, FrameSet))
    return max(each.captured_s for each in sets)


def franka(folder: Path) -> dict[str, Counter]:
    good = defaultdict(list)
    with (folder / "labels.csv").open() as file:
        for row in (row for row in csv.DictReader(file) if row["outcome"] == "good"):
            good[row["task"]].append(str(folder / row["task"] / row["episode"]))
    return {
        f"the Franka's `{task}`": sum(
            (tally([r for r in runs if r != run], [run]) for run in runs), Counter()
        )
        for task, runs in good.items()
        if len(runs) > 1
    }


def bananas(data_set: Path) -> dict[str, Counter]:
    names = [run.name for run in open_runs(data_set)]
    taught = np.random.default_rng(SEED).permutation(names[::2])[:TAUGHT].tolist()
    return {"bananas": tally(taught, [name for name in names if name not in taught])}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--franka", type=Path)
    parser.add_argument("--bananas", type=Path)
    given = parser.parse_args()
    found = bananas(given.bananas) if given.bananas else {}
    found |= franka(given.franka) if given.franka else {}
    rows = (
        [
            name,
            *(each[key] for key in ("runs", "begun", "ended")),
            f"{each['motion_s'] / 60:.1f} min",
            each["alarms"],
            f"{each['alarms'] / each['runs']:.2f}",
            f"{3600 * each['alarms'] / each['motion_s']:.0f}",
        ]
        for name, each in found.items()
    )
    header = ["Runs", "Played", "Seen to begin", "Seen to end", "Motion"]
    table([*header, "Alarms", "A run", "An hour"], rows)
