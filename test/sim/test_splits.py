from contextlib import closing
from dataclasses import asdict

import numpy as np

from labrobfail_supervisor.protocol.labware import CONTAINERS
from labrobfail_supervisor.protocol.shapes import outline_m
from labrobfail_supervisor.protocol.steps import Protocol
from labrobfail_supervisor.sim.bench import Bench
from labrobfail_supervisor.sim.cameras import Cameras
from labrobfail_supervisor.sim.scenario import load_scenario
from labrobfail_supervisor.sim.scenery import NOVEL, SEEN
from labrobfail_supervisor.sim.setup import Setup
from labrobfail_supervisor.sim.splits import Split

PROTOCOL = load_scenario("make_up_volume")
SETUPS = {split: [Setup(PROTOCOL, seed, "none", split) for seed in range(12)] for split in Split}


def drawn(splits, measure):
    return [value for split in splits for setup in SETUPS[split] for value in measure(setup)]


def test_no_range_of_the_scenes_is_shared():
    for (key, seen), novel in zip(asdict(SEEN).items(), asdict(NOVEL).values(), strict=True):
        assert not set(seen) & set(novel) if isinstance(seen[0], str) else seen[1] < novel[0], key


def test_each_split_draws_its_scenes_from_its_own_side():
    for key in ("pattern", "chroma", "warmth", "camera_turn_deg", "noise_levels", "clutter"):

        def measure(setup, key=key):
            return np.ravel(setup.scenery.describe()[key]).tolist()

        seen = drawn([Split.SEEN, Split.NOVEL_OBJECTS], measure)
        novel = drawn([Split.NOVEL_SCENES, Split.NOVEL_BOTH], measure)
        assert len(set(seen)) > 2
        assert not set(seen) & set(novel) if isinstance(seen[0], str) else max(seen) < min(novel)


def test_novel_vessels_have_other_outlines_and_proportions():
    for name, item in PROTOCOL.labware.items():
        assert item.kind in CONTAINERS
        seen, novel = (
            drawn(splits, lambda setup, name=name: [setup.protocol.labware[name]])
            for splits in (
                [Split.SEEN, Split.NOVEL_SCENES],
                [Split.NOVEL_OBJECTS, Split.NOVEL_BOTH],
            )
        )
        assert max(v.diameter_m / v.height_m for v in seen) < min(
            v.diameter_m / v.height_m for v in novel
        )
        seen_form, novel_form = (
            {(outline_m(v) / (v.height_m, v.diameter_m)).round(3).tobytes() for v in vessels}
            for vessels in (seen, novel)
        )
        assert not seen_form & novel_form


def test_the_layout_varies_by_centimetres():
    places_m = drawn([Split.SEEN], lambda setup: [setup.protocol.labware["flask"].position_m])
    assert np.ptp(places_m, axis=0).min() > 0.05


def test_a_puddle_and_the_liquid_behind_glass_show_in_the_pictures():
    bench = Bench(load_scenario("fill_flask"), 0, split=Split.SEEN)
    beaker = bench.vessels["beaker"]
    with closing(Cameras(bench)) as cameras:

        def render():
            cameras.capture()
            return cameras.render()["front"].astype(int)

        full, again = render(), render()
        held = beaker.liquid.by_reagent_ml.copy()
        beaker.liquid.by_reagent_ml.clear()
        empty = render()
        beaker.puddle.by_reagent_ml.update(held)
        beaker.puddle_m = np.array([0.5, 0.0, 0.0])
        spilt = render()

    def changed(first, second):
        return (np.abs(first - second).max(axis=2) > 30).sum()

    assert changed(full, again) == 0 < np.abs(full - again).mean()
    assert changed(full, empty) > 80 and changed(empty, spilt) > 500


def test_labware_at_the_limits_stays_within_them():
    data = load_scenario("pick_place").model_dump(exclude_unset=True)
    data["labware"]["mat"]["diameter_m"] = 0.5
    data["labware"]["acid_beaker"]["diameter_m"] = 0.015
    for seed, split in enumerate([*Split] * 3):
        labware = Setup(Protocol(**data), seed, "none", split).protocol.labware
        assert labware["mat"].diameter_m <= 0.5 and labware["acid_beaker"].diameter_m >= 0.015
