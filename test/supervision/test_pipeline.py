from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from threading import Event, current_thread

import numpy as np
from builders import at, picture
from rig import Scripted

from labrobfail_supervisor.core.signals import (
    InspectionAnswer,
    InspectionRequest,
    Permit,
    StepEvent,
)
from labrobfail_supervisor.supervision.config import SupervisorConfig
from labrobfail_supervisor.supervision.pipeline import Pipeline

CONFIG = SupervisorConfig(cameras={"front": {"topic": "front"}}, detectors={"reflex": {}})


def outputs(pipeline, time_s, kind):
    pipeline.on_picture("front", picture(round(time_s * 1000)), at(time_s).stamp_ns, at(time_s))
    return [each for each in pipeline.tick(at(time_s)) if isinstance(each, kind)]


def test_permits_keep_their_rate_when_ticks_jitter():
    pipeline = Pipeline("s", CONFIG, detectors={"reflex": Scripted()})
    times_s = np.arange(1, 501) * 0.02 + np.random.default_rng(0).uniform(0, 0.002, 500)
    assert 249 <= sum(len(outputs(pipeline, float(t), Permit)) for t in times_s) <= 252


def test_permits_go_on_while_a_long_protocol_is_read_and_no_step_is_lost():
    text = "name: long\nsteps:\n" + "".join(f"  - {{id: s{n}}}\n" for n in range(400))
    with ThreadPoolExecutor(1) as reader:
        reader.submit((may_read := Event()).wait, 60)
        eye, threads = Scripted(), []
        eye.preview = lambda protocol: threads.append(current_thread())
        pipeline = Pipeline("s", CONFIG, detectors={"reflex": eye}, reader=reader)
        first = StepEvent(0, "run", "s0", protocol_yaml=text)
        for event in (first, first, replace(first, step_id="s1")):
            pipeline.receive(event, at(0))
        pipeline.inspect(InspectionRequest("inspection", allow_blind=True), at(0))
        [answer] = outputs(pipeline, 0.1, InspectionAnswer)
        [permit] = outputs(pipeline, 0.2, Permit)
        may_read.set()
    assert (answer.state, permit.allowed) == ("unknown", False)
    assert permit.reason == "reading the announced protocol"
    outputs(pipeline, 0.3, Permit)
    [permit] = outputs(pipeline, 0.4, Permit)
    assert (permit.allowed, permit.step_id) == (True, "s1")
    assert [event.step_id for event in pipeline.progress.events] == ["s0", "s1"]
    assert len(pipeline.progress.protocol.steps) == 400
    assert [thread is current_thread() for thread in threads] == [False]


def test_an_inspection_waits_out_a_lag_that_may_be_a_delay():
    pipeline = Pipeline("s", CONFIG, detectors={"reflex": Scripted()})
    answered_s = []
    for number in range(1, 40):
        now = at(number / 10)
        if number == 10:
            pipeline.inspect(InspectionRequest("inspection"), now)
        pipeline.on_picture("front", picture(number), at(number / 10 - 0.8).stamp_ns, now)
        answers = [each for each in pipeline.tick(now) if isinstance(each, InspectionAnswer)]
        answered_s += [(each.state, now.monotonic_s > 1.8) for each in answers]
    assert answered_s == [("ok", True)]
