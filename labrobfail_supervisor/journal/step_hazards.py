"""What the protocol says is at stake in a step, and what it tells people to do."""

import re

from labrobfail_supervisor.journal.incident import Affected, StepHazards
from labrobfail_supervisor.protocol.expected_state import ExpectedState
from labrobfail_supervisor.protocol.labware import FURNITURE
from labrobfail_supervisor.protocol.steps import Protocol

TRACE_ML = 0.05


def hazards_of(protocol: Protocol | None, step_id: str, holding: str, reason: str) -> StepHazards:
    """Collect the hazards of the step's labware, of that in the hand, and of any in `reason`."""
    if protocol is None:
        return StepHazards()
    step, index = protocol.step(step_id), protocol.index_of(step_id)
    expected = ExpectedState(protocol, index or 0)
    named = [holding, *((step.object, step.source, step.target) if step else ())]
    named += re.findall(r"[\w-]+", reason)
    affected = [
        _affected(protocol, expected, name)
        for name in dict.fromkeys(named)
        if name in protocol.labware and (expected.traces[name] or protocol.labware[name].sample)
    ]
    if step and step.hazards:
        affected.append(Affected(hazards=step.hazards))
    running = [
        f"{name} is {'open' if protocol.labware[name].kind in FURNITURE else 'switched on'}"
        for name in (sorted(expected.turned) if step else ())
    ]
    reagents = dict.fromkeys(name for each in affected for name in each.contents_ml)
    return StepHazards(
        protocol=protocol.name,
        step_known=step is not None,
        step_description=step.description if step else "",
        affected=tuple(affected),
        running=(*running, *(f"{name} is running" for name in (step.running if step else ()))),
        instructions=tuple(filter(None, [step.on_failure if step else "", protocol.on_failure])),
        spill_instructions=tuple(filter(None, (_on_spill(protocol, name) for name in reagents))),
    )


def _affected(protocol: Protocol, expected: ExpectedState, name: str) -> Affected:
    reagents, volumes_ml = sorted(expected.traces[name]), expected.volumes_ml[name]
    return Affected(
        labware=name,
        sample=protocol.labware[name].sample,
        contents_ml={r: round(volumes_ml[r], 1) * (volumes_ml[r] > TRACE_ML) for r in reagents},
        hazards=tuple(sorted({each for r in reagents for each in protocol.reagents[r].hazards})),
    )


def _on_spill(protocol: Protocol, name: str) -> str:
    reagent = protocol.reagents[name]
    fallback = "the protocol gives no instructions. Follow its safety data sheet."
    advice = reagent.spill or (fallback if reagent.hazards else "")
    return advice and f"If {name.replace('_', ' ')} has spilled: {advice}"
