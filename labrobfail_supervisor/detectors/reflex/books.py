"""What the books say comes of a spill, or of steps other than the protocol's."""

from collections import Counter

from labrobfail_supervisor.core.taxonomy import Severity
from labrobfail_supervisor.protocol.expected_state import ExpectedState
from labrobfail_supervisor.protocol.labware import CONTAINERS
from labrobfail_supervisor.protocol.steps import Protocol, Step

NOTICED_ML = 1.0


def spill_severity(protocol: Protocol, index: int, name: str) -> Severity:
    """If the labware is emptied onto the bench at that step. A residue is no spill."""
    contents_ml = ExpectedState(protocol, index).volumes_ml.get(name, Counter())
    hazardous = any(
        ml > NOTICED_ML and protocol.reagents[n].hazards for n, ml in contents_ml.items()
    )
    return Severity.CATASTROPHIC if hazardous else Severity.CRITICAL


def books_verdict(protocol: Protocol, performed: list[Step]) -> Severity:
    """Minor if they leave the bench as the protocol would have."""
    done, mixed = ExpectedState(protocol, 0), set[str]()
    for step in performed:
        if step.target and step.skill in ("pour", "pipette"):
            if done.occupant(step.object) or done.occupant(step.target):
                continue  # A cap is in the way.
            if protocol.clash(+done.volumes_ml[step.object], +done.volumes_ml[step.target]):
                return Severity.CATASTROPHIC
            mixed.discard(step.target)
        elif step.skill in ("stir", "shake"):
            mixed.add(step.target or step.object)
        done.enter(step)
    meant = ExpectedState(protocol, 0)
    most_ml = {name: +contents_ml for name, contents_ml in meant.volumes_ml.items()}
    for step in protocol.steps:
        meant.enter(step)
        most_ml = {name: most_ml[name] | meant.volumes_ml[name] for name in most_ml}
    if any(
        volume_ml > most_ml[name][reagent] + NOTICED_ML * bool(most_ml[name][reagent])
        for name, contents_ml in done.volumes_ml.items()
        if protocol.labware[name].kind in CONTAINERS
        for reagent, volume_ml in contents_ml.items()
    ):
        return Severity.CRITICAL
    as_meant = (
        all(abs(done.volume_ml(n) - meant.volume_ml(n)) < NOTICED_ML for n in protocol.labware)
        and {s.id for s in performed} >= {s.id for s in protocol.steps if s.skill != "wait"}
        and mixed >= {name for name, wanted in protocol.goal.items() if wanted.mixed}
        and (done.seats, done.turned) == (meant.seats, meant.turned)
    )
    return Severity.MINOR if as_meant else Severity.RECOVERABLE
