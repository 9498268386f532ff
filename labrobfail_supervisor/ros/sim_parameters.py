"""The parameters from which the bench and the faulty executor each draw the same episode."""

from pathlib import Path

from labrobfail_supervisor.documents.schema import Section
from labrobfail_supervisor.sim.bench import Bench
from labrobfail_supervisor.sim.cell import read_cell
from labrobfail_supervisor.sim.faults import NO_FAULT
from labrobfail_supervisor.sim.scenario import load_scenario
from labrobfail_supervisor.sim.setup import Setup
from labrobfail_supervisor.sim.splits import Split


class SimParameters(Section):
    scenario: str = "pick_place"
    fault: str = NO_FAULT
    seed: int = 0
    split: Split | None = None
    cell: Path | None = None

    def setup(self) -> Setup:
        protocol, cell = load_scenario(self.scenario), read_cell(self.cell)
        return Setup(protocol, self.seed, self.fault, self.split, cell=cell)

    def bench(self) -> Bench:
        protocol, cell = load_scenario(self.scenario), read_cell(self.cell)
        return Bench(protocol, self.seed, self.fault, self.split, cell=cell)
