"""What a protocol's own books show to be in a step's way: a shut door, a cap, a taken seat."""

from labrobfail_supervisor.core.errors import InputError
from labrobfail_supervisor.protocol.expected_state import SETTING_DOWN, TAKING, ExpectedState
from labrobfail_supervisor.protocol.labware import FURNITURE, LabwareKind
from labrobfail_supervisor.protocol.steps import Protocol


def check_way(protocol: Protocol, index: int) -> None:
    """Raise InputError if the protocol leaves a shut door, a cap or labware in a step's way."""
    step, expected, items = protocol.steps[index], ExpectedState(protocol, index), protocol.labware
    if step.skill in ("open", "close") and (step.target in expected.turned) == (
        step.skill == "open"
    ):
        raise InputError(f"'{step.target}' is already {'open' if step.skill == 'open' else 'shut'}")
    if step.skill in (*TAKING, *SETTING_DOWN):
        holder = expected.seats[step.object][0] if step.skill in TAKING else step.target
        if holder in items and items[holder].kind in FURNITURE and holder not in expected.turned:
            raise InputError(f"'{holder}' is shut; open it first")
    if (
        step.skill in SETTING_DOWN
        and step.target
        and (rival := expected.occupant(step.target, step.slot))
    ):
        raise InputError(f"'{rival}' stands there already")
    if step.skill not in ("pour", "stir", "pipette"):
        return
    for name in filter(None, (step.object, step.source, step.target)):
        holder = expected.seats[name][0]
        if items[name].kind is LabwareKind.BOTTLE and expected.occupant(name):
            raise InputError(f"'{name}' has its cap on; uncap it first")
        if holder in items and items[holder].kind in FURNITURE:
            raise InputError(f"'{name}' is in '{holder}'; take it out first")
