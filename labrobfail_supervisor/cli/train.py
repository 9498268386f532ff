"""`labrobfail train` and `clone`."""

import os
from pathlib import Path
from typing import Annotated

import typer

from labrobfail_supervisor.cli.jobs import Workers, cores
from labrobfail_supervisor.cli.simulation import SCENARIO_HELP
from labrobfail_supervisor.cli.terminal import JsonFlag, messages, print_json, results


def train(
    out: Annotated[Path, typer.Option(help="Folder for the model.")] = Path("out/reflex"),
    work: Annotated[
        Path, typer.Option(help="Folder for examples and the checkpoint; about 2 MB an episode.")
    ] = Path("out/reflex-work"),
    episodes: Annotated[int, typer.Option(min=1, help="Simulated episodes to learn from.")] = 770,
    epochs: Annotated[int, typer.Option(min=1, help="Passes over the examples.")] = 10,
    start_from: Annotated[
        Path | None, typer.Option(help="A reflex model's folder, to go on from its weights.")
    ] = None,
    workers: Workers = None,
    as_json: JsonFlag = False,
) -> None:
    """Train the reflex model on the simulated bench. Run it again to resume.

    Example: labrobfail train --out out/reflex
    """
    os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")
    from labrobfail_supervisor.training import reflex

    out, work = out.expanduser(), work.expanduser()
    out.mkdir(parents=True, exist_ok=True)
    start = start_from and start_from.expanduser()
    card = reflex.train(out, work, episodes, epochs, workers or cores(), messages.print, start)
    if as_json:
        print_json({"model": str(out), "training": card.training, "validation": card.validation})
    else:
        results.print(f"Wrote the model to {out}")


def clone(
    out: Annotated[Path, typer.Option(help="Folder for the policy.")] = Path("out/policy"),
    scenario: Annotated[str, typer.Option(help=SCENARIO_HELP)] = "pick_place",
    episodes: Annotated[int, typer.Option(min=1, help="Demonstrations to learn from.")] = 50,
    steps: Annotated[int, typer.Option(min=1, help="Batches to learn from.")] = 10_000,
    workers: Workers = None,
    as_json: JsonFlag = False,
) -> None:
    """Clone a small policy from the skills' demonstrations, for `experiment --policy`.

    Example: labrobfail clone --scenario pick_place --out out/policy
    """
    from labrobfail_supervisor.execution.planner import rehearsed
    from labrobfail_supervisor.sim.scenario import load_scenario
    from labrobfail_supervisor.training import cloning

    protocol, out = rehearsed(load_scenario(scenario)), out.expanduser()
    out.mkdir(parents=True, exist_ok=True)
    counts = cloning.clone(protocol, out, episodes, steps, workers or cores(), messages.print)
    if as_json:
        print_json({"policy": str(out), **counts})
    else:
        results.print(f"Wrote the policy to {out}")
