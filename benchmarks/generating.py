"""The speed, memory and disk space of `labrobfail generate` on two Ray nodes, and what it makes.

PYTHONPATH=test python benchmarks/generating.py FOLDER SEED EPISODES

The command is killed once, and resumed. This script resumes too, and adds up its times.
"""

import json
import subprocess
import sys
import time
from collections import Counter
from contextlib import suppress
from pathlib import Path

import psutil
from builders import LABROBFAIL
from ray_cluster import two_nodes
from tables import paragraph, table

from labrobfail_supervisor.core.taxonomy import FailureType, Severity
from labrobfail_supervisor.datagen.index import INDEX
from labrobfail_supervisor.datagen.store import DROPPED
from labrobfail_supervisor.files import write_atomically

KILLED_AT = 0.15


def memory_mb(generate: psutil.Process) -> dict[str, float]:
    """The resident memory of the command and of the largest worker, and the share of all."""
    found = Counter[str]()
    for process in psutil.Process().children(recursive=True):
        with suppress(psutil.Error):
            memory = process.memory_full_info()
            found["all"] += memory.pss / 1e6
            if process == generate or "".join(process.cmdline()).startswith("ray::"):
                role = "main" if process == generate else "worker"
                found[role] = max(found[role], memory.rss / 1e6)
    return found


def generate(folder: Path, seed: int, episodes: int) -> Counter[str]:
    kept = folder.with_suffix(".costs.json")
    costs = Counter[str](json.loads(kept.read_text()) if kept.exists() else {})
    command = [*LABROBFAIL, "generate", f"--out={folder}", f"--seed={seed}"]
    with two_nodes() as address:
        while not (folder / INDEX).exists():
            flags = [f"--episodes={episodes}", f"--ray-address={address}"]
            process, killed = psutil.Popen([*command, *flags], stdout=sys.stderr), False
            costs["starts"] += 1
            while process.poll() is None:
                began_s = time.monotonic()
                costs |= memory_mb(process)
                made = 2 * len(list(folder.glob("pairs/*.json")))
                if killed := costs["starts"] == 1 and made >= KILLED_AT * episodes:
                    process.kill()
                with suppress(psutil.TimeoutExpired):
                    process.wait(10)
                costs["seconds"] += time.monotonic() - began_s
                write_atomically(kept, json.dumps(costs).encode())
            if process.returncode and not killed:
                raise subprocess.CalledProcessError(process.returncode, command)
    return costs


def main(folder: Path, seed: int, episodes: int) -> None:
    costs = generate(folder, seed, episodes)
    with (folder / INDEX).open() as lines:
        keys = ("type", "severity", "scenario", "fault", "duration_s")
        rows = [{key: row[key] for key in keys} for row in map(json.loads, lines)]
    failed = [row for row in rows if row["type"]]
    good = sum(row["fault"] == "none" for row in rows)
    disk_gb = sum(path.stat().st_size for path in folder.rglob("*")) / 1e9
    dropped = len((folder / DROPPED).read_text().splitlines())
    paragraph(
        f"The {len(rows):,} episodes took {costs['seconds'] / 60:.0f} minutes in {costs['starts']} "
        f"starts, which is {3600 * len(rows) / costs['seconds']:,.0f} an hour, and {disk_gb:.1f} "
        f"GB of disk. At the most, the command took {costs['main']:,.0f} MB of memory, a worker "
        f"{costs['worker']:,.0f} MB, and the whole cluster {costs['all']:,.0f} MB. An episode "
        f"lasts {sum(row['duration_s'] for row in rows) / len(rows):.0f} s on average. There are "
        f"{good:,} good runs, {len(failed):,} failures, and {len(rows) - good - len(failed):,} "
        f"runs with a fault that stayed within tolerance. Draws dropped: {dropped}."
    )

    def line(kind: FailureType) -> list[object]:
        own = [row for row in failed if row["type"] == kind]
        graded = Counter(row["severity"] for row in own)
        counts = [len(own), f"{len(own) / len(failed):.1%}", len({r["scenario"] for r in own})]
        return [f"`{kind}`", *counts, *(graded[severity] for severity in Severity)]

    table(["Type", "Count", "Share", "Scenarios", *Severity], map(line, FailureType))


if __name__ == "__main__":
    main(Path(sys.argv[1]), int(sys.argv[2]), int(sys.argv[3]))
