"""The real bench, executor and pipeline on a stepped clock, with a scripted visual detector."""

import numpy as np
from builders import picture

from labrobfail_supervisor.core.signals import GateState, Resumption
from labrobfail_supervisor.core.verdict import State, Verdict
from labrobfail_supervisor.execution.config import ExecutorConfig
from labrobfail_supervisor.execution.executor import TICK_S
from labrobfail_supervisor.sim.bench import Bench
from labrobfail_supervisor.sim.ground_truth import assess
from labrobfail_supervisor.sim.scenario import load_scenario
from labrobfail_supervisor.stepped.episode import Episode
from labrobfail_supervisor.supervision.config import SupervisorConfig
from labrobfail_supervisor.supervision.pipeline import Pipeline
from labrobfail_supervisor.supervision.workers import Worker

OK = Verdict(State.OK)


class Scripted:
    """Says `verdict`, which may also be a function of the observation."""

    def __init__(self, cadence="frames"):
        self.cadence = cadence
        self.verdict = OK
        self.seen = []

    def judge(self, observation):
        self.seen.append(observation)
        return self.verdict(observation) if callable(self.verdict) else self.verdict


class Rig:
    def __init__(
        self,
        scenario="pick_place",
        fault="none",
        mode="enforce",
        executor=(),
        stand_ins=(),
        make_worker=Worker,
        **config,
    ):
        detectors = {"rules": {}, "reflex": {"confirmations": 1}}
        config = {"cameras": {"front": {"topic": "front"}}, "detectors": detectors, **config}
        self.eye = Scripted()
        stand_ins = {"reflex": self.eye, **dict(stand_ins)}
        self.pipeline = Pipeline("s", SupervisorConfig(**config), make_worker, stand_ins)
        self.responder = self.pipeline.responder
        protocol = load_scenario(scenario) if isinstance(scenario, str) else scenario
        self.bench = Bench(protocol, 0, fault)
        self.episode = Episode(
            self.bench, self.pipeline, None, self._wire, ExecutorConfig(mode=mode, **dict(executor))
        )
        self.executor = self.episode.executor
        self.lost = ()
        self.camera = picture
        self.messages = []
        self._ticks = 0

    @property
    def now(self):
        return self.episode.now

    @property
    def joints(self):
        return self.bench.data.qpos[:7].copy()

    @property
    def tip_m(self):
        return self.bench.data.site("tip").xpos.copy()

    @property
    def stop(self):
        return self.responder.stops.latch.stop

    @property
    def truth(self):
        return assess(self.bench)

    def sent(self, kind):
        return [message for message in self.messages if isinstance(message, kind)]

    def run(self, seconds):
        for _ in range(round(seconds / TICK_S)):
            self._ticks += 1
            if self.camera and self._ticks % 5 == 0:
                pixels = self.camera(self._ticks)
                self.pipeline.on_picture("front", pixels, self.now.stamp_ns, self.now)
            self.episode.tick()

    def until(self, condition, timeout_s=60):
        for _ in range(round(timeout_s / TICK_S)):
            if condition():
                return self
            self.run(TICK_S)
        raise AssertionError(f"it never happened; the stop is {self.stop}")

    def start(self):
        self.run(0.5)
        self.executor.start(self.bench.protocol, self.now)
        return self

    def at(self, step_id, phase, then_s=0.0):
        progress = self.pipeline.progress
        self.until(lambda: progress.step_id == step_id and progress.event.phase == phase)
        self.run(then_s)
        return self

    def mid_carry(self):
        return self.start().at("place_acid", "approach", then_s=0.8)

    def mid_pour(self):
        return self.start().until(lambda: self.bench.vessels["stock_beaker"].tilt_rad > 1.0)

    def finish(self):
        self.until(lambda: self.executor.run is None or self.executor.gate.stop)
        self.run(0.6)
        return self

    def travel_rad(self, seconds):
        """How far any joint gets from where it is now."""
        start, furthest = self.joints, 0.0
        for _ in range(round(seconds / TICK_S)):
            self.run(TICK_S)
            furthest = max(furthest, np.abs(self.joints - start).max())
        return furthest

    def stands_still(self):
        return self.travel_rad(1.0) < 0.003

    def say_once(self, verdict):
        self.eye.verdict, count = verdict, len(self.eye.seen)
        self.until(lambda: len(self.eye.seen) > count)
        self.eye.verdict = OK

    def reset(self, reason="", override_s=0.0):
        self.pipeline.reset("operator", reason, override_s, self.now)

    def release(self, resumption="continue"):
        self.responder.stops.latch.acknowledge("operator")
        self.reset()
        self.responder.resume("operator", Resumption(resumption), self.now)
        self.run(0.1)

    @property
    def motion(self):
        return self.sent(GateState)[-1].motion

    def _wire(self, message):
        self.messages.append(message)
        return None if isinstance(message, self.lost) else message
