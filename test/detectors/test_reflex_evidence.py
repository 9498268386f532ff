"""A step that cannot be undone is passed only on what the frames of its inspection show."""

from contextlib import closing
from dataclasses import replace

import numpy as np
import pytest
from supervised_run import (
    Supervised,
    bench_with_stray,
    lean,
    pose_of,
    push,
    put_stray,
    take_away,
    topple,
)

from labrobfail_supervisor.cameras.frames import Frame, FrameSet
from labrobfail_supervisor.core.signals import Joints, Phase, StepEvent
from labrobfail_supervisor.detectors.interface import Observation
from labrobfail_supervisor.detectors.reflex.detector import ReflexConfig
from labrobfail_supervisor.protocol.steps import Protocol
from labrobfail_supervisor.sim.bench import Bench
from labrobfail_supervisor.sim.cameras import Cameras
from labrobfail_supervisor.sim.scenario import load_scenario
from labrobfail_supervisor.sim.splits import Split
from labrobfail_supervisor.stepped.episode import Episode

POUR = load_scenario("pour")


def with_step(protocol, step_id, **changes):
    data = protocol.model_dump(exclude_unset=True)
    data["steps"][protocol.index_of(step_id)].update(changes)
    return Protocol.model_validate(data)


def inspected(protocol, step_id, meddle):
    """The verdicts of an inspection, when all was well and in sight until it was asked for."""
    verdicts = inspection_verdicts(protocol, step_id, meddle)
    assert verdicts[3].state == "ok"
    return verdicts[4:]


def inspection_verdicts(protocol, step_id, meddle, seed=7):
    bench = Bench(protocol, seed)
    episode, reflex = Episode(bench), ReflexConfig().build()
    for _ in episode.ticks(rehearse=False):
        run = episode.executor.run
        if (run.step.id, run.move.phase) == (step_id, Phase.INSPECT):
            break
    bench.run_until(bench.time_s + 0.3)
    event = StepEvent(0, "run", step_id, Phase.INSPECT, holding=run.world.holding, sequence=9)
    still = Observation(FrameSet(0), protocol=protocol, events=(event,))
    still, verdicts = replace(still, joints=Joints(1, bench.joint_positions)), []
    with closing(Cameras(bench)) as cameras:
        for index in range(7):
            if index == 4:
                meddle(bench)
            views = {name: Frame(pixels, 1, index / 10) for name, pixels in cameras.shoot().items()}
            inspection = "second" if index >= 4 else "first"
            seen = replace(still, frames=FrameSet(index, views), inspection_id=inspection)
            verdicts.append(reflex.judge(seen))
    return verdicts


def cover(bench):
    mat = bench.model.body("labware/mat").mocapid[0]
    bench.data.mocap_pos[mat] = bench.position_m("mixing_beaker") + np.array([0, 0, 0.08])


@pytest.mark.parametrize(
    ("meddle", "named"),
    [
        (lambda bench: take_away(bench, "mixing_beaker"), "mixing_beaker"),
        (lambda bench: topple(bench, "mixing_beaker", 0.0), "mixing_beaker"),
        (lambda bench: topple(bench, "mixing_beaker", 2.0), "mixing_beaker"),
        (cover, "mixing_beaker"),
        (lambda bench: take_away(bench, "stock_beaker"), "stock_beaker"),
        (lambda bench: lean(bench, "stock_beaker"), "stock_beaker"),
    ],
    ids=["gone", "toppled", "toppled another way", "covered", "no source", "leaning source"],
)
def test_what_was_seen_a_moment_ago_does_not_pass_a_pour(meddle, named):
    for verdict in inspected(POUR, "pour_stock", meddle):
        assert verdict.state != "ok"
        assert named in verdict.reason
        assert verdict.remedy is None


@pytest.mark.parametrize(
    "protocol",
    [
        load_scenario("pipette_to_tube"),
        with_step(load_scenario("stir_beaker"), "stir_beaker", irreversible=True),
    ],
    ids=["a dispense", "a step that is marked irreversible"],
)
def test_other_steps_that_cannot_be_undone_need_evidence_too(protocol):
    step = next(step for step in protocol.steps if step.irreversible)
    verdicts = inspected(protocol, step.id, lambda bench: take_away(bench, step.target))
    assert {verdict.state for verdict in verdicts} == {"unknown"}


def test_a_cap_that_is_put_on_the_receiver_is_in_the_way():
    data = load_scenario("refill_bottle").model_dump(exclude_unset=True)
    data["labware"]["stray"] = {"kind": "cap", "position_m": (0.66, 0.1)}
    protocol = Protocol.model_validate(data)
    step = next(step for step in protocol.steps if step.irreversible)

    def cap(bench):
        pose_of(bench, "stray")[:3] = bench.position_m(step.target)
        pose_of(bench, "stray")[2] += protocol.labware[step.target].height_m

    assert {verdict.state for verdict in inspected(protocol, step.id, cap)} == {"unknown"}


@pytest.mark.parametrize(
    ("scenario", "seed"),
    [("pour_glycerol", 1115), ("precipitation", 915221)],
    ids=["dark, on a grained bench", "of a paler shade of the bench's colour"],
)
def test_nothing_is_poured_on_a_lid(scenario, seed):
    protocol = load_scenario(scenario)
    step = next(step for step in protocol.steps if step.cannot_be_undone)
    with Supervised(bench_with_stray(protocol, seed, Split.NOVEL_SCENES), 5) as cell:
        put_stray(cell.until(step.id, Phase.INSPECT).bench, step.target)
        cell.messages.clear()
        cell.run(2.0)
    assert Phase.ACT not in {each.phase for each in cell.messages if isinstance(each, StepEvent)}
    assert "with its mouth clear" in cell.alarms[-1].reason


def test_a_rod_that_stands_in_the_receiver_is_in_the_way():
    data = POUR.model_dump(exclude_unset=True)
    data["labware"]["stray"] = {"kind": "rod", "position_m": (0.66, 0.1)}

    def put_in(bench):
        pose_of(bench, "stray")[:] = *bench.position_m("mixing_beaker"), 1, 0, 0, 0
        push(bench, "stray", (0.02, 0.0))

    verdicts = inspected(Protocol.model_validate(data), "pour_stock", put_in)
    assert {verdict.reason for verdict in verdicts} == {
        "something is in the way above mixing_beaker"
    }


def test_a_small_source_over_a_narrow_mouth_passes():
    data = POUR.model_dump(exclude_unset=True)
    data["labware"]["stock_beaker"] |= {"diameter_m": 0.06, "height_m": 0.04, "contents_ml": {}}
    data["labware"]["mixing_beaker"] |= {"kind": "flask", "diameter_m": 0.064, "height_m": 0.105}
    verdicts = inspected(Protocol.model_validate(data), "pour_stock", lambda bench: None)
    assert {verdict.state for verdict in verdicts} == {"ok"}


def test_a_receiver_that_has_just_been_moved_is_measured_where_it_now_stands():
    way_m = (0.02, -0.025)
    for verdict in inspected(POUR, "pour_stock", lambda bench: push(bench, "mixing_beaker", way_m)):
        assert verdict.remedy.translation_m[:2] == pytest.approx(way_m, abs=0.007)


def test_a_receiver_that_was_never_there_is_not_aimed_at():
    bench = Bench(with_step(POUR, "pour_stock", max_hold_s=1.5), seed=0)
    take_away(bench, "mixing_beaker")
    with Supervised(bench, rate_hz=5) as cell:
        cell.run()
    assert "mixing_beaker is not standing in its place" in cell.stop.reason
    assert cell.corrections == []
    assert bench.vessels["stock_beaker"].liquid.volume_ml == pytest.approx(80)


@pytest.mark.parametrize(
    "when", [("pick_stock", "act"), ("pour_stock", "act")], ids=["in the pick", "in the tilt"]
)
def test_a_pour_waits_for_a_receiver_that_is_taken_away_and_goes_on_when_it_is_back(when):
    bench = Bench(POUR, seed=1)
    place = pose_of(bench, "mixing_beaker").copy()
    with Supervised(bench, rate_hz=5) as cell:
        cell.until(*when)
        take_away(bench, "mixing_beaker")
        cell.run(8 if when[0] == "pick_stock" else 4)
        assert bench.vessels["stock_beaker"].liquid.volume_ml == pytest.approx(80)
        assert "mixing_beaker" in cell.alarms[-1].reason
        pose_of(bench, "mixing_beaker")[:] = place
        bench.refresh()
        cell.until("place_stock", "approach")
    assert bench.vessels["mixing_beaker"].liquid.volume_ml == pytest.approx(150, abs=1)
    assert (cell.stop, cell.corrections) == (None, [])


@pytest.mark.parametrize(
    ("scenario", "seed"),
    [("top_up_hot_bath", 1011), ("pipette_from_vial", 1007)],
    ids=["green glass on a green bench", "a narrow mouth that looks like a stand's hole"],
)
def test_a_good_step_into_unfamiliar_glassware_is_not_held(scenario, seed):
    bench = Bench(load_scenario(scenario), seed, split=Split.NOVEL_BOTH)
    step = next(step for step in bench.protocol.steps if step.cannot_be_undone)
    with Supervised(bench, rate_hz=5) as cell:
        cell.until(step.id, "inspect").run(1.2)
        assert cell.alarms == []
        assert cell.pipeline.progress.event.phase is not Phase.INSPECT


def test_a_cylinder_whose_top_only_the_wrist_camera_shows_is_poured():
    bench = Bench(load_scenario("empty_cylinder"), 250262228478009, split=Split.NOVEL_CELLS)
    with Supervised(bench) as cell:
        cell.until("pour_cylinder", "inspect").run(1.2)
        assert cell.alarms == []


def test_a_rod_whose_top_is_not_seen_is_in_the_way():
    data = POUR.model_dump(exclude_unset=True)
    data["labware"]["stray"] = {"kind": "rod", "position_m": (0.66, 0.1)}

    def put_in(bench):
        pose_of(bench, "stray")[:] = *bench.position_m("mixing_beaker"), 1, 0, 0, 0
        bench.model.geom("stray/grip").rgba[3] = 0

    verdicts = inspection_verdicts(Protocol.model_validate(data), "pour_stock", put_in, seed=1)
    assert verdicts[3].state == "ok"
    assert {verdict.reason for verdict in verdicts[4:]} == {
        "something is in the way above mixing_beaker"
    }


def test_a_tube_that_leans_a_little_does_not_pass():
    protocol = load_scenario("empty_tube")
    verdicts = inspected(protocol, "pour_dye_tube", lambda bench: lean(bench, "dye_tube", 0.45))
    assert {verdict.reason for verdict in verdicts} == {
        "it cannot see dye_tube upright in the hand"
    }
