"""The console's HTTP server, which runs on threads beside the ROS node."""

import errno
import socket
import ssl
from collections.abc import Mapping
from threading import Event, Thread

import uvicorn

from labrobfail_supervisor.console.app import make_app
from labrobfail_supervisor.console.cell_view import CellView
from labrobfail_supervisor.console.config import USUAL_PORT, ConsoleConfig
from labrobfail_supervisor.console.remote_cells import RemoteCell
from labrobfail_supervisor.core.errors import InputError
from labrobfail_supervisor.network import is_loopback

FOLLOW_S = 0.03


class ConsoleServer:
    def __init__(self, config: ConsoleConfig, cell_views: Mapping[str, CellView]) -> None:
        self._remote_cells = {n: RemoteCell(n, each) for n, each in config.remote_cells.items()}
        settings = uvicorn.Config(
            make_app(cell_views, self._remote_cells, config),
            log_level="error",
            access_log=False,
            lifespan="off",
            ws="none",
            http="h11",
            proxy_headers=False,
            server_header=False,
            timeout_graceful_shutdown=1,
            ssl_certfile=config.certificate,
            ssl_keyfile=config.key,
        )
        try:
            settings.load()
        except (ssl.SSLError, OSError) as error:
            raise InputError(f"cannot use the certificate {config.certificate}: {error}") from error
        self._socket = _listen(config.host, config.port)
        host = socket.gethostname() if config.host in ("0.0.0.0", "::") else config.host
        address = f"[{host}]" if ":" in host else host
        scheme = "https" if config.certificate else "http"
        self.url = f"{scheme}://{address}:{self._socket.getsockname()[1]}/"
        self.in_the_clear = not (config.certificate or is_loopback(config.host))
        self._server, self._cell_views, self._closed = uvicorn.Server(settings), cell_views, Event()
        self._threads = [
            Thread(target=self._server.run, args=([self._socket],), daemon=True, name="http"),
            Thread(target=self._follow, daemon=True, name="journals"),
            *(
                Thread(target=each.follow, args=(self._closed,), daemon=True, name="remote cell")
                for each in self._remote_cells.values()
            ),
        ]
        for thread in self._threads:
            thread.start()

    @property
    def serving(self) -> bool:
        return all(thread.is_alive() for thread in self._threads)

    def close(self) -> None:
        self._server.should_exit = True
        self._closed.set()
        for thread in self._threads:
            thread.join(timeout=2)
        self._socket.close()

    def _follow(self) -> None:
        while not self._closed.wait(FOLLOW_S):
            for cell_view in list(self._cell_views.values()):
                cell_view.follow_journal()


def _listen(host: str, port: int | None) -> socket.socket:
    """With no port asked for, the usual one, or any if another cell's console has that."""
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, USUAL_PORT if port is None else port), family=family)
    except OSError as error:
        if port is None and error.errno == errno.EADDRINUSE:
            return _listen(host, 0)
        raise InputError(f"cannot listen on {host}, port {port}: {error.strerror}") from error
    # Connections inherit this. Without it each answer waits 40 ms for the client's acknowledgement.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener
