"""The executor with a simulated fault's mistakes. The one for a real arm can be given none."""

from pathlib import Path

from labrobfail_supervisor.execution.fault_hooks import FaultHooks
from labrobfail_supervisor.ros import runtime
from labrobfail_supervisor.ros.executor_node import ExecutorNode, ExecutorParameters
from labrobfail_supervisor.sim.scenario import load_scenario
from labrobfail_supervisor.sim.setup import Setup


class FaultyParameters(ExecutorParameters):
    protocol: Path
    fault: str
    seed: int = 0


class FaultyExecutorNode(ExecutorNode):
    PARAMETERS = FaultyParameters

    def fault_hooks(self, given: FaultyParameters) -> FaultHooks:
        return Setup(load_scenario(str(given.protocol)), given.seed, given.fault).hooks()


def main() -> None:
    runtime.run_node(FaultyExecutorNode)


if __name__ == "__main__":
    main()
