"""Running jobs on local processes or on Ray, with only a few in flight at a time."""

import logging
import os
import socket
import sys
import threading
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, ProcessPoolExecutor, wait
from concurrent.futures.process import BrokenProcessPool
from contextlib import contextmanager, redirect_stdout
from itertools import islice
from multiprocessing import get_context, parent_process
from signal import SIG_IGN, SIGINT, signal
from typing import Any, TypeVar

from labrobfail_supervisor.core.errors import InputError

JobT = TypeVar("JobT")
ResultT = TypeVar("ResultT")
Runner = Callable[[Callable[[Any], Any], Iterable[Any]], Generator[Any, None, None]]
"""`in_processes` or `on_ray`, with its last argument given."""
RAY_CONNECT_S = 30

# A worker has one core, and libraries that each start a thread for every core only fight over it.
_ONE_THREAD = {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}


def in_processes(
    work: Callable[[JobT], ResultT], jobs: Iterable[JobT], workers: int
) -> Generator[ResultT, None, None]:
    """Run the jobs on local processes, and yield the results as they are ready."""
    with _environment(_ONE_THREAD):
        pool = ProcessPoolExecutor(workers, get_context("spawn"), _die_with_parent)
        try:
            yield from _bounded(lambda job: pool.submit(work, job), jobs, 2 * workers)
        except BrokenProcessPool as error:
            raise InputError("a worker process died, perhaps for lack of memory") from error
        finally:
            pool.shutdown(cancel_futures=True)


def on_ray(
    work: Callable[[JobT], ResultT], jobs: Iterable[JobT], address: str
) -> Generator[ResultT, None, None]:
    """Run the jobs on a Ray cluster. Every node needs this package and a renderer."""
    os.environ["RAY_USAGE_STATS_ENABLED"] = "0"
    if address.startswith(("127.", "localhost:")):
        # Despite its name, this is what stops Ray from taking the machine's outward address.
        os.environ["RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER"] = "0"
    _require_listener(address)
    import ray

    try:
        ray.init(address=address, logging_level=logging.ERROR, log_to_driver=False)
    except (ConnectionError, ValueError) as error:
        raise InputError(f"cannot join the Ray cluster at {address}: {error}") from error
    try:
        task, cores = ray.remote(work), int(ray.cluster_resources().get("CPU", 0))
        if not cores:
            raise InputError(f"the Ray cluster at {address} has no CPUs")
        # Ray prints the news of a worker's death, which must stay out of a command's JSON.
        with redirect_stdout(sys.stderr):
            yield from _bounded(lambda job: task.remote(job).future(), jobs, 2 * cores)
    except ray.exceptions.RayError as error:
        raise InputError(f"a Ray task failed: {getattr(error, 'cause', error)}") from error
    finally:
        ray.shutdown()


def _require_listener(address: str) -> None:
    """Ray itself would go on trying for many minutes, and `local` would start a cluster."""
    if address == "auto":
        return
    host, _, port = address.removeprefix("ray://").rpartition(":")
    if not (host and port.isdigit() and int(port) < 2**16):
        raise InputError(f"'{address}' is not a Ray address, such as 127.0.0.1:6379 or auto")
    try:
        socket.create_connection((host.strip("[]"), int(port)), RAY_CONNECT_S).close()
    except OSError as error:
        raise InputError(f"no Ray cluster answers at {address}: {error}") from error


def _bounded(
    submit: Callable[[JobT], Future[ResultT]], jobs: Iterable[JobT], most: int
) -> Generator[ResultT, None, None]:
    waiting, in_flight = iter(jobs), set[Future[ResultT]]()
    while in_flight := in_flight | set(map(submit, islice(waiting, most - len(in_flight)))):
        done, in_flight = wait(in_flight, return_when=FIRST_COMPLETED)
        while done:
            yield done.pop().result()


def _die_with_parent() -> None:
    def watch() -> None:
        if parent := parent_process():
            parent.join()
            os._exit(1)

    # Ctrl-C reaches the whole process group; the parent alone decides what becomes of it.
    signal(SIGINT, SIG_IGN)
    threading.Thread(target=watch, daemon=True).start()


@contextmanager
def _environment(values: dict[str, str]) -> Iterator[None]:
    added = values.keys() - os.environ.keys()
    os.environ.update({name: values[name] for name in added})
    try:
        yield
    finally:
        for name in added:
            del os.environ[name]
