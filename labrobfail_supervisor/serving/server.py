"""Running vLLM, and proving that it answers the largest request that the client will send."""

import os
import shlex
import signal
import socket
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

import numpy as np

from labrobfail_supervisor.cameras.buffer import BufferConfig, Keyframe
from labrobfail_supervisor.cameras.frames import Frame, FrameSet
from labrobfail_supervisor.core.errors import InputError
from labrobfail_supervisor.core.verdict import State
from labrobfail_supervisor.detectors.interface import Observation
from labrobfail_supervisor.detectors.vlm.detector import VlmConfig
from labrobfail_supervisor.serving.command import ON_A_CPU, VllmCommand
from labrobfail_supervisor.subprocesses import die_with_parent

POLL_S, END_WITHIN_S = 0.5, 20.0
TRIES = 3


@contextmanager
def running(server: VllmCommand, timeout_s: float, tell: Callable[[str], None]) -> Iterator[float]:
    """Start vLLM and yield its seconds to get ready. Then wait for Ctrl-C or its end."""
    _require_free_port(server)
    began_s = time.monotonic()
    tell("Starting: " + shlex.join(server.command).partition(" --api-key")[0])
    vllm = subprocess.Popen(
        server.command,
        stdin=subprocess.DEVNULL,
        stdout=sys.stderr,
        env=server.environment,
        start_new_session=True,
        preexec_fn=die_with_parent(signal.SIGTERM),
    )
    try:
        _await_model(server, vllm, began_s + timeout_s)
        for rank in range(server.ranks):
            tell(f"Trying a full-size request on rank {rank}")
            _try_full_request(server, rank, began_s + timeout_s)
        yield round(time.monotonic() - began_s, 1)
        with suppress(KeyboardInterrupt):
            raise InputError(f"vLLM ended with status {vllm.wait()}; its log is above")
    finally:
        _end(vllm)


def _require_free_port(server: VllmCommand) -> None:
    """Or whatever listens there would be taken for the new server."""
    try:
        family = socket.AF_INET6 if ":" in server.host else socket.AF_INET
        socket.create_server((server.host, server.port), family=family).close()
    except OSError as error:
        raise InputError(
            f"cannot listen on {server.host}, port {server.port}: {os.strerror(error.errno or 0)}; "
            "give another --port or --host"
        ) from error


def _await_model(server: VllmCommand, vllm: subprocess.Popen[bytes], until_s: float) -> None:
    detector = VlmConfig(url=server.url, model=server.name, deadline_s=5).build()
    while vllm.poll() is None:
        try:
            return detector.connect()
        except InputError as error:
            if time.monotonic() > until_s:
                raise InputError(f"vLLM was not ready within --timeout-s: {error}") from error
        time.sleep(POLL_S)
    hint = "" if server.has_gpu else f". No GPU was found. {ON_A_CPU}"
    raise InputError(f"vLLM ended with status {vllm.returncode}; its log is above{hint}")


def _try_full_request(server: VllmCommand, rank: int, until_s: float) -> None:
    """vLLM's /health is green on a hung engine, and knows nothing of limits that are too low."""
    count = BufferConfig().keyframes + 1 if server.dialect.layout == "grid" else None
    shape = (count or server.dialect.keyframes, server.views, 64, 64, 3)
    noise = np.random.default_rng(rank).integers(256, size=shape, dtype=np.uint8)
    sets = [
        FrameSet(index, {f"view{n}": Frame(pixels, index, index) for n, pixels in enumerate(views)})
        for index, views in enumerate(noise)
    ]
    for _ in range(TRIES):
        left_s = max(until_s - time.monotonic(), POLL_S)
        config = VlmConfig(url=server.url, model=server.name, deadline_s=left_s, rank=rank)
        verdict = config.build().judge(Observation(sets[-1], tuple(map(Keyframe, sets))))
        if verdict.state is not State.UNKNOWN:
            return
        time.sleep(POLL_S)
    raise InputError(f"vLLM runs, but a full-size request fails: {verdict.reason}")


def _end(vllm: subprocess.Popen[bytes]) -> None:
    """Its workers are in its process group."""
    vllm.terminate()
    with suppress(subprocess.TimeoutExpired, KeyboardInterrupt):
        vllm.wait(END_WITHIN_S)
    with suppress(ProcessLookupError):
        os.killpg(vllm.pid, signal.SIGKILL)
    vllm.wait()
