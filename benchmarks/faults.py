"""The fault campaign of docs/results.md. It ends with status 3 if a rule was broken.

make campaign ARGS="[--seed 0 ...] [--cell guard ...] [--only FAULT ...] [--out DIR] [--sabotage]"

Each seed injects each fault once into each cell. The same `--out` goes on where it was interrupted.
"""

import argparse
import json
import pickle
import random
import shutil
import signal
import sys
from collections import Counter
from itertools import product
from multiprocessing import get_context
from multiprocessing.pool import ThreadPool
from pathlib import Path
from tempfile import mkdtemp

import driver_msgs

driver_msgs.provide()

from campaign.faults import FAULTS, faults_of  # noqa: E402
from campaign.run import deal, run_cell  # noqa: E402
from campaign.sabotage import SABOTAGES  # noqa: E402
from campaign.setups import SETUPS, Setup  # noqa: E402
from tables import note, paragraph, table  # noqa: E402

GATES = {"executor": "Executor", "guard": "Guard", "python": "Python gate"}
HUNG_AFTER_S = 240


def run_and_store(setup: Setup, seed: int, only: list[str], folder: Path) -> None:
    def tell(line: str) -> None:
        signal.alarm(HUNG_AFTER_S)
        note(folder.name, line)

    tell(f"begins; the logs are in {folder}")
    own_seed = 1000 * seed + SETUPS.index(setup)
    plan = [tuple(each.split(" + ")) for each in only]
    plan = [each for each in plan if {*each} <= {*faults_of(setup)}]
    plan = plan if only else deal(setup, random.Random(own_seed))
    log, report = run_cell(folder, setup, own_seed, plan, tell=tell)
    (folder / "heard.pickle").write_bytes(pickle.dumps(log))
    note(folder.name, "breaches:", {k: v for k, v in report["breaches"].items() if v})
    (folder / "report.json").write_text(json.dumps(report))


def report_of(setup: Setup, seed: int, only: list[str], out: Path) -> dict:
    """Run the cell in a process of its own, and anew if the observer hangs, as Fast DDS can."""
    folder = out / f"{seed}-{setup}".replace(":", "-")
    hung = folder.with_suffix(".hung")
    while not (stored := folder / "report.json").exists():
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir(parents=True)
        work = (setup, seed, only, folder)
        observer = get_context("spawn").Process(target=run_and_store, args=work, daemon=True)
        observer.start()
        observer.join()
        if observer.exitcode == -signal.SIGALRM and not hung.exists():
            hung.touch()
        elif observer.exitcode:
            raise RuntimeError(f"the observer of {folder} ended with status {observer.exitcode}")
    return json.loads(stored.read_text()) | {"run_again": hung.exists()}


def campaign(seeds: list[int], setups: list[Setup], only: list[str], out: Path, jobs: int) -> bool:
    cells = list(product(seeds, setups))
    with ThreadPool(jobs) as pool:
        work = [(setup, seed, only, out) for seed, setup in cells]
        reports = dict(zip(cells, pool.starmap(report_of, work, chunksize=1), strict=True))
    broken = {
        cell: [f"{rule}: {each}" for rule, found in report["breaches"].items() for each in found]
        for cell, report in reports.items()
    }

    def row(name: object, own: list[tuple[int, Setup]]) -> list[object]:
        injections = Counter[str]()
        for cell in own:
            injections[cell[1].gate] += sum(reports[cell]["injections"].values())
        return [
            name,
            *(injections[gate] for gate in GATES),
            f"{sum(reports[cell]['in_motion'] for cell in own):,} of {injections.total():,}",
            f"{1000 * max(reports[cell]['longest_overrun_s'] for cell in own):.0f} ms",
            sum(len(broken[cell]) for cell in own),
        ]

    rows = [row(seed, [cell for cell in cells if cell[0] == seed]) for seed in seeds]
    header = ["Seed", *GATES.values(), "Injected in motion", "Motion after the last permit"]
    table([*header, "Breaches"], [*rows, row("all", cells)])
    for (seed, setup), found in broken.items():
        print("".join(f"- Seed {seed}, {setup}: {each}\n" for each in found), end="")
        if reports[seed, setup]["run_again"]:
            print(f"- Seed {seed}, {setup} was run again, as its observer hung with no report.")
    return not any(broken.values())


def sabotage(seed: int) -> bool:
    noticed = {}
    for name, (_, setup, fault, rule) in SABOTAGES.items():
        folder = Path(mkdtemp(prefix="campaign-"))
        _, report = run_cell(folder, setup, seed, [(fault,)] * 4, sabotage=[name])
        noticed[name] = report["breaches"][rule][:1]
        note(f"{name}: {noticed[name] or 'NOT NOTICED'}")
    paragraph(f"The observer noticed {sum(map(bool, noticed.values()))} of {len(noticed)}.")
    return all(noticed.values())


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, action="append")
    parser.add_argument("--cell", action="append", help="Only cells whose name begins like this.")
    parser.add_argument("--only", action="append", default=[], help="A fault, or 'one + another'.")
    parser.add_argument("--out", type=Path, help="Where the logs and each cell's report are kept.")
    parser.add_argument("--jobs", type=int, default=1, help="Cells at a time; each needs a core.")
    parser.add_argument("--sabotage", action="store_true", help="Break each rule on purpose.")
    given = parser.parse_args()
    setups = [each for each in SETUPS if str(each).startswith(tuple(given.cell or [""]))]
    if not setups or not {f for each in given.only for f in each.split(" + ")} <= FAULTS.keys():
        parser.error(f"the cells are {', '.join(map(str, SETUPS))}; the faults {', '.join(FAULTS)}")
    seeds, out = given.seed or [0], given.out or Path(mkdtemp(prefix="campaign-"))
    if given.sabotage:
        sys.exit(not sabotage(seeds[0]))
    # A crash gives 1, so a breach has a status of its own.
    sys.exit(0 if campaign(seeds, setups, given.only, out, given.jobs) else 3)
