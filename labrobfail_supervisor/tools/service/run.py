"""Running a cell until it is told to end."""

from collections.abc import Callable
from contextlib import ExitStack

from labrobfail_supervisor import __version__
from labrobfail_supervisor.core.errors import InputError
from labrobfail_supervisor.files import sole_writer
from labrobfail_supervisor.ros import runtime
from labrobfail_supervisor.ros.console_node import ANNOUNCEMENT
from labrobfail_supervisor.tools.processes import private_domain
from labrobfail_supervisor.tools.service.node import ServiceNode
from labrobfail_supervisor.tools.service.plan import CHOICES, CellPlan, Choices
from labrobfail_supervisor.tools.service.running_cell import NO_LOG_FILES, RunningCell

SERVICE = "service"


def run_cell(
    plan: CellPlan,
    log: Callable[[str, str], None],
    on_console: Callable[[str], None],
    domain_id: int | None = None,
) -> None:
    """Run it until a signal ends it. `log` is given who says a line, and the line.

    `on_console` is given the page's address. A simulated cell has a private ROS domain, or else
    `domain_id`, as a real arm may be listening on the user's.
    """

    def tell(line: str) -> None:
        log(SERVICE, line)

    def hear(name: str, line: str) -> None:
        log(name, line)
        if name == "console" and ANNOUNCEMENT in line:
            on_console(line.partition(ANNOUNCEMENT)[2])

    def begin() -> ServiceNode:
        running.start()
        node = ServiceNode(running, tell)
        if plan.scenario:
            # It needs MuJoCo.
            from labrobfail_supervisor.tools.service.simulator_panel import SimulatorPanel

            SimulatorPanel(node, running, tell)
        return node

    with ExitStack() as stack:
        stack.enter_context(sole_writer(plan.state_dir / SERVICE, "labrobfail run"))
        choices, note = plan.read_choices()
        for line in filter(None, [*_opening_lines(plan, choices), note]):
            tell(line)
        if choices.mode and plan.gate and (refusal := plan.enforcing_refusal(choices)):
            undo = f"to go back to shadow mode, delete {plan.state_dir / CHOICES}"
            raise InputError(f"the cell was switched to enforcing, but {refusal}; {undo}")
        if note:
            plan.save_choices(choices)
        if plan.scenario:
            stack.enter_context(private_domain(domain_id))
        running = RunningCell(plan, choices, hear)
        stack.callback(running.end)
        runtime.run_node(begin, ["--ros-args", NO_LOG_FILES])


def _opening_lines(plan: CellPlan, choices: Choices) -> list[str]:
    chosen = ", as chosen in the console"
    gate = f"the {plan.gate}, in {plan.mode(choices)} mode{chosen * bool(choices.mode)}"
    return [
        f"labrobfail {__version__}, running the cell {plan.title}",
        f"config: {plan.path}",
        f"model: {plan.model(choices) or 'none'}{chosen * bool(choices.model)}",
        f"gate: {gate if plan.gate else 'in your own program'}",
        f"latches: {plan.state_dir}; journal: {plan.journal_folder}",
    ]
