"""The console as a node. It shows the cells of its config, or else every one that it finds."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

from diagnostic_msgs.msg import DiagnosticArray
from rclpy.node import Node

from labrobfail_supervisor.console.cell_view import CellView
from labrobfail_supervisor.console.config import CellConfig, ConsoleConfig, read_console_config
from labrobfail_supervisor.core.errors import InputError
from labrobfail_supervisor.core.health import Health, Level
from labrobfail_supervisor.core.signals import GateState, Permit
from labrobfail_supervisor.documents.schema import Section
from labrobfail_supervisor.journal.cell_state import cell_name
from labrobfail_supervisor.journal.store import FILE
from labrobfail_supervisor.recordings.fields import TOPICS
from labrobfail_supervisor.ros import runtime
from labrobfail_supervisor.ros.cell_link import CellLink
from labrobfail_supervisor.ros.messages import diagnostics, read_diagnostics

MOST_CELLS = 32
ANNOUNCEMENT = "the console is at "


class ConsoleParameters(Section):
    config: Path | None = None
    host: str = ""
    port: int | None = None
    people: Path | None = None
    title: str = ""


def _server_type() -> Any:
    """Imported late, as it needs an extra."""
    try:
        from labrobfail_supervisor.console.server import ConsoleServer
    except ModuleNotFoundError as error:
        raise InputError(f"{error.name} is missing; install the 'console' extra") from error
    return ConsoleServer


class ConsoleNode(Node):  # type: ignore[misc]
    """Runs the console. Given a `config`, it reads no parameters and has no cell of its own."""

    def __init__(
        self, config: ConsoleConfig | None = None, tell: Callable[[str], None] | None = None
    ) -> None:
        name = f"console_{os.getpid()}" if config else "console"
        super().__init__(name, **runtime.NODE_OPTIONS)
        has_own_cell = (
            config is None or (runtime.state_folder(self, None) / "journal" / FILE).exists()
        )
        self._own_name, self._title = "", ""
        if config is None:
            given = dict(runtime.read_parameters(self, ConsoleParameters))
            self._own_name, self._title = cell_name(self.get_namespace()), given.pop("title")
            config = read_console_config(given.pop("config"), **given)
        self._cell_views: dict[str, CellView] = {}
        self._links: list[CellLink] = []
        self._discovering, self._remote = not config.cells, set(config.remote_cells)
        for cell in config.cells or [CellConfig(namespace=self.get_namespace())] * has_own_cell:
            self._add(cell)
        self._server = _server_type()(config, self._cell_views)
        self.create_subscription(DiagnosticArray, "/diagnostics", self._on_diagnostics, 50)
        runtime.steady_timer(self, 0.5, self._discover_cells)
        if self._own_name:
            self._diagnostics = self.create_publisher(DiagnosticArray, "/diagnostics", 10)
            runtime.steady_timer(self, 1.0, self._diagnose)
        if self._server.in_the_clear:
            self.get_logger().warning("tokens cross the network unencrypted; set `certificate`")
        if tell:
            tell(self._server.url)
        else:
            self.get_logger().info(ANNOUNCEMENT + self._server.url)

    def finish(self) -> None:
        self._server.close()
        for link in self._links:
            link.node.destroy_node()

    def _add(self, cell: CellConfig) -> None:
        if (name := cell_name(cell.namespace)) in self._remote:
            if name == self._own_name or not self._discovering:
                raise InputError(f"remote_cells: '{name}' is also the name of a cell here")
            return
        if (own := name == self._own_name) and self._title:
            cell = cell.model_copy(update={"title": self._title})
        self._links.append(link := CellLink(cell, own))
        self._cell_views[link.cell_view.name] = link.cell_view

    def _discover_cells(self) -> None:
        endings = [f"/{TOPICS[kind][0]}" for kind in (Permit, GateState)]
        for topic, _ in self.get_topic_names_and_types() if self._discovering else ():
            for namespace in (topic.removesuffix(end) for end in endings if topic.endswith(end)):
                new = cell_name(namespace) not in self._cell_views and len(self._links) < MOST_CELLS
                if new and self.count_publishers(topic):
                    self._add(CellConfig(namespace=namespace))
        for link in self._links:
            if link.node.executor is None:
                self.executor.add_node(link.node)

    def _diagnose(self) -> None:
        """Show `labrobfail run` that the page is still being served."""
        if self._server.serving:
            self._diagnostics.publish(diagnostics(self, [Health("console", Level.OK, "ok")]))

    def _on_diagnostics(self, message: Any) -> None:
        for namespace, parts in read_diagnostics(message).items():
            if cell_view := self._cell_views.get(cell_name(namespace)):
                cell_view.on_health(parts)


def main(config: ConsoleConfig | None = None, tell: Callable[[str], None] | None = None) -> None:
    runtime.run_node(lambda: ConsoleNode(config, tell), [] if config else None)


if __name__ == "__main__":
    main()
