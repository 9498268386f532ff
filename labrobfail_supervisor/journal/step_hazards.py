"""What is at stake in a step, by its protocol."""

import re

from labrobfail_supervisor.journal.incident import Affected, StepHazards
from labrobfail_supervisor.protocol.expected_state import ExpectedState
from labrobfail_supervisor.protocol.labware import FURNITURE
from labrobfail_supervisor.protocol.steps import Protocol

TRACE_ML = 0.05


def hazards_of(
    protocol: Protocol | None, step_id: str, holding: str, reason: str, acted: bool = True
) -> StepHazards:
    """Collect the hazards of the step's labware, of that in the hand, and of any in `reason`.

    If the step may have `acted`, the bench is anywhere between its start and its end.
    """
    if protocol is None:
        return StepHazards()
    step, index = protocol.step(step_id), protocol.index_of(step_id)
    before = ExpectedState(protocol, index or 0)
    after = ExpectedState(protocol, index + 1) if acted and index is not None else before
    named = [holding, *((step.object, step.source, step.target) if step else ())]
    named += re.findall(r"[\w-]+", reason)
    affected = [
        _affected(protocol, before, after, name)
        for name in dict.fromkeys(named)
        if name in protocol.labware and (after.traces[name] or protocol.labware[name].sample)
    ]
    if step and step.hazards:
        affected.append(Affected(hazards=step.hazards))
    running = [
        f"{name} {'is' if name in before.turned & after.turned else 'may be'} "
        + ("open" if protocol.labware[name].kind in FURNITURE else "switched on")
        for name in (sorted(before.turned | after.turned) if step else ())
    ]
    reagents = dict.fromkeys(
        name for each in affected for name in each.after_ml or each.contents_ml
    )
    return StepHazards(
        protocol=protocol.name,
        step_known=step is not None,
        step_description=step.description if step else "",
        affected=tuple(affected),
        running=(*running, *(f"{name} is running" for name in (step.running if step else ()))),
        instructions=tuple(filter(None, [step.on_failure if step else "", protocol.on_failure])),
        spill_instructions=tuple(filter(None, (_on_spill(protocol, name) for name in reagents))),
    )


def _affected(
    protocol: Protocol, before: ExpectedState, after: ExpectedState, name: str
) -> Affected:
    contents_ml, after_ml = _contents_ml(before, name), _contents_ml(after, name)
    return Affected(
        labware=name,
        sample=protocol.labware[name].sample,
        contents_ml=contents_ml,
        hazards=tuple(sorted({each for r in after_ml for each in protocol.reagents[r].hazards})),
        after_ml=None if after_ml == contents_ml else after_ml,
    )


def _contents_ml(state: ExpectedState, name: str) -> dict[str, float]:
    ml = state.volumes_ml[name]
    return {each: round(ml[each], 1) * (ml[each] > TRACE_ML) for each in sorted(state.traces[name])}


def _on_spill(protocol: Protocol, name: str) -> str:
    reagent = protocol.reagents[name]
    fallback = "the protocol gives no instructions. Follow its safety data sheet."
    advice = reagent.spill or (fallback if reagent.hazards else "")
    return advice and f"If {name.replace('_', ' ')} has spilled: {advice}"
