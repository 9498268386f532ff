"""`labrobfail run` and `check`."""

import sys
from contextlib import suppress
from pathlib import Path
from typing import Annotated

import typer

from labrobfail_supervisor import __version__
from labrobfail_supervisor.cli.console import Port
from labrobfail_supervisor.cli.terminal import JsonFlag, messages, print_json, results
from labrobfail_supervisor.core.errors import describe_mistake, one_of


def run(
    config: Annotated[
        Path, typer.Argument(help="The supervisor's config; see its `service` keys.")
    ],
    port: Port = None,
    as_json: JsonFlag = False,
) -> None:
    """Run a whole cell until it is told to end, and start again whatever dies.

    Example: labrobfail run cell.yaml
    """
    from labrobfail_supervisor.tools.service.plan import CellPlan
    from labrobfail_supervisor.tools.service.run import run_cell

    def on_console(url: str) -> None:
        if as_json:
            print_json({"console": url, "version": __version__})

    plan = CellPlan(config, {} if port is None else {"console_port": str(port)})
    run_cell(plan, _log, on_console)


def _log(name: str, line: str) -> None:
    """A log that nobody reads any more is no reason to end the cell."""
    with suppress(OSError):
        sys.stderr.write(f"[{name}] {line}\n")


def check(
    files: Annotated[list[Path], typer.Argument(metavar="FILE...", help="Configs and protocols.")],
    kind: Annotated[
        str, typer.Option(help="What they are, such as protocol. By default their keys tell.")
    ] = "",
    as_json: JsonFlag = False,
) -> None:
    """Check configs and protocols, and the models and files that they name. No cell is needed.

    Example: labrobfail check cell.yaml protocols/*.yaml
    """
    from labrobfail_supervisor.tools.check import KINDS, check_file, kind_of

    given, failed = kind and one_of("kind", kind, KINDS), False
    for path in files:
        found, warnings, ok = given, list[str](), True
        try:
            found = found or kind_of(path)
            message = check_file(path, found, warnings.append)
        except Exception as error:
            if (mistake := describe_mistake(error)) is None:
                raise
            message, ok, failed = (
                mistake if path.name in mistake else f"{path}: {mistake}",
                False,
                True,
            )
        if as_json:
            said = {"ok": ok, "message": message, "warnings": warnings}
            print_json({"file": str(path), "kind": found or None, **said})
        elif ok:
            results.print(
                f"{path}: ok, {message}", *(f"  warning: {w}" for w in warnings), sep="\n"
            )
        if not ok:
            messages.print(f"error: {message}")
    if failed:
        raise typer.Exit(2)
