"""What the commands that do long work share: where it runs, and showing how far it is."""

import os
import signal
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Annotated

import typer
from rich.markup import escape
from rich.progress import MofNCompleteColumn, Progress

from labrobfail_supervisor.cli.terminal import messages
from labrobfail_supervisor.workers import Runner, in_processes, on_ray

Workers = Annotated[int | None, typer.Option(min=1, help="Processes; by default one a core.")]
RayAddress = Annotated[str | None, typer.Option(help="Use this Ray cluster instead.")]
ShowProgress = Callable[[int, int], None]
LOG_PERIOD_S = 30


def cores() -> int:
    return len(os.sched_getaffinity(0))


def runner(workers: int | None, ray_address: str | None = None) -> Runner:
    """Choose where jobs run. From here on, SIGTERM ends the work as Ctrl-C does."""
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    if ray_address:
        return partial(on_ray, address=ray_address)
    return partial(in_processes, workers=workers or cores())


@contextmanager
def progress_bar(what: str, log_end: bool = False) -> Iterator[ShowProgress]:
    """Show progress as a bar on a terminal, or as a line now and then in a log."""
    columns = (*Progress.get_default_columns(), MofNCompleteColumn())
    with Progress(*columns, console=messages, disable=not messages.is_terminal) as bar:
        task, logged_s = bar.add_task(escape(what), total=None), time.monotonic()

        def show(done: int, total: int) -> None:
            nonlocal logged_s
            bar.update(task, completed=done, total=total)
            due = time.monotonic() - logged_s > LOG_PERIOD_S or (log_end and done == total)
            if bar.disable and due:
                logged_s = time.monotonic()
                messages.print(f"{done} of {total} {what}")

        yield show
