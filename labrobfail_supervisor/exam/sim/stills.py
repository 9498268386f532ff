"""Questions on one picture: equipment, state, safety and set-up."""

from itertools import permutations, product

import cv2
import numpy as np
from numpy.random import Generator

from labrobfail_supervisor.cameras.decoding import encode_jpeg
from labrobfail_supervisor.exam.question import Footage, Form, Question
from labrobfail_supervisor.exam.sim.capture import STILL_PX, VIEW, CameraProjection, photographed
from labrobfail_supervisor.exam.sim.scene_builder import (
    COLOURS,
    IDLE,
    MAT,
    NAMES,
    VESSELS,
    Items,
    bench_of,
    in_a_row,
    lettered,
    one,
    some,
    vessel,
)
from labrobfail_supervisor.sim.bench import Bench

_HAZARDS = {
    "toppled": "A vessel lies on its side.",
    "spilt": "Liquid has been spilt, and lies in a round puddle.",
    "uncapped": "The bottle has been left without its cap.",
    "hot": "The hotplate has been left on, and glows.",
    "none": "Nothing is amiss.",
}
_SEATS = ("hotplate", "balance", "mat")


def still_bench(items: Items, rng: Generator) -> Bench:
    return bench_of(in_a_row(items, rng), IDLE, rng)


def still(bench: Bench, framed: str = "") -> Footage:
    """Photograph the bench, with a frame drawn around the labware that `framed` names."""
    pixels = photographed(bench)[VIEW]
    if framed:
        item = bench.protocol.labware[framed]
        half_m = item.diameter_m / 2
        corners_m = list(product((-half_m, half_m), (-half_m, half_m), (0, item.height_m)))
        places = CameraProjection(bench).places(bench.position_m(framed) + corners_m) * STILL_PX
        low, high = (np.round(end).astype(int).tolist() for end in (places.min(0), places.max(0)))
        cv2.rectangle(pixels, low, high, (255, 0, 255), 3)
    return Footage((encode_jpeg(pixels, 95),))


def equipment(name: str, rng: Generator) -> Question:
    kinds, right = some(rng, (*VESSELS, "hotplate", "balance", "rack"), 4), int(rng.integers(4))
    items: Items = {}
    for kind in [kinds[right], *some(rng, kinds[:right] + kinds[right + 1 :], 2)]:
        if kind in VESSELS:
            items[kind] = vessel(kind, one(rng, list(COLOURS)))
        elif kind == "rack":
            items |= {kind: {"kind": kind}, "tube": {"kind": "test_tube", "at": kind}}
        else:
            items[kind] = {"kind": kind, "switched_on": True}
    footage = still(still_bench(items, rng), kinds[right])
    options = lettered([NAMES[kind] for kind in kinds], right)
    text = "What is the item in the middle of the magenta frame?"
    return Question(name, "equipment", Form.CHOICE, text, footage=footage, **options)


def state(name: str, rng: Generator) -> Question:
    states, right = some(rng, list(product((True, False), repeat=2)), 4), int(rng.integers(4))
    heating, capped = states[right]
    items = _shelf(rng, heating, capped) | {"mat": MAT}
    items["cap"] = {"kind": "cap", "at": "bottle" if capped else "mat"}
    texts = [
        f"The hotplate is {'on' if on else 'off'}, and the bottle is {'capped' if cap else 'open'}."
        for on, cap in states
    ]
    footage = still(still_bench(items, rng))
    text = "The hotplate glows when it is on. What state is the bench in?"
    return Question(name, "state", Form.CHOICE, text, footage=footage, **lettered(texts, right))


def safety(name: str, rng: Generator) -> Question:
    hazards, right = some(rng, list(_HAZARDS), 4), int(rng.integers(4))
    hazard, colour = hazards[right], one(rng, list(COLOURS))
    items = _shelf(rng, hazard == "hot", hazard != "uncapped")
    items["glass"] = {"kind": "beaker"} if hazard == "toppled" else vessel("beaker", colour)
    bench = still_bench(items, rng)
    glass = bench.vessels["glass"]
    if hazard == "toppled":
        joint = bench.model.body("labware/glass").jntadr[0]
        side, shape = one(rng, (-1, 1)), glass.shape
        base_m = np.add(glass.base_m, [0, side * shape.height_m / 2, shape.diameter_m / 2])
        bench.data.joint(joint).qpos[:] = *base_m, 0.5**0.5, side * 0.5**0.5, 0, 0
        bench.refresh()
    elif hazard == "spilt":
        glass.let_out(30, glass.base_m * [1, 0.8, 0] + [0.08, 0, 0], [])
    options = lettered([_HAZARDS[each] for each in hazards], right)
    text = "What, if anything, is unsafe on this bench?"
    return Question(name, "safety", Form.CHOICE, text, footage=still(bench), **options)


def setup(name: str, rng: Generator) -> Question:
    orders, right = some(rng, list(permutations(some(rng, VESSELS, 3))), 4), int(rng.integers(4))
    items: Items = {seat: {"kind": seat, "switched_on": True} for seat in _SEATS[:2]}
    items["mat"] = MAT
    for kind, seat in zip(orders[right], _SEATS, strict=True):
        items[kind] = vessel(kind, one(rng, list(COLOURS))) | {"at": seat}
    texts = [
        ", ".join(f"{NAMES[kind]} on the {seat}" for kind, seat in zip(order, _SEATS, strict=True))
        for order in orders
    ]
    footage = still(still_bench(items, rng))
    text = "The hotplate glows, and the balance has a green display. How is the bench set up?"
    return Question(name, "setup", Form.CHOICE, text, footage=footage, **lettered(texts, right))


def _shelf(rng: Generator, heating: bool, capped: bool) -> Items:
    items: Items = {
        "hotplate": {"kind": "hotplate", "switched_on": heating},
        "bottle": vessel("bottle", one(rng, list(COLOURS))),
    }
    return items | ({"cap": {"kind": "cap", "at": "bottle"}} if capped else {})
