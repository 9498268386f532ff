"""Serves the shipped VLM for as long as the demo runs."""

import os
import socket
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from labrobfail_supervisor.serving.command import PROGRAM_VARIABLES, Wishes, plan_server
from labrobfail_supervisor.serving.server import running

READY_WITHIN_S = 900.0


@contextmanager
def shipped_vlm(log: Path) -> Iterator[str]:
    """Yield the URL of a server on a free port of loopback. Its output goes to `log`."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    vllm, llama_server = (os.environ.get(name, "") for name in PROGRAM_VARIABLES)
    server = plan_server(Wishes(port=port, vllm=vllm, llama_server=llama_server))
    log.parent.mkdir(parents=True, exist_ok=True)
    with running(server, READY_WITHIN_S, lambda line: None, log):
        yield server.url
