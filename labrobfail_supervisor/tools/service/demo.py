"""`demo --keep-running`: a simulated cell that enforces, and of which nothing is kept."""

from collections.abc import Callable, Mapping
from pathlib import Path
from tempfile import TemporaryDirectory

from labrobfail_supervisor.supervision.config import sim_config_path
from labrobfail_supervisor.tools.service.plan import CellPlan
from labrobfail_supervisor.tools.service.run import SERVICE, run_cell


def keep_demo_running(
    arguments: Mapping[str, str],
    domain_id: int | None,
    tell: Callable[[str], None],
    on_console: Callable[[str], None],
) -> None:
    """Run it until Ctrl-C. `arguments` are those of sim.launch.py."""

    def log(name: str, line: str) -> None:
        if name == SERVICE:
            tell(line)

    with TemporaryDirectory(prefix="labrobfail-") as folder:
        config = Path(arguments.get("config") or sim_config_path())
        plan = CellPlan(config, {**arguments, "mode": "enforce", "state_dir": folder})
        run_cell(plan, log, on_console, domain_id)
