"""The fault campaign of docs/results.md. It ends with status 1 if a rule was broken.

make campaign ARGS="[--seed 0 ...] [--cell guard ...] [--only FAULT ...] [--out DIR] [--sabotage]"

Each seed injects each fault once into each cell. The same `--out` goes on where it was interrupted.
"""

import argparse
import json
import pickle
import random
import shutil
import sys
from collections import Counter, defaultdict
from pathlib import Path
from tempfile import mkdtemp

import driver_msgs

driver_msgs.provide()

from campaign.faults import FAULTS, faults_of  # noqa: E402
from campaign.run import deal, run_cell  # noqa: E402
from campaign.sabotage import SABOTAGES  # noqa: E402
from campaign.setups import SETUPS, Setup  # noqa: E402


def tell(line: str) -> None:
    print(line, file=sys.stderr, flush=True)


def report_of(setup: Setup, seed: int, only: list[str], out: Path) -> dict:
    folder = out / f"{seed}-{setup}".replace(":", "-")
    if not (stored := folder / "report.json").exists():
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir(parents=True)
        tell(f"Seed {seed} in {setup}; the logs are in {folder}")
        own_seed = 1000 * seed + SETUPS.index(setup)
        plan = [tuple(each.split(" + ")) for each in only]
        plan = [each for each in plan if {*each} <= {*faults_of(setup)}]
        plan = plan if only else deal(setup, random.Random(own_seed))
        log, report = run_cell(folder, setup, own_seed, plan, tell=tell)
        (folder / "heard.pickle").write_bytes(pickle.dumps(log))
        tell(json.dumps({rule: found for rule, found in report["breaches"].items() if found}))
        stored.write_text(json.dumps(report))
    return json.loads(stored.read_text())


def campaign(seeds: list[int], setups: list[Setup], only: list[str], out: Path) -> bool:
    totals: dict = defaultdict(Counter, breaches=defaultdict(list), longest_overrun_s={})
    for seed in seeds:
        for setup in setups:
            report = report_of(setup, seed, only, out)
            for rule, found in report.pop("breaches").items():
                totals["breaches"][rule] += [f"{seed} {setup}: {each}" for each in found]
            longest_s = totals["longest_overrun_s"].get(setup.gate, 0)
            longest_s = max(longest_s, round(report.pop("longest_overrun_s"), 3))
            totals["longest_overrun_s"][setup.gate] = longest_s
            totals["by_gate"][setup.gate] += sum(report["injections"].values())
            for key, value in report.items():
                counted = isinstance(value, dict)
                totals[key if counted else "counts"].update(value if counted else {key: value})
    print(json.dumps(totals, indent=1))
    return not any(totals["breaches"].values())


def sabotage(seed: int) -> bool:
    noticed = {}
    for name, (_, setup, fault, rule) in SABOTAGES.items():
        folder = Path(mkdtemp(prefix="campaign-"))
        _, report = run_cell(folder, setup, seed, [(fault,)] * 4, sabotage=[name])
        noticed[name] = report["breaches"][rule][:1]
        tell(f"{name}: {noticed[name] or 'NOT NOTICED'}")
    print(json.dumps(noticed, indent=1))
    return all(noticed.values())


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, action="append")
    parser.add_argument("--cell", action="append", help="Only cells whose name begins like this.")
    parser.add_argument("--only", action="append", default=[], help="A fault, or 'one + another'.")
    parser.add_argument("--out", type=Path, help="Where the logs and each cell's report are kept.")
    parser.add_argument("--sabotage", action="store_true", help="Break each rule on purpose.")
    given = parser.parse_args()
    setups = [each for each in SETUPS if str(each).startswith(tuple(given.cell or [""]))]
    if not setups or not {f for each in given.only for f in each.split(" + ")} <= FAULTS.keys():
        parser.error(f"the cells are {', '.join(map(str, SETUPS))}; the faults {', '.join(FAULTS)}")
    seeds, out = given.seed or [0], given.out or Path(mkdtemp(prefix="campaign-"))
    sys.exit(
        not (sabotage(seeds[0]) if given.sabotage else campaign(seeds, setups, given.only, out))
    )
