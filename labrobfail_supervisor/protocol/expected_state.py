"""The expected state of the bench: what is where, and in what, if every step goes as written."""

from collections import Counter, defaultdict

from labrobfail_supervisor.protocol.labware import LabwareKind
from labrobfail_supervisor.protocol.steps import Protocol, Step

HAND = "(hand)"
TAKING = ("pick", "uncap")
SETTING_DOWN = ("place", "insert", "cap")


class ExpectedState:
    """The state after the first `steps` steps, by default all.

    Attributes:
        seats: For labware that stands in a seat, the holder and the slot; `HAND` while it is held.
        traces: The reagents that have been in or on each piece of labware.
        turned: The furniture that is open and the instruments that are on.
        slack_ml: How far each volume may be off, given the transfers that made it.
    """

    def __init__(self, protocol: Protocol, steps: int | None = None) -> None:
        self._labware = protocol.labware
        items = protocol.labware.items()
        self.volumes_ml = {name: Counter[str](item.contents_ml) for name, item in items}
        self.traces = {name: set(item.contents_ml) for name, item in items}
        self.seats = {name: (item.at, item.slot) for name, item in items}
        self.turned = {name for name, item in items if item.open or item.switched_on}
        self.slack_ml = defaultdict[str, float](float)
        self._taken_from = ("", 1)
        for step in protocol.steps[:steps]:
            self.apply(step)

    def volume_ml(self, name: str) -> float:
        return float(sum(self.volumes_ml[name].values()))

    def occupant(self, holder: str, slot: int = 1) -> str:
        return next((name for name, seat in self.seats.items() if seat == (holder, slot)), "")

    def apply(self, step: Step) -> None:
        """Apply a step. One that lacks its skill's labware is a lab's own, and changes nothing."""
        held, other = step.object, step.target or step.source
        if held and step.skill in TAKING:
            self._taken_from, self.seats[held] = self.seats[held], (HAND, 1)
        elif held and step.skill in SETTING_DOWN:
            self.seats[held] = (step.target, step.slot) if step.target else self._taken_from
        elif step.target and step.skill == "press":
            self.turned ^= {step.target}
        elif step.target and step.skill in ("open", "close"):
            self.turned -= {step.target}
            self.turned |= {step.target} if step.skill == "open" else set()
        elif held and other and step.skill in ("pour", "pipette", "stir"):
            self._transfer(step, held, other)

    def _transfer(self, step: Step, held: str, other: str) -> None:
        self.traces[other] |= self.traces[held]
        if step.skill == "stir" or step.source:
            self.traces[held] |= self.traces[other]
        if step.skill == "stir":
            return
        source, target = (other, held) if step.source else (held, other)
        there_ml = self.volume_ml(source)
        drawn = step.source and self._labware[held].kind is LabwareKind.PIPETTE
        asked_ml = step.volume_ml or (self._labware[held].stroke_ml if drawn else there_ml)
        moved_ml = min(asked_ml, there_ml)
        share = moved_ml / there_ml if there_ml else 0.0
        parts_ml = {reagent: share * ml for reagent, ml in self.volumes_ml[source].items()}
        self.volumes_ml[source].subtract(parts_ml)
        self.volumes_ml[target].update(parts_ml)
        # Stopping a pour at a volume is far less exact than emptying a vessel.
        measured = step.skill == "pour" and moved_ml < there_ml
        slack_ml = max(0.15 * moved_ml, 3.0) if measured else max(0.05 * moved_ml, 0.4)
        self.slack_ml[target] += slack_ml + self.slack_ml[source] * (moved_ml == there_ml)
        self.slack_ml[source] += slack_ml


def hazards_at_stake(protocol: Protocol, step_id: str, labware: str) -> list[str]:
    """Return the hazards of dropping `labware` in a step. Emptied, it still has a residue."""
    step = protocol.step(step_id)
    hazards = set(step.hazards if step else ())
    for name in ExpectedState(protocol, protocol.index_of(step_id)).traces.get(labware, ()):
        hazards.update(protocol.reagents[name].hazards)
    return sorted(hazards)
