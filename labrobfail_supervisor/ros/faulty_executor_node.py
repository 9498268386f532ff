"""The executor with a simulated fault's mistakes. The one for a real arm can be given none."""

from pathlib import Path

from labrobfail_supervisor.execution.fault_hooks import FaultHooks
from labrobfail_supervisor.ros import runtime
from labrobfail_supervisor.ros.executor_node import ExecutorNode, ExecutorParameters
from labrobfail_supervisor.ros.sim_parameters import SimParameters


class FaultyParameters(ExecutorParameters, SimParameters):
    """With no `scenario`, the faults are drawn for the `protocol`."""

    protocol: Path
    fault: str
    scenario: str = ""


class FaultyExecutorNode(ExecutorNode):
    PARAMETERS = FaultyParameters

    def fault_hooks(self, given: FaultyParameters) -> FaultHooks:
        scenario = given.scenario or str(given.protocol)
        return given.model_copy(update={"scenario": scenario}).setup().hooks()


def main() -> None:
    runtime.run_node(FaultyExecutorNode)


if __name__ == "__main__":
    main()
