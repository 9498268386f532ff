"""The fault campaign of docs/results.md. It ends with status 1 if a rule was broken.

make campaign ARGS="[--injections 222] [--seed 0] [--sabotage]"
"""

import argparse
import json
import pickle
import random
import sys
from collections import Counter, defaultdict
from itertools import cycle
from pathlib import Path
from tempfile import mkdtemp

from campaign.faults import FAULTS
from campaign.run import deal, run_cell
from campaign.sabotage import SABOTAGES

SCENARIOS = ("pick_place", "pour")


def tell(line: str) -> None:
    print(line, file=sys.stderr, flush=True)


def campaign(injections: int, seed: int, only: list[str]) -> bool:
    """Each cell gets every kind of fault once."""
    plan = deal(injections, random.Random(seed))
    plan = [(name,) for name, _ in zip(cycle(only), plan)] if only else plan
    totals: dict = defaultdict(Counter, breaches=defaultdict(list), longest_overrun_s=0.0)
    for first, scenario in zip(range(0, injections, len(FAULTS)), cycle(SCENARIOS)):
        folder, share = Path(mkdtemp(prefix="campaign-")), plan[first : first + len(FAULTS)]
        tell(f"Injections from {first + 1}, on {scenario}; the logs are in {folder}")
        log, report = run_cell(folder, scenario, 1000 * seed + first, share, tell=tell)
        (folder / "heard.pickle").write_bytes(pickle.dumps(log))
        tell(json.dumps(report))
        for rule, found in report.pop("breaches").items():
            totals["breaches"][rule] += found
        longest_s = round(report.pop("longest_overrun_s"), 3)
        totals["longest_overrun_s"] = max(totals["longest_overrun_s"], longest_s)
        for key, value in report.items():
            totals[key if isinstance(value, Counter) else "counts"].update(
                value if isinstance(value, Counter) else {key: value}
            )
    print(json.dumps(totals, indent=1))
    return not any(totals["breaches"].values())


def sabotage(seed: int) -> bool:
    noticed = {}
    for name, (_, fault, rule) in SABOTAGES.items():
        folder = Path(mkdtemp(prefix="campaign-"))
        _, report = run_cell(folder, SCENARIOS[0], seed, [(fault,)] * 4, sabotage=[name])
        noticed[name] = report["breaches"][rule][:1]
        tell(f"{name}: {noticed[name] or 'NOT NOTICED'}")
    print(json.dumps(noticed, indent=1))
    return all(noticed.values())


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--injections", type=int, default=6 * len(FAULTS))
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--only", action="append", choices=FAULTS, help="Inject just this.")
    parser.add_argument("--sabotage", action="store_true", help="Break each rule on purpose.")
    given = parser.parse_args()
    well = (
        sabotage(given.seed)
        if given.sabotage
        else campaign(given.injections, given.seed, given.only)
    )
    sys.exit(not well)
