"""One supervisor through a night of fault-free runs, long waits and changing light.

.venv/bin/python benchmarks/night.py --hours 12 --seed 1 --log night.log

While nothing moves and nothing is commanded, in a long wait or between runs, the physics rests,
the clock ticks at 5 Hz and the cameras at 2.5 Hz, and the bench is drawn anew only when the light
changes. Every frame has its own noise, goes through JPEG, and is judged.
"""

import argparse
import json
import sys
import time
from bisect import bisect
from contextlib import closing
from typing import Any, TextIO

import numpy as np
import psutil
from night_plan import LONG_WAIT, Job, Light, Lighting, jobs
from night_tally import Setting, Tally
from tables import note, paragraph

from labrobfail_supervisor.cameras.frames import Pixels
from labrobfail_supervisor.core.signals import Resumption
from labrobfail_supervisor.execution.moves import Dwell
from labrobfail_supervisor.gating.latch import RefusedError
from labrobfail_supervisor.sim.bench import Bench
from labrobfail_supervisor.sim.cameras import Cameras
from labrobfail_supervisor.sim.ground_truth import assess
from labrobfail_supervisor.sim.splits import Split
from labrobfail_supervisor.stepped.episode import SETTLE_S, Episode
from labrobfail_supervisor.stepped.labelling import run_labelled
from labrobfail_supervisor.supervision.config import read_config, sim_config_path
from labrobfail_supervisor.supervision.pipeline import Pipeline

DOZE_AFTER_S, DOZE_TICK_S, DOZE_RATE_HZ = 2.0, 0.2, 2.5
OPERATOR, OPERATOR_COMES_S, OVERRIDE_S, MOST_STOPS = "night operator", 10.0, 60.0, 3
LAST_RUN_S = 90.0
"""No run begins, and no wait goes on, this close to the end."""


class NightCameras(Cameras):
    """The last drawing is used again until the light changes or the bench has `moved`."""

    def __init__(self, bench: Bench) -> None:
        super().__init__(bench)
        self._light: Light | None = None
        self._drawn: dict[str, Pixels] = {}
        self._last: dict[str, Pixels] = {}

    def light(self, light: Light) -> None:
        if light != self._light:
            self._light = light
            light.shine_on(self._bench.model)
            self._drawn.clear()

    def shoot(self) -> dict[str, Pixels]:
        if not self._drawn:
            self.capture()
        pictures = self.render()
        # The noise is one of 65,536 patterns, so a night would repeat a frame; no sensor does.
        while any(np.array_equal(pictures[n][:8], last[:8]) for n, last in self._last.items()):
            pictures = self.render()
        self._last = pictures
        return pictures

    def moved(self) -> None:
        self._drawn.clear()

    def _draw(self, name: str) -> Pixels:
        if name not in self._drawn:
            self._drawn[name] = super()._draw(name)
        return self._drawn[name]


class Night:
    """Between runs the bench stays as it was left. Then it is swapped at once, in full view."""

    _episode: Episode
    _cameras: NightCameras

    def __init__(self, hours: float, seed: int, log: TextIO) -> None:
        light_rng, jobs_rng = np.random.default_rng(seed).spawn(2)
        self._end_s, self._seed, self._log_file = 3600 * hours, seed, log
        self._lighting, self._jobs = Lighting(hours, light_rng), jobs(hours, jobs_rng)
        self._pipeline = Pipeline("supervisor", read_config(sim_config_path()))
        self._tally = Tally(self._setting, self._log)
        self._runs: list[dict[str, Any]] = []
        self._hourly: list[dict[str, float]] = []
        self._time_s = self._busy_s = self._latched_s = 0.0
        self._stops = self._overrides = 0
        self._swapping = True

    def live(self) -> dict[str, Any]:
        while self._time_s < self._end_s:
            job = next(self._jobs)
            protocol = job.protocol(max(self._end_s - LAST_RUN_S - self._time_s, 1.0))
            bench = Bench(protocol, job.seed, split=Split.SEEN)
            with closing(NightCameras(bench)) as self._cameras:
                self._episode = Episode(
                    bench,
                    self._pipeline,
                    self._cameras,
                    self._tally.overhear,
                    name=f"executor-{len(self._runs)}",
                    start_s=self._time_s,
                )
                self._work(job)
        self._note_cost()
        details = {"hourly": self._hourly, "alarms": self._tally.rows(), "each_run": self._runs}
        return self._summary() | details

    def _work(self, job: Job) -> None:
        episode, earlier = self._episode, len(self._tally.alarms)
        self._swapping, self._stops, self._busy_s = True, 0, self._time_s
        self._pass_until(self._time_s + SETTLE_S)
        episode.executor.start(episode.bench.protocol, episode.now)
        self._swapping, began_s = False, self._time_s
        if job.switch_s:
            self._lighting.switch_at(began_s + job.switch_s)
        while episode.executor.run:
            self._tick()
        ended_s = self._time_s
        last = ended_s + job.idle_s > self._end_s - LAST_RUN_S
        self._pass_until(max(self._end_s, ended_s + DOZE_AFTER_S) if last else ended_s + job.idle_s)

        problems, alarms = assess(episode.bench).problems, self._tally.alarms[earlier:]
        # A false stop can spoil a good run, so the truth is what its unsupervised twin does.
        doubtful = problems or any(not alarm.of_swap for alarm in alarms)
        twin = doubtful and run_labelled(Bench(job.protocol(5.0), job.seed, split=Split.SEEN))
        for alarm in alarms:
            alarm.deserved = bool(twin and twin.reason)
        wait = episode.bench.protocol.step(LONG_WAIT)
        run = {
            "scenario": job.scenario.name,
            "seed": job.seed,
            "began_s": round(began_s, 1),
            "ended_s": round(ended_s, 1),
            "wait": job.wait,
            "wait_s": wait.duration_s if wait else 0.0,
            "succeeded": not problems and self._stops < MOST_STOPS,
            "problems": problems,
            "fails_unsupervised": twin.reason if twin else "",
        }
        self._runs.append(run)
        self._log("run", **run)

    def _pass_until(self, time_s: float) -> None:
        """A latched stop is seen to first, as the next executor would not know of it."""
        while self._time_s < time_s or self._pipeline.responder.stops.latch.stop:
            self._tick()

    def _tick(self) -> None:
        episode, during = self._episode, self._during
        if during in ("swap", "step") or episode.executor.moving or episode.bench.unsettled:
            self._busy_s = self._time_s
        self._cameras.light(self._lighting.at(self._time_s))
        if self._time_s - self._busy_s > DOZE_AFTER_S:
            episode.idle_tick(DOZE_TICK_S, DOZE_RATE_HZ)
        else:
            self._cameras.moved()
            episode.tick()
        self._tally.spend(episode.now.monotonic_s - self._time_s, during)
        self._time_s = episode.now.monotonic_s
        if self._pipeline.responder.stops.latch.stop is None:
            self._latched_s = self._time_s
        elif self._time_s - self._latched_s > OPERATOR_COMES_S:
            self._clear_stop()
        if 3600 * len(self._hourly) <= self._time_s < self._end_s:
            self._note_cost()

    def _clear_stop(self) -> None:
        """The operator overrides a finding that persists, and gives a run up at its third stop."""
        pipeline, now = self._pipeline, self._episode.now
        pipeline.responder.stops.latch.acknowledge(OPERATOR)
        try:
            pipeline.reset(OPERATOR, "", 0.0, now)
        except RefusedError as refusal:
            pipeline.reset(OPERATOR, "nothing is wrong on the bench", OVERRIDE_S, now)
            self._overrides += 1
            self._log("override", refusal=str(refusal))
        under_way = self._episode.executor.run is not None
        self._stops += under_way
        giving_up = under_way and self._stops >= MOST_STOPS
        resumption = Resumption.ABORT if giving_up else Resumption.CONTINUE
        pipeline.responder.resume(OPERATOR, resumption, now)
        self._latched_s = self._time_s
        self._log("resumed", how=resumption)

    @property
    def _during(self) -> str:
        if (run := self._episode.executor.run) is None:
            return "swap" if self._swapping else "idle"
        return "wait" if run.step.id == LONG_WAIT and isinstance(run.move, Dwell) else "step"

    def _setting(self) -> Setting:
        episode, switches_s = self._episode, self._lighting.switches_s
        time_s, switches = episode.now.monotonic_s, bisect(switches_s, self._time_s)
        return Setting(
            round(time_s, 2),
            len(self._runs),
            episode.bench.protocol.name,
            self._during,
            self._pipeline.progress.step_id,
            self._lighting.at(self._time_s).level,
            round(time_s - switches_s[switches - 1], 1) if switches else None,
        )

    def _note_cost(self) -> None:
        cost = {
            "hour": round(self._time_s / 3600, 2),
            "memory_mb": round(psutil.Process().memory_info().rss / 1e6, 1),
            "cpu_s": round(time.process_time(), 1),
            "frame_sets": self._pipeline.sync.sets,
        }
        self._hourly.append(cost)
        self._log("so far", **cost, **self._summary())

    def _summary(self) -> dict[str, Any]:
        return {
            "seed": self._seed,
            "runs": len(self._runs),
            "runs_succeeded": sum(run["succeeded"] for run in self._runs),
            **self._tally.summary(),
            "overrides": self._overrides,
            "light_switches": bisect(self._lighting.switches_s, self._time_s),
            "verdicts": {watch.name: watch.counts for watch in self._pipeline.runners},
        }

    def _log(self, event: str, **facts: object) -> None:
        line = {"event": event, "time_s": round(self._time_s, 2), **facts}
        print(json.dumps(line), file=self._log_file, flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--hours", type=float, default=12.0, help="fewer shorten the waits too")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument(
        "--log", type=argparse.FileType("a"), default=sys.stderr, help="for events as they happen"
    )
    given = parser.parse_args()
    if not 0 < given.hours < np.inf or given.seed < 0:
        parser.error("--hours must be above 0, and --seed 0 or more")
    night = Night(given.hours, given.seed, given.log).live()
    note(json.dumps(night, indent=1))
    first, last = night["hourly"][0], night["hourly"][-1]
    paragraph(
        f"In {night['hours_watched']:.0f} hours and {last['frame_sets']:,} frame sets, the count "
        f"of false alarms was {night['false_alarms']}. That is fewer than "
        f"{night['poisson_95'][1]:.2f} an hour, with 95% confidence. Of {night['runs']} runs, "
        f"{night['runs_succeeded']} succeeded, through {night['light_switches']} switchings of the "
        f"light. The swaps of the bench held the arm for {night['swap_holds_s']:.1f} s in all. "
        "The process, which includes the simulator, grew "
        f"from {first['memory_mb']:.0f} MB after one hour to {last['memory_mb']:.0f} MB."
    )


if __name__ == "__main__":
    main()
