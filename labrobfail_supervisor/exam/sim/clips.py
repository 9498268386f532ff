"""Asks about what the robot does: in one short act, or in a run of three steps."""

from collections.abc import Sequence
from functools import partial
from itertools import permutations
from typing import Any

from numpy.random import Generator

from labrobfail_supervisor.exam.question import Footage, Form, Question
from labrobfail_supervisor.exam.sim.capture import Moment, filmed
from labrobfail_supervisor.exam.sim.scene_builder import (
    COLOURS,
    NAMES,
    VESSELS,
    Items,
    Steps,
    lettered,
    one,
    some,
    vessel,
)
from labrobfail_supervisor.exam.sim.stills import still, still_bench

_ACTIONS = {colour: f"lift the {colour} liquid and put it back" for colour in COLOURS} | {
    "hotplate": "switch on the hotplate, which then glows",
    "balance": "switch on the balance, which has a steel pan",
}
SHOWN = 3
REAGENTS = {
    "red": "Congo red",
    "yellow": "potassium chromate",
    "green": "nickel sulfate",
    "blue": "copper sulfate",
    "purple": "potassium permanganate",
    "black": "carbon ink",
}
_PICKED: list[Moment] = [(0, "near"), (0, "work"), (0, "end")]
_TAKE = {"skill": "pick", "object": "small"}
_OPERATIONS: dict[str, Steps] = {
    "It pours liquid from one vessel into another.": [
        _TAKE,
        {"skill": "pour", "object": "small", "target": "wide"},
    ],
    "It stirs a liquid with a rod.": [
        {"skill": "pick", "object": "rod"},
        {"skill": "stir", "object": "rod", "target": "wide", "duration_s": 1.5},
    ],
    "It sets a vessel on the hotplate.": [
        _TAKE,
        {"skill": "place", "object": "small", "target": "hotplate"},
    ],
    "It lifts a vessel and puts it back where it was.": [
        _TAKE,
        {"skill": "place", "object": "small"},
    ],
    "It switches the hotplate on.": [{"skill": "press", "target": "hotplate"}],
}


def procedure(name: str, rng: Generator) -> list[Question]:
    """Ask four questions on three steps: their order, one missing, their list, and the next.

    Any step can follow any other, and all are drawn alike, so no order is likelier than another.
    """
    protocol = some(rng, list(_ACTIONS), len(_ACTIONS))
    first = int(rng.integers(len(protocol) - SHOWN))
    done = protocol[first : first + SHOWN]
    spare = one(rng, [action for action in protocol if action not in done])
    items: Items = {
        action: vessel(one(rng, VESSELS), action) if action in COLOURS else {"kind": action}
        for action in (*done, spare)
    }
    steps: list[dict[str, Any]] = []
    moments: list[Moment] = []
    for action in done:
        moments += [(len(steps), "work"), (len(steps), "end")]
        if action in COLOURS:
            steps += [{"skill": "pick", "object": action}, {"skill": "place", "object": action}]
        else:
            steps.append({"skill": "press", "target": action})
    footage = filmed(items, steps, [*moments, (len(steps), "end")], rng)
    asked = partial(Question, name, footage=footage)

    others = [order for order in permutations(done) if list(order) != done]
    orders = some(rng, [tuple(done), *some(rng, others, 3)], 4)
    texts = ["; then ".join(_ACTIONS[action] for action in order) for order in orders]
    order = lettered(texts, orders.index(tuple(done)))

    gap = int(rng.integers(SHOWN + 1))
    missing = lettered([_ACTIONS[action] for action in (*done[:gap], spare, *done[gap:])], gap)

    places = sorted(some(rng, range(len(protocol)), SHOWN))
    listed = some(rng, [action for action in protocol if action not in done], len(protocol))
    for place, action in zip(places, done, strict=True):
        listed.insert(place, action)

    numbers = tuple(range(1, len(protocol) + 1))
    which = f"Which {SHOWN} of these steps does the robot do? Only the first {SHOWN} named count."
    coming = (
        f"The robot does {SHOWN} steps of this protocol, one after another. "
        f"Which step comes next? It is one of steps {SHOWN + 1} to {len(protocol)}."
    )
    return [
        asked("step_order", Form.CHOICE, "In which order does the robot work?", **order),
        asked("missing_step", Form.CHOICE, "Which step does the robot omit?", **missing),
        asked(
            "step_list",
            Form.STEPS,
            f"{_numbered(listed)}\n{which}",
            [place + 1 for place in places],
            pool=numbers,
        ),
        asked(
            "next_step",
            Form.NUMBER,
            f"{_numbered(protocol)}\n{coming}",
            first + SHOWN + 1,
            pool=numbers[SHOWN:],
        ),
    ]


def _numbered(actions: Sequence[str]) -> str:
    return "\n".join(
        f"Step {number}: {_ACTIONS[action]}" for number, action in enumerate(actions, 1)
    )


def tool(name: str, rng: Generator) -> Question:
    kinds, right = some(rng, (*VESSELS, "rod", "pipette"), 4), int(rng.integers(4))
    items: Items = {}
    for kind, colour in zip(kinds, some(rng, list(COLOURS), 4), strict=True):
        if kind in VESSELS:
            items[kind] = vessel(kind, colour)
        else:
            items |= {kind: {"kind": kind, "at": f"{kind}_stand"}}
            items |= {f"{kind}_stand": {"kind": "stand"}}
    footage = filmed(items, [{"skill": "pick", "object": kinds[right]}], _PICKED, rng)
    text = "Which of these does the robot pick up?"
    return _choice(name, "tool", text, [NAMES[kind] for kind in kinds], right, footage)


def material(name: str, rng: Generator) -> Question:
    colours, right = some(rng, list(COLOURS), 4), int(rng.integers(4))
    items = {colour: vessel(one(rng, VESSELS), colour) for colour in colours}
    footage = filmed(items, [{"skill": "pick", "object": colours[right]}], _PICKED, rng)
    texts = [f"{REAGENTS[colour]}, which is {colour}" for colour in colours]
    text = "Which liquid is in the vessel that the robot picks up?"
    return _choice(name, "material", text, texts, right, footage)


def quantity(name: str, rng: Generator) -> Question:
    colour, *others = some(rng, list(COLOURS), 3)
    counts, right = some(rng, range(1, 7), 4), int(rng.integers(4))
    items = {
        str(n): vessel(one(rng, VESSELS[::2]), colour if n < counts[right] else one(rng, others))
        for n in range(6)
    }
    footage = still(still_bench(items, rng))
    text = f"How many vessels hold {colour} liquid?"
    return _choice(name, "quantity", text, list(map(str, counts)), right, footage)


def operation(name: str, rng: Generator) -> Question:
    """Ask what the robot does. The labware is always the same, so it gives nothing away."""
    texts, right = some(rng, list(_OPERATIONS), 4), int(rng.integers(4))
    first, second = some(rng, list(COLOURS), 2)
    items: Items = {
        "small": {"contents_ml": {first: 70}},
        "wide": {"diameter_m": 0.076, "height_m": 0.08, "contents_ml": {second: 150}},
        "stand": {"kind": "stand"},
        "rod": {"kind": "rod", "at": "stand"},
        "hotplate": {"kind": "hotplate"},
    }
    steps = _OPERATIONS[texts[right]]
    moments: list[Moment] = [(0, "end"), (1, "work"), (1, "end")] if steps[1:] else _PICKED
    footage = filmed(items, steps, moments, rng)
    return _choice(name, "operation", "What does the robot do?", texts, right, footage)


def _choice(
    name: str, task: str, text: str, texts: list[str], right: int, footage: Footage
) -> Question:
    return Question(name, task, Form.CHOICE, text, footage=footage, **lettered(texts, right))
