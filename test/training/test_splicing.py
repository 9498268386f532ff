"""Runs that are spliced from filmed steps must be labelled as the simulator labels real ones."""

from dataclasses import replace
from functools import partial

import numpy as np
import pytest

from labrobfail_supervisor.core.signals import Phase, StepEvent
from labrobfail_supervisor.detectors.vlm.prompt_format import PromptFormat
from labrobfail_supervisor.recordings.labels import Failure
from labrobfail_supervisor.sim.bench import Bench
from labrobfail_supervisor.sim.faults.semantic import wrong_orders
from labrobfail_supervisor.sim.scenario import load_scenario
from labrobfail_supervisor.stepped.labelling import run_labelled
from labrobfail_supervisor.training.small_vlm import splicing
from labrobfail_supervisor.training.vlm.runs import Clip
from labrobfail_supervisor.training.vlm.windows import keyframes_of, live_windows, onset_among

PHASES = (Phase.APPROACH, Phase.APPROACH, Phase.INSPECT, Phase.ACT, Phase.LEAVE)


def takes_of(protocol, name, gap_s=1.0):
    def clip(step, number):
        event = StepEvent(0, "run", step_id=step.id, phase=PHASES[number])
        return Clip(number * gap_s, event, (), partial(str.encode, f"{name} {step.id} {number}"))

    return [[clip(step, number) for number in range(len(PHASES))] for step in protocol.steps]


def at_onset(run):
    keyframes = keyframes_of(run, run.source, None)
    return keyframes[onset_among(run, keyframes)]


@pytest.mark.parametrize("cause", ["reversed_steps", "skipped_step", "left_open"])
def test_a_spliced_order_gets_the_label_of_the_simulators_own(cause):
    bench = Bench(load_scenario("seal_and_store"), 1, cause)
    label, protocol = run_labelled(bench), bench.protocol
    order = [protocol.steps.index(protocol.step(step.id)) for step in label.steps_begun]
    whole = next(each for each in wrong_orders(protocol) if each[: len(order)] == order)
    run = splicing.in_order(protocol, takes_of(protocol, "a"), whole)
    assert (run.failure.type, run.failure.correction) == (label.failure_type, label.advice)
    assert at_onset(run).event.step_id == label.step_id


def test_other_takes_before_a_failure_leave_its_onset_and_its_harm_on_the_same_pictures():
    protocol = load_scenario("pour")
    good = splicing.in_order(protocol, takes_of(protocol, "a"), range(3))
    assert good.failure is None
    onset, harm = (
        next(c for c in good.source if c.draw() == b"a pour_stock %d" % n) for n in (2, 4)
    )
    times_s = {"onset_s": onset.time_s - 0.1, "harm_s": harm.time_s}
    failed = replace(good, failure=Failure(type="object_slippage", severity="critical", **times_s))
    run = splicing.after_takes(failed, takes_of(protocol, "b", gap_s=3.0))
    assert {clip.draw()[:6] for clip in run.source} == {b"b pick", b"a pour", b"a plac"}
    assert at_onset(run).draw() == onset.draw()
    assert min(run.source, key=lambda c: abs(c.time_s - run.failure.harm_s)).draw() == harm.draw()
    assert splicing.Splicer([failed]).draw(protocol, np.random.default_rng(0)) == []


def test_a_threshold_is_found_on_windows_that_begin_afresh_where_the_clients_do():
    protocol = load_scenario("pour")
    run = splicing.in_order(protocol, takes_of(protocol, "a"), range(3))
    idle, running = live_windows(run, PromptFormat())
    assert [clip.event for clip in idle.clips] == [None]
    assert all(clip.event for clip in running.clips)
