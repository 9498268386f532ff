"""Running the server, and proving that it answers the largest request that the client will send."""

import os
import shlex
import signal
import socket
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext, suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from labrobfail_supervisor.cameras.buffer import BufferConfig, Keyframe
from labrobfail_supervisor.cameras.frames import Frame, FrameSet
from labrobfail_supervisor.core.errors import InputError
from labrobfail_supervisor.core.verdict import State
from labrobfail_supervisor.detectors.interface import Observation
from labrobfail_supervisor.detectors.vlm.detector import Vlm, VlmConfig
from labrobfail_supervisor.detectors.vlm.reply import UNFAMILIAR
from labrobfail_supervisor.serving.command import ON_A_CPU, VLLM, ServerCommand
from labrobfail_supervisor.subprocesses import die_with_parent

POLL_S, END_WITHIN_S = 0.5, 20.0
TRIES = 3


@dataclass(frozen=True)
class Served:
    """A server that answers, and the seconds that it took to get ready."""

    child: subprocess.Popen[bytes]
    ready_s: float


@contextmanager
def running(
    server: ServerCommand, timeout_s: float, tell: Callable[[str], None], log: Path | None = None
) -> Iterator[Served]:
    """Start the server, and end it afterwards. Its output goes to `log`, or else to stderr."""
    _require_free_port(server)
    began_s = time.monotonic()
    tell("Starting: " + shlex.join(server.command).partition(" --api-key")[0])
    with log.open("w") if log else nullcontext(sys.stderr) as output:
        child = subprocess.Popen(
            server.command,
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
            env=server.environment,
            start_new_session=True,
            preexec_fn=die_with_parent(signal.SIGTERM),
        )
    try:
        _await_model(server, child, began_s + timeout_s, f"in {log}" if log else "above")
        for rank in range(server.wishes.ranks):
            tell(f"Trying a full-size request on rank {rank}")
            _try_full_request(server, rank, began_s + timeout_s)
        yield Served(child, round(time.monotonic() - began_s, 1))
    finally:
        _end(child)


def _require_free_port(server: ServerCommand) -> None:
    """Or whatever listens there would be taken for the new server."""
    host, port = server.wishes.host, server.wishes.port
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        socket.create_server((host, port), family=family).close()
    except OSError as error:
        raise InputError(
            f"cannot listen on {host}, port {port}: {os.strerror(error.errno or 0)}; "
            "give another --port or --host"
        ) from error


def _detector(server: ServerCommand, deadline_s: float, rank: int | None = None) -> Vlm:
    """The certificate is for the name by which other hosts know this one, so it is not checked."""
    config = VlmConfig(url=server.url, model=server.name, deadline_s=deadline_s, rank=rank)
    return Vlm(config, on_trial=True)


def _await_model(
    server: ServerCommand, child: subprocess.Popen[bytes], until_s: float, log: str
) -> None:
    detector = _detector(server, 5)
    while child.poll() is None:
        try:
            return detector.connect()
        except InputError as error:
            if time.monotonic() > until_s:
                raise InputError(f"it was not ready within --timeout-s: {error}") from error
        time.sleep(POLL_S)
    hint = "" if server.has_gpu or server.engine != VLLM else f". No GPU was found. {ON_A_CPU}"
    raise InputError(
        f"{server.engine} ended with status {child.returncode}; its log is {log}{hint}"
    )


def _try_full_request(server: ServerCommand, rank: int, until_s: float) -> None:
    """vLLM's /health is green on a hung engine, and knows nothing of limits that are too low."""
    count = BufferConfig().keyframes + 1 if server.dialect.layout == "grid" else None
    names = [f"view{n}" for n in range(server.wishes.views)]
    shape = (count or server.dialect.keyframes, len(names), 64, 64, 3)
    noise = np.random.default_rng(rank).integers(256, size=shape, dtype=np.uint8)
    sets = [
        FrameSet(index, {names[n]: Frame(pixels, index, index) for n, pixels in enumerate(views)})
        for index, views in enumerate(noise)
    ]
    for _ in range(TRIES):
        left_s = max(until_s - time.monotonic(), POLL_S)
        seen = Observation(sets[-1], tuple(map(Keyframe, sets)))
        verdict = _detector(server, left_s, rank).judge(seen)
        if verdict.state is not State.UNKNOWN or verdict.reason == UNFAMILIAR:
            return
        time.sleep(POLL_S)
    raise InputError(f"{server.engine} runs, but a full-size request fails: {verdict.reason}")


def _end(child: subprocess.Popen[bytes]) -> None:
    """Its workers are in its process group."""
    child.terminate()
    with suppress(subprocess.TimeoutExpired, KeyboardInterrupt):
        child.wait(END_WITHIN_S)
    with suppress(ProcessLookupError):
        os.killpg(child.pid, signal.SIGKILL)
    child.wait()
