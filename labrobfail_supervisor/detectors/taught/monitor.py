"""Following a cell through idle time and runs, and deciding when a reading is an alarm."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from labrobfail_supervisor.core.signals import Activity, Phase
from labrobfail_supervisor.detectors.taught import cues, readings
from labrobfail_supervisor.detectors.taught.allowances import Allowances, RaisedLimits
from labrobfail_supervisor.detectors.taught.pace import StepRepeat
from labrobfail_supervisor.detectors.taught.pixels.pictures import Map
from labrobfail_supervisor.detectors.taught.pixels.references import View
from labrobfail_supervisor.detectors.taught.readings import ExplainedPlaces, Persistence, Reading
from labrobfail_supervisor.detectors.taught.run_start import StartDetector
from labrobfail_supervisor.detectors.taught.sample import Sample, Signals
from labrobfail_supervisor.detectors.taught.task import USUAL_STATES, Task

LONGEST_GAP_S = 2.0
SETTLING_S = 1.5
"""The time that the alignment gets to find its place in a run that is already under way."""
REPEAT_S, GIVE_UP_S = 2.0, 30.0
"""How long an alarm with a type, and one without, is kept up if nothing halts the arm."""
STANDING_EXCESS = 1.2
"""After a stop, only something foreign that is this far over its limit still counts."""
EXCUSED = 1.2
"""While it lasts, what a person has let pass must grow by this much to count again."""
TENTATIVE_SHARE = 0.22
"""An arm that halts before this much of an unannounced run may only have been jogged."""
PATIENCE_SHARE = 0.55
"""In an episode, so much of a good run's length is added to each wait that good runs have."""


@dataclass(frozen=True)
class Assessment:
    """The result for a sample: its `worst` reading, and that as a multiple of its limit."""

    stage: Activity
    progress: float
    worst: Reading | None = None
    excess: float = 0.0

    @property
    def alarm(self) -> Reading | None:
        return self.worst if self.excess > 1 else None


class Monitor:
    """Takes a cell's samples in order, and says for each whether it is an alarm.

    A run goes from idle through running and ending back to idle. An alarm with a type, or a stop,
    ends it early, and it is taken up again if it goes on.

    Attributes:
        limits: For each channel, the reading above which it is an alarm.
        expects_run: The samples are known to hold a run, as those of a recording are.
        peaks: For each channel, the highest reading that has counted. `teach` calibrates on these.
    """

    def __init__(
        self,
        task: Task,
        views: Mapping[str, View],
        limits: Mapping[str, float],
        allowances: Allowances | None = None,
    ) -> None:
        self._raised = RaisedLimits(allowances, task)
        self.limits, self.peaks = limits, dict[str, float]()
        self._task, self._views, self.expects_run = task, views, False
        self._aligner, self._starts = task.aligner(), StartDetector(task)
        self._persistence = Persistence(task.period_s)
        self._stage = Activity.IDLE
        self._last: Sample | None = None
        self._recent: list[Sample] = []
        self._start: Sample | None = None
        self._first_state: int | None = None
        self._reached = 0
        self._pace = task.pace(0, Signals(0.0))
        self._repeat = StepRepeat()
        self._results: dict[str, Reading] = {}
        self._ending_s = self._settling_s = 0.0
        self._recognised = self._interrupted = False
        self._alarm: Assessment | None = None
        self._alarmed_s = 0.0
        self._excused: dict[str, float] = {}
        self._explained = ExplainedPlaces(views)
        self._idle_worst = Assessment(Activity.IDLE, 0.0)

    def join(self) -> None:
        """Take the next sample to be from the middle of a run, as a clip's first is."""
        self._aligner.forget()
        self._starts.under_way, self._settling_s = True, SETTLING_S

    def update(self, sample: Sample) -> Assessment:
        now, before = sample.signals, self._last
        elapsed_s = now.time_s - before.signals.time_s if before else self._task.period_s
        if gap := not 0 <= elapsed_s <= max(LONGEST_GAP_S, 3 * self._task.period_s):
            elapsed_s, self._persistence = LONGEST_GAP_S, Persistence(self._task.period_s)
        self._last = sample
        self._remember(sample)
        self._repeat.update(now)
        costs = self._task.costs(embedding := self._task.embed(sample), now)
        state = self._align(costs, now, before, elapsed_s)
        self._raised.update(embedding, state)
        novelty = self._lasting(readings.novelty_readings(self._views, sample))
        if now.stopped:
            return self._while_stopped(novelty)
        if now.phase is Phase.CORRECT and self._stage is not Activity.IDLE:
            return self._note_alarm(self._while_corrected(novelty))
        if self._excused:
            self._withdraw_excuses(sample, state)
        if self._alarm:
            self._alarmed_s += 0.0 if now.paused and not self._alarm_is_final else elapsed_s
            if self._alarmed_s >= (REPEAT_S if self._alarm_is_final else GIVE_UP_S):
                self._give_up(sample, state)
            elif self._alarm_is_final:
                return self._alarm
        announced_end = before and before.signals.run_id not in ("", now.run_id)
        if before and announced_end and (ended := self._end(before)).alarm:
            return self._note_alarm(ended)
        begun = self._stage is not Activity.IDLE or self._begins(sample, embedding, state, novelty)
        if gap or now.paused or (self._alarm and not now.until_goal) or self._settling_s > 0:
            self._restart_pace(state, now)
        if self._repeat.just_ended:
            self._pace = self._task.pace(state, now)
        self._pace.update(state, embedding, costs, now, elapsed_s)
        if not begun:
            return self._while_idle(sample, state, novelty)
        self._reached = self._pace.furthest
        nearly_done = self._reached >= self._task.last_state and not now.until_goal
        if self._stage is Activity.RUNNING and nearly_done:
            self._stage, self._ending_s = Activity.ENDING, 0.0
        if self._stage is Activity.ENDING:
            return self._note_alarm(self._while_ending(sample, state, novelty, elapsed_s))
        found = self._while_running(sample, state, novelty)
        if self._was_only_jogged(found, now):
            self._go_idle(finished=False)
            return Assessment(Activity.IDLE, self._progress)
        return self._note_alarm(found)

    def finish(self) -> Assessment:
        """Take the last sample as the end of a recording that holds one whole run."""
        if self._last is None:
            return Assessment(Activity.IDLE, 0.0)
        now = self._last.signals
        if self._first_state is None:
            never = self._assess([Reading.single(cues.NO_RUN, self._task.states, now)])
            return self._idle_worst if self._idle_worst.alarm else never
        late = self._assess([Reading.single(cues.LATE_START, self._first_state, now)])
        ended = self._end(self._last, interrupted_too=True)
        return ended if ended.alarm else max(ended, late, key=lambda each: each.excess)

    def judge_still(self, sample: Sample) -> Assessment:
        """Judge a picture that has no place in time, by what holds at any moment."""
        return self._assess(list(readings.novelty_readings(self._views, sample)))

    def _align(self, costs: Map, now: Signals, before: Sample | None, elapsed_s: float) -> int:
        """Return the sample's state. Between runs, the first state is never far."""
        if now.step_id in self._task.signal_costs.steps:
            if before is None and now.step_id != self._task.signal_costs.steps[0]:
                self.join()
            elif before and before.signals.run_id != now.run_id:
                self._aligner = self._task.aligner()
        if self._stage is Activity.IDLE:
            self._starts.see_costs(costs)
            if self._aligner.state >= self._task.states // 2:
                self._aligner.allow_restart()
        self._settling_s -= elapsed_s
        return self._aligner.update(costs, elapsed_s)

    def _remember(self, sample: Sample) -> None:
        span_s = min(readings.RECENT_STATES * self._task.duration_s / self._task.states, 8.0)
        now_s = sample.signals.time_s
        self._recent = [each for each in self._recent if 0 < now_s - each.signals.time_s <= span_s]
        self._recent.append(sample)

    def _begins(self, sample: Sample, embedding: Map, state: int, novelty: list[Reading]) -> bool:
        foreign = self._rank(list(readings.novelty_readings(self._views, sample))).excess > 1
        start = self._starts.update(sample, embedding, state, foreign)
        # The pace counts from where a run would have begun, so that an early jump is not lost.
        if self._starts.is_anchored_at(sample) or (start and start[0] is sample):
            self._pace = self._task.pace(state, sample.signals)
        if start is None:
            return False
        self._pace.stalled_s = self._pace.still_s = 0.0
        self._start, first_state = start
        self._first_state = first_state if self._first_state is None else self._first_state
        self._stage, self._results = Activity.RUNNING, {}
        self._recognised = True
        self._persistence.forget(keep=novelty)
        return True

    def _while_idle(self, sample: Sample, state: int, novelty: list[Reading]) -> Assessment:
        """Only a camera that shows another scene counts, unless an inspection is asked for."""
        seen = self._rank(novelty)
        self._idle_worst = max(self._idle_worst, seen, key=lambda each: each.excess)
        if not sample.signals.inspecting:
            # On its way home, a camera on the arm may see what no run does.
            lost = [
                reading
                for reading in novelty
                if reading.measure is cues.SCENE and self._excess(reading) > 1
                if not (self._views[reading.view].rides and self._recognised)
            ]
            self._recognised |= not lost and all(reading.lasted for reading in novelty)
            return self._rank(lost) if lost else Assessment(Activity.IDLE, self._progress)
        return self._rank(self._instant_readings(sample, state))

    def _while_running(self, sample: Sample, state: int, novelty: list[Reading]) -> Assessment:
        assert self._start is not None
        task, pace, now = self._task, self._pace, sample.signals
        pictures = readings.picture_readings(task, self._views, self._start, self._recent, state)
        joints = readings.joint_readings(task, now, state)
        found = [*novelty, *self._lasting(self._unexplained([*pictures, *joints], sample))]
        order = (
            (cues.RETREAT, pace.retreat * max(USUAL_STATES / task.states, 1)),
            (cues.JUMP, pace.jump),
        )
        if not self._repeat.under_way:
            found += self._lasting(Reading.single(measure, value, now) for measure, value in order)
        if now.until_goal:
            return self._while_trying(found, now)
        return self._assess([*found, *self._waits(now, 0.0)])

    def _while_trying(self, found: list[Reading], now: Signals) -> Assessment:
        """A policy may go back and try again by itself, so its failure is a lack of progress.

        It gets half as long for that while something is unlike the good runs, or if it recovers.
        """
        self._assess(found)
        seen = self._rank([reading for reading in found if not reading.measure.failure_type])
        patience_s = (
            PATIENCE_SHARE * self._task.duration_s * (0.5 if seen.alarm or now.recovers else 1.0)
        )
        stuck = self._assess(self._waits(now, patience_s))
        return stuck if stuck.alarm else max(seen, stuck, key=lambda each: each.excess)

    def _waits(self, now: Signals, patience_s: float) -> list[Reading]:
        """A step that is being repeated may be at any of its states, and pass them all again."""
        task, pace = self._task, self._pace
        here = task.signal_costs.states_of(now.step_id) if self._repeat.under_way else pace.furthest
        stall = pace.stalled_s / (task.dwell_s[here].sum() + max(patience_s, 1.0))
        still = pace.still_s / (task.rest_s[here].max() + max(patience_s / 2, 1.0))
        return [
            Reading.single(cues.STALL, stall, pace.advanced),
            Reading.single(cues.STANDSTILL, still, pace.moved),
        ]

    def _while_ending(
        self, sample: Sample, state: int, novelty: list[Reading], elapsed_s: float
    ) -> Assessment:
        """Good runs trail off in all manner of ways, so little but the result counts from here.

        An announced run lasts until its end is announced, and a foreign thing counts until then.
        """
        now = sample.signals
        announced = now.step_id in self._task.signal_costs.steps
        found = list(novelty) if announced else []
        if self._ending_s == 0:
            found.append(Reading.single(cues.JUMP, self._pace.jump, self._pace.advanced))
        self._ending_s += 0.0 if now.waiting and self._ending_s else elapsed_s
        best = self._best_results(sample)
        if overdue := self._ending_s > self._task.ending_s:
            found += best
        seen = self._assess(found) if found else Assessment(Activity.ENDING, self._progress)
        if now.inspecting and not seen.alarm:
            return self._rank(self._instant_readings(sample, state))
        looks_right = overdue or (self.limits and not self._rank(best).alarm)
        if looks_right and not (seen.alarm or announced):
            self._go_idle(finished=True)
        return seen

    def _while_corrected(self, novelty: list[Reading]) -> Assessment:
        """No good run moves like this, so only something foreign counts."""
        self._persistence.forget(keep=novelty)
        self._settling_s = SETTLING_S
        return self._rank(novelty)

    def _while_stopped(self, novelty: list[Reading]) -> Assessment:
        """The arm cannot leave the pose that alarmed, so only what a person can remove counts."""
        self._go_idle(finished=False)
        standing, self._alarmed_s = self._rank(novelty), math.inf
        alarm = self._alarm and self._alarm.alarm
        if alarm and alarm.measure in cues.FOREIGN and standing.excess > STANDING_EXCESS:
            return standing
        return Assessment(Activity.IDLE, self._progress)

    def _end(self, last: Sample, interrupted_too: bool = False) -> Assessment:
        """End the run wherever it has got to, and judge its result."""
        self._starts.reset(resumable=False)
        self._excused.clear()
        if self._stage is Activity.IDLE and not (interrupted_too and self._interrupted):
            self._explained.clear()
            return Assessment(Activity.IDLE, 0.0)
        missing = max(self._task.last_state - self._reached, 0)
        shortfall = Reading.single(cues.SHORTFALL, missing, last.signals)
        ended = self._assess([shortfall, *self._best_results(last)])
        self._go_idle(finished=True)
        return ended

    def _best_results(self, sample: Sample) -> list[Reading]:
        results = readings.result_readings(self._task, self._views, sample)
        for reading in self._unexplained(results, sample):
            best = self._results.get(reading.view, reading)
            self._results[reading.view] = min(reading, best, key=lambda each: each.value)
        return list(self._results.values())

    def _note_alarm(self, found: Assessment) -> Assessment:
        if not (found.alarm and self._alarm):
            self._alarmed_s = 0.0
        self._alarm = found if found.alarm else None
        return found

    @property
    def _alarm_is_final(self) -> bool:
        """An alarm with no type is measured afresh each time, so that it can pass."""
        typed = self._alarm and self._alarm.worst and self._alarm.worst.measure.failure_type
        return bool(typed) or self._stage is Activity.IDLE

    def _give_up(self, sample: Sample, state: int) -> None:
        """End the run after its alarm. If it goes on, it is from a bench that has been accepted."""
        self._go_idle(finished=False)
        self._alarm = None
        for reading in self._instant_readings(sample, state):
            if self._excess(reading) > 1 / EXCUSED and reading.measure is not cues.SCENE:
                self._excused[reading.channel] = EXCUSED * reading.value

    def _withdraw_excuses(self, sample: Sample, state: int) -> None:
        for reading in self._instant_readings(sample, state):
            if reading.value * EXCUSED < self.limits.get(reading.channel, 0.0):
                self._excused.pop(reading.channel, None)

    def _was_only_jogged(self, found: Assessment, now: Signals) -> bool:
        halted = found.alarm and found.alarm.measure in (cues.STALL, cues.STANDSTILL, cues.RETREAT)
        early = self._pace.furthest < TENTATIVE_SHARE * self._task.states
        return bool(halted) and early and not (self.expects_run or now.run_id)

    def _instant_readings(self, sample: Sample, state: int) -> list[Reading]:
        """What one sample shows by itself."""
        found = [
            *readings.novelty_readings(self._views, sample),
            *readings.picture_readings(self._task, self._views, sample, [sample], state),
            *readings.joint_readings(self._task, sample.signals, state),
        ]
        return self._unexplained(found, sample)

    def _unexplained(self, found: Iterable[Reading], sample: Sample) -> list[Reading]:
        corrected = sample.signals.corrected
        return [self._explained.rest_of(each, corrected, self.limits) for each in found]

    def _go_idle(self, finished: bool) -> None:
        if self._stage is not Activity.IDLE:
            self._starts.reset(resumable=not finished)
            self._interrupted = not finished and self._stage is Activity.RUNNING
        if finished:
            self._excused.clear()
            self._explained.clear()
        self._stage = Activity.IDLE

    def _restart_pace(self, state: int, now: Signals) -> None:
        """While something hides the bench or holds the arm, the alignment is not to be trusted."""
        stalled_s, stayed = self._pace.stalled_s, abs(state - self._pace.furthest) <= 1
        self._pace = self._task.pace(state, now)
        self._pace.stalled_s = stalled_s if stayed and not self._alarm else 0.0

    @property
    def _progress(self) -> float:
        return self._aligner.state / (self._task.states - 1)

    def _lasting(self, found: Iterable[Reading]) -> list[Reading]:
        return [self._persistence.lasting(reading) for reading in found]

    def _excess(self, reading: Reading) -> float:
        limit = max(
            self.limits.get(reading.channel, math.inf), self._raised.limits.get(reading.channel, 0)
        )
        return reading.value / max(limit, self._excused.get(reading.channel, 0.0))

    def _assess(self, found: list[Reading]) -> Assessment:
        for reading in found:
            self.peaks[reading.channel] = max(self.peaks.get(reading.channel, 0.0), reading.value)
            if reading.value > self.limits.get(reading.channel, math.inf):
                self._raised.in_need.add(reading.channel)
        return self._rank(found)

    def _rank(self, found: list[Reading]) -> Assessment:
        """An alarm that names the failure comes first, unless something foreign may explain it."""
        alarms = [reading for reading in found if self._excess(reading) > 1]
        hidden = {reading.view for reading in alarms if reading.measure in cues.FOREIGN}
        named = [
            reading
            for reading in alarms
            if reading.measure.failure_type
            if not hidden or reading.measure in (cues.GRIP, cues.POSE)
        ]
        foreign = [reading for reading in alarms if reading.measure in cues.FOREIGN]
        scene = [reading for reading in alarms if reading.measure is cues.SCENE]
        grasp = [reading for reading in named if reading.measure in (cues.DROP, cues.GRIP)]
        worst = max(grasp or named or scene or foreign or found, key=self._excess)
        return Assessment(self._stage, self._progress, worst, self._excess(worst))
