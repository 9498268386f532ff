"""What the books say comes of a spill, or of steps other than the protocol's."""

from collections import Counter
from itertools import product

from labrobfail_supervisor.core.labware import CONTAINERS
from labrobfail_supervisor.core.ledger import Ledger
from labrobfail_supervisor.core.protocol import Protocol, Step
from labrobfail_supervisor.core.taxonomy import Severity

NOTICED_ML = 1.0


def spill_severity(protocol: Protocol, index: int, name: str) -> Severity:
    """If the labware is emptied onto the bench at that step. A residue is no spill."""
    contents_ml = Ledger(protocol, index).volumes_ml.get(name, Counter())
    hazardous = any(
        ml > NOTICED_ML and protocol.reagents[n].hazards for n, ml in contents_ml.items()
    )
    return Severity.CATASTROPHIC if hazardous else Severity.CRITICAL


def books_verdict(protocol: Protocol, performed: list[Step]) -> Severity:
    """Minor if they leave the bench as the protocol would have."""
    meant, done = Ledger(protocol), Ledger(protocol, 0)
    for step in performed:
        if step.target and step.skill in ("pour", "pipette"):
            for added, waiting in product(
                +done.volumes_ml[step.object], +done.volumes_ml[step.target]
            ):
                wrong_way = added in protocol.reagents[waiting].must_not_receive
                if wrong_way or protocol.incompatible(added, waiting):
                    return Severity.CATASTROPHIC
        done.enter(step)
    along = [Ledger(protocol, index) for index in range(len(protocol.steps) + 1)]
    for name, contents_ml in done.volumes_ml.items():
        for reagent, volume_ml in contents_ml.items():
            most_ml = max(ledger.volumes_ml[name][reagent] for ledger in along)
            if protocol.labware[
                name
            ].kind in CONTAINERS and volume_ml > most_ml + NOTICED_ML * bool(most_ml):
                return Severity.CRITICAL
    level = all(abs(done.volume_ml(n) - meant.volume_ml(n)) < NOTICED_ML for n in protocol.labware)
    all_done = {step.id for step in performed} >= {
        s.id for s in protocol.steps if s.skill != "wait"
    }
    same = level and all_done and (done.seats, done.turned) == (meant.seats, meant.turned)
    return Severity.MINOR if same else Severity.RECOVERABLE
