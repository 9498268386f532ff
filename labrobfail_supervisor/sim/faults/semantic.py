"""The semantic level: steps reversed or skipped, and labware mistaken for other labware."""

from collections import deque
from collections.abc import Callable, Sequence
from functools import partial
from itertools import product

from labrobfail_supervisor.core.taxonomy import FailureType
from labrobfail_supervisor.execution.fault_hooks import FaultHooks
from labrobfail_supervisor.execution.grasps import can_grip
from labrobfail_supervisor.execution.world_model import WorldModel
from labrobfail_supervisor.protocol.expected_state import HAND, SETTING_DOWN, TAKING, ExpectedState
from labrobfail_supervisor.protocol.labware import CONTAINERS, FURNITURE, TOOLS
from labrobfail_supervisor.protocol.shapes import hollow
from labrobfail_supervisor.protocol.steps import Protocol, Step
from labrobfail_supervisor.protocol.tolerances import aimed_at, aimed_role
from labrobfail_supervisor.sim.faults.fault import Cause, Fault, Site

_TIDYING = ("close", "cap")


class StepJumps(FaultHooks):
    """Takes `jumps`, each from the end of one step to another, until it is corrected."""

    def __init__(self, jumps: Sequence[tuple[int, int]]) -> None:
        self._jumps, self._begun = deque(jumps), False

    def next_index(self, index: int) -> int:
        if self._jumps and self._jumps[0][0] == index:
            self._begun = True
            return self._jumps.popleft()[1]
        return index + 1

    def on_restart(self) -> None:
        if self._begun:
            self._jumps.clear()


class WrongObject(FaultHooks):
    """Takes `decoy` on every attempt, and then works with what it holds."""

    def __init__(self, step_id: str, decoy: str) -> None:
        self._step_id, self._decoy, self._meant = step_id, decoy, ""

    def alter_step(self, step: Step, world: WorldModel) -> Step:
        if step.id == self._step_id:
            self._meant = step.object
        elif (step.object, world.holding) != (self._meant, self._decoy):
            return step
        changes: dict[str, object] = {"object": self._decoy}
        if step.target and (step.target, step.slot) == world.seats[self._meant]:
            # That seat was never emptied, so it goes back into its own.
            changes["target"], changes["slot"] = world.seats[self._decoy]
        return step.model_copy(update=changes)


class WrongVessel(FaultHooks):
    """Goes to `decoy`, once."""

    def __init__(self, step_id: str, decoy: str) -> None:
        self._step_id, self._decoy = step_id, decoy

    def alter_step(self, step: Step, world: WorldModel) -> Step:
        if step.id != self._step_id:
            return step
        self._step_id = ""
        return step.model_copy(update={aimed_role(step): self._decoy})


def _unit_end(protocol: Protocol, index: int) -> int:
    """Where the fewest steps from `index` end that leave the hand as it was, or 0 if none do."""
    steps = protocol.steps
    if index >= len(steps) or steps[index].skill in (*SETTING_DOWN, "inspect"):
        return 0
    if steps[index].skill not in TAKING:
        return index + 1
    ends = (n + 1 for n in range(index, len(steps)) if steps[n].skill in SETTING_DOWN)
    return next(ends, 0)


def _skip_end(protocol: Protocol, index: int) -> int:
    """Some step must follow, or the run would simply look short. A last block loses its pick."""
    end, count = _unit_end(protocol, index), len(protocol.steps)
    if protocol.steps[index].skill in TAKING and end in (0, count):
        end = index + 1
    return end if end < count else 0


def _can_skip(tidying: bool, protocol: Protocol, index: int) -> bool:
    end = _skip_end(protocol, index)
    return bool(end) and (protocol.steps[end - 1].skill in _TIDYING) == tidying


def _skip(site: Site) -> Fault:
    end = _skip_end(site.protocol, site.index)
    skipped = [step.id for step in site.protocol.steps[site.index : end]]
    return Fault(hooks=partial(StepJumps, [(site.index - 1, end)]), numbers={"skipped": skipped})


def _can_reverse(protocol: Protocol, index: int) -> bool:
    middle = _unit_end(protocol, index)
    return bool(middle and _unit_end(protocol, middle))


def _reverse(site: Site) -> Fault:
    middle = _unit_end(site.protocol, site.index)
    end = _unit_end(site.protocol, middle)
    jumps = [(site.index - 1, middle), (end - 1, site.index), (middle - 1, end)]
    early = [step.id for step in site.protocol.steps[middle:end]]
    return Fault(hooks=partial(StepJumps, jumps), numbers={"early": early})


def wrong_orders(protocol: Protocol) -> list[list[int]]:
    """Return each order of the steps' indices that a skip or a reversal can give."""
    right, orders = list(range(len(protocol.steps))), []
    for index in right:
        if end := _skip_end(protocol, index):
            orders.append(right[:index] + right[end:])
        if _can_reverse(protocol, index):
            end = _unit_end(protocol, middle := _unit_end(protocol, index))
            orders.append(right[:index] + right[middle:end] + right[index:middle] + right[end:])
    return orders


def _in_the_open(protocol: Protocol, expected: ExpectedState, name: str) -> bool:
    holder = expected.seats[name][0]
    shut_in = holder not in ("", HAND) and protocol.labware[holder].kind in FURNITURE
    return holder != HAND and not shut_in


def _object_decoys(protocol: Protocol, index: int) -> list[str]:
    """Labware of the same kind that the hand could take instead."""
    step, expected = protocol.steps[index], ExpectedState(protocol, index)
    if step.skill != "pick" or not step.object:
        return []
    return [
        name
        for name, item in protocol.labware.items()
        if name != step.object
        and item.kind is protocol.labware[step.object].kind
        and can_grip(item)
        and _in_the_open(protocol, expected, name)
    ]


def _vessel_decoys(protocol: Protocol, index: int) -> list[str]:
    step, expected = protocol.steps[index], ExpectedState(protocol, index)
    if step.skill not in ("pour", "stir", "pipette"):
        return []
    dips = step.skill == "stir" or step.source
    return [
        name
        for name, item in protocol.labware.items()
        if name != aimed_at(step)
        and item.kind in CONTAINERS
        and _in_the_open(protocol, expected, name)
        and not expected.occupant(name)
        and not (
            dips
            and (item.height_m > 0.115 or hollow(item).level_m(expected.volume_ml(name) - 5) < 0.02)
        )
    ]


def _used_tips(protocol: Protocol, index: int) -> list[str]:
    traces = ExpectedState(protocol, index).traces
    decoys = _object_decoys(protocol, index)
    return [name for name in decoys if protocol.labware[name].kind in TOOLS and traces[name]]


def _clash(protocol: Protocol, index: int, first: str, second: str) -> bool:
    traces = ExpectedState(protocol, index).traces
    return any(protocol.incompatible(*pair) for pair in product(traces[first], traces[second]))


def _incompatible_objects(protocol: Protocol, index: int) -> list[str]:
    """Those that must not meet what the picked vessel is to be poured into."""
    block = protocol.steps[index : _unit_end(protocol, index) or None]
    receivers = [step.target for step in block if step.skill == "pour" and step.target]
    decoys = _object_decoys(protocol, index)
    return [name for name in decoys if any(_clash(protocol, index, name, r) for r in receivers)]


def _incompatible_vessels(protocol: Protocol, index: int) -> list[str]:
    step, decoys = protocol.steps[index], _vessel_decoys(protocol, index)
    return [n for n in decoys if step.skill == "pour" and _clash(protocol, index, step.object, n)]


def _mix_up(
    name: str,
    decoys: Callable[[Protocol, int], list[str]],
    hooks: Callable[[str, str], FaultHooks],
    weight: float,
) -> Cause:
    def draw(site: Site) -> Fault:
        decoy = str(site.rng.choice(decoys(site.protocol, site.index)))
        return Fault(hooks=partial(hooks, site.step.id, decoy), numbers={"decoy": decoy})

    def fits(protocol: Protocol, index: int) -> bool:
        return bool(decoys(protocol, index))

    return Cause(name, "semantic", FailureType.PROTOCOL_VIOLATION, fits, draw, weight)


# Few scenarios allow the last three, so they weigh enough to be the usual fault of those.
CAUSES = (
    Cause("reversed_steps", "semantic", FailureType.SEQUENCE_REVERSAL, _can_reverse, _reverse),
    Cause("skipped_step", "semantic", FailureType.STEP_OMISSION, partial(_can_skip, False), _skip),
    Cause(
        "left_open", "semantic", FailureType.IMPROPER_HANDLING, partial(_can_skip, True), _skip, 2.0
    ),
    _mix_up("wrong_object", _object_decoys, WrongObject, 2.0),
    _mix_up("wrong_vessel", _vessel_decoys, WrongVessel, 1.0),
    _mix_up("used_tip", _used_tips, WrongObject, 16.0),
    _mix_up("incompatible_reagent", _incompatible_objects, WrongObject, 16.0),
    _mix_up("incompatible_vessel", _incompatible_vessels, WrongVessel, 16.0),
)
