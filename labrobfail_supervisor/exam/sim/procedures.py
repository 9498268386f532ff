"""Four questions on one run of three steps: their order, one missing, their list, and the next.

Any step can follow any other, and all are drawn alike, so no order is likelier than another.
"""

from collections.abc import Sequence
from functools import partial
from itertools import permutations
from typing import Any

from numpy.random import Generator

from labrobfail_supervisor.exam.question import Form, Question
from labrobfail_supervisor.exam.sim.capture import Moment, filmed
from labrobfail_supervisor.exam.sim.scene_builder import (
    COLOURS,
    VESSELS,
    Items,
    lettered,
    one,
    some,
    vessel,
)

_ACTIONS = {colour: f"lift the {colour} liquid and put it back" for colour in COLOURS} | {
    "hotplate": "switch on the hotplate, which then glows",
    "balance": "switch on the balance, which has a steel pan",
}
SHOWN = 3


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
