"""`labrobfail train`."""

import os
from pathlib import Path
from typing import Annotated

import typer

from labrobfail_supervisor.cli.terminal import JsonFlag, messages, print_json, results


def train(
    out: Annotated[Path, typer.Option(help="Folder for the model.")] = Path("out/reflex"),
    work: Annotated[
        Path, typer.Option(help="Folder for examples and the checkpoint; about 4 MB an episode.")
    ] = Path("out/reflex-work"),
    episodes: Annotated[int, typer.Option(min=1, help="Simulated episodes to learn from.")] = 600,
    epochs: Annotated[int, typer.Option(min=1, help="Passes over the examples.")] = 10,
    workers: Annotated[int, typer.Option(min=1, help="Cores to use.")] = os.cpu_count() or 1,
    as_json: JsonFlag = False,
) -> None:
    """Train the reflex model on the simulated bench. Run it again to resume.

    Example: labrobfail train --out out/reflex
    """
    os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")
    from labrobfail_supervisor.training import reflex

    out.mkdir(parents=True, exist_ok=True)
    card = reflex.train(out, work, episodes, epochs, workers, messages.print)
    if as_json:
        print_json({"model": str(out), "training": card.training, "validation": card.validation})
    else:
        results.print(f"Wrote the model to {out}")
