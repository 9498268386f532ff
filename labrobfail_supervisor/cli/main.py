"""The entry point. Each command imports what it needs when it runs, so extras stay optional."""

import sys
from io import TextIOWrapper
from typing import Annotated

import typer

from labrobfail_supervisor import __version__
from labrobfail_supervisor.cli.bench import bench
from labrobfail_supervisor.cli.console import console, token
from labrobfail_supervisor.cli.doctor import doctor
from labrobfail_supervisor.cli.exam import exam
from labrobfail_supervisor.cli.experiment import experiment
from labrobfail_supervisor.cli.export import export
from labrobfail_supervisor.cli.generate import generate
from labrobfail_supervisor.cli.latency import latency
from labrobfail_supervisor.cli.recordings import record, replay
from labrobfail_supervisor.cli.review import review
from labrobfail_supervisor.cli.service import check, run
from labrobfail_supervisor.cli.simulation import demo, scenarios, simulate
from labrobfail_supervisor.cli.teach import calibrate, teach
from labrobfail_supervisor.cli.terminal import messages, results
from labrobfail_supervisor.cli.train import clone, train
from labrobfail_supervisor.cli.vlm import finetune, pretrain, serve
from labrobfail_supervisor.core.errors import describe_mistake

app = typer.Typer(
    help="Watch a lab robot for failures, correct them, or stop the arm.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
_IN_SIMULATION = (demo, simulate, scenarios, generate, export, bench, experiment, latency)
_BESIDE_AN_ARM = (run, check, doctor, record, teach, calibrate, review, replay, console, token)
for command in (*_IN_SIMULATION, train, clone, finetune, pretrain, serve, exam, *_BESIDE_AN_ARM):
    app.command()(command)


def _print_version(asked: bool) -> None:
    if asked:
        results.print(f"labrobfail {__version__}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool,
        typer.Option(
            "--version", callback=_print_version, is_eager=True, help="Print the version."
        ),
    ] = False,
) -> None:
    pass


def main() -> None:
    if isinstance(sys.stdout, TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        app(prog_name="labrobfail")
    except Exception as error:
        if (mistake := describe_mistake(error)) is None:
            raise
        messages.print(f"error: {mistake}")
        sys.exit(2)
