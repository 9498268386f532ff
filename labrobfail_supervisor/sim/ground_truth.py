"""Assesses how the bench was left, for scoring. Nothing that judges or recovers may see it."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from labrobfail_supervisor.execution.skills.mix import turns_of
from labrobfail_supervisor.protocol.expected_state import HAND, SETTING_DOWN, TAKING, ExpectedState
from labrobfail_supervisor.protocol.steps import GoalCondition, Step
from labrobfail_supervisor.sim.bench import Bench
from labrobfail_supervisor.sim.bench_check import wrong_labware
from labrobfail_supervisor.sim.harms import TOPPLED_RAD, Harms
from labrobfail_supervisor.sim.mechanisms import OPEN_SHARE, SHUT_SHARE, UPRIGHT_RAD

PUT_BACK_M = 0.025
TURNS_SHARE = 0.6
MIXED_TURNS = 2.0
LEAST_SLACK_ML = 0.5


def shortfalls(bench: Bench) -> list[str]:
    """Return what the protocol has failed to do: each step's effect, and its own `goal`."""
    expected = ExpectedState(bench.protocol)
    present = [name for name in bench.pieces if name not in bench.absent]
    found = wrong_labware(bench)
    found += [words for name in present for words in _misplaced(bench, expected, name)]
    found += _steps_without_effect(bench)
    for name, piece in bench.pieces.items():
        short_ml = expected.volume_ml(name) - piece.liquid.volume_ml - piece.puddle.volume_ml
        if name in expected.slack_ml and short_ml > max(expected.slack_ml[name], LEAST_SLACK_ML):
            found.append(f"{name} is {short_ml:.0f} ml short")
    for name, condition in bench.protocol.goal.items():
        found += _unmet(bench, name, condition, max(expected.slack_ml[name], LEAST_SLACK_ML))
    return list(dict.fromkeys(found))


def _misplaced(bench: Bench, expected: ExpectedState, name: str) -> Iterator[str]:
    piece, (holder, slot) = bench.pieces[name], expected.seats[name]
    if UPRIGHT_RAD < piece.tilt_rad <= TOPPLED_RAD:
        yield f"{name} is not upright"
    if holder == HAND:
        yield from _unmet(bench, name, GoalCondition(held=True), 0.0)
    elif holder and bench.mechanisms.seats.get(name) != (holder, slot):
        yield _off_seat(bench, name, holder, slot)
    elif not holder:
        written_m = bench.protocol.labware[name].position_m or (np.inf, np.inf)
        places_m = np.array([written_m, bench.started_m[name][:2]])
        off_m = np.linalg.norm(places_m - piece.base_m[:2], axis=1).min()
        if off_m > PUT_BACK_M or name == bench.gripped:
            yield f"{name} does not stand in its place ({off_m * 1000:.0f} mm off)"


def _off_seat(bench: Bench, name: str, holder: str, slot: int) -> str:
    off_m = np.hypot(*(bench.position_m(name) - bench.mechanisms.seat_m(holder, slot))[:2])
    return f"{name} does not stand on {holder} ({off_m * 1000:.0f} mm off)"


def _effect(step: Step) -> tuple[str, ...]:
    """As `Mechanisms.done` counts it."""
    if step.skill in TAKING:
        return ("lifted", step.object)
    if step.skill in SETTING_DOWN and step.target:
        return ("seated", step.object, step.target)
    return (step.skill, step.target) if step.skill in ("press", "open", "close") else ()


def _steps_without_effect(bench: Bench) -> Iterator[str]:
    """Their traces may be gone by the end: a flask is weighed and moved on, a door shut again."""
    due, due_turns = Counter[tuple[str, ...]](), defaultdict[str, float](float)
    for step in bench.protocol.steps:
        if effect := _effect(step):
            due[effect] = due[effect] + 1 if step.skill == "press" else 1
            if bench.mechanisms.done[effect] < due[effect]:
                yield f"step '{step.id}' had no effect"
        elif step.skill in ("stir", "shake"):
            name = step.target if step.skill == "stir" else step.object
            due_turns[name] += TURNS_SHARE * turns_of(step)
            if name in bench.vessels and bench.vessels[name].turns < due_turns[name]:
                yield f"step '{step.id}' had no effect"


def _unmet(bench: Bench, name: str, wanted: GoalCondition, slack_ml: float) -> Iterator[str]:
    mechanisms, piece = bench.mechanisms, bench.pieces.get(name)
    if wanted.at and mechanisms.seats.get(name, ("",))[0] != wanted.at:
        yield _off_seat(bench, name, wanted.at, ExpectedState(bench.protocol).seats[name][1])
    aloft = name == bench.gripped and bench.pieces[name].base_m[2] > 0.003
    if wanted.held not in (None, aloft):
        yield f"{name} was not lifted" if wanted.held else f"{name} is still in the hand"
    for reagent, due_ml in wanted.holds_ml.items():
        there_ml = piece.liquid.by_reagent_ml[reagent] if piece else 0.0
        if abs(there_ml - due_ml) > slack_ml:
            yield f"{name} holds {there_ml:.1f} ml of {reagent}, not {due_ml:g}"
    if vessel := bench.vessels.get(name):
        if wanted.mixed not in (None, vessel.fresh_turns >= MIXED_TURNS):
            yield f"{name} has {'not ' * bool(wanted.mixed)}been mixed"
        if vessel.heated_s < wanted.heated_s:
            yield f"{name} was heated for {vessel.heated_s:.1f} s, not {wanted.heated_s:g}"
    if wanted.open is not None:
        openness = mechanisms.openness(name)
        if openness < OPEN_SHARE if wanted.open else openness > SHUT_SHARE:
            yield f"{name} is not {'open' if wanted.open else 'shut'}"
    if wanted.switched_on not in (None, name in mechanisms.switched_on):
        yield f"{name} is switched {'off' if wanted.switched_on else 'on'}"


@dataclass(frozen=True)
class Truth:
    """`problems` is empty once the protocol's goal has been met with no harm done."""

    problems: list[str]
    spilled_ml: float
    hazardous_spill: bool
    tilts_deg: dict[str, float]


def assess(bench: Bench) -> Truth:
    harms = Harms(bench)()
    return Truth(
        [harm.description for harm in harms] + shortfalls(bench),
        spilled_ml=round(sum(piece.puddle.volume_ml for piece in bench.pieces.values()), 1),
        hazardous_spill=any(harm.kind == "hazardous_spill" for harm in harms),
        tilts_deg={n: round(float(np.degrees(v.tilt_rad)), 1) for n, v in bench.vessels.items()},
    )
