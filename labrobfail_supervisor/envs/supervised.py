"""Supervises any environment that gives pictures."""

import warnings
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any, Literal, SupportsFloat, cast

import gymnasium as gym
import numpy as np
from gymnasium.spaces import Box

from labrobfail_supervisor.cameras.decoding import Decoder, encode_jpeg
from labrobfail_supervisor.core.clock import START_NS
from labrobfail_supervisor.core.errors import InputError
from labrobfail_supervisor.core.signals import RECOVERS, UNTIL_GOAL
from labrobfail_supervisor.core.verdict import Response
from labrobfail_supervisor.detectors.interface import Detector
from labrobfail_supervisor.envs.recovery import Action, Recovery, Visit
from labrobfail_supervisor.envs.sensors import STEP_ID, Sensors, succeeded
from labrobfail_supervisor.supervision.embedded import Supervisor

MOST_UNJUDGED = 25
"""An episode fails if more pictures in a row cannot be judged, as a run does that stays held."""


class Supervised(gym.Wrapper[Any, Any, Any, Any], gym.utils.RecordConstructorArgs):
    """Judges each episode until it ends or succeeds. `docs/python.md` lists the keys of `info`.

    Args:
        detector: As for `Supervisor`, such as a folder from `teach`.
        on_failure: `end` truncates the episode, and `report` only says so in `info`. With
            `RelativeActions` or `AbsoluteActions`, the arm goes back and the policy tries again.
        sensors: Those with which the good episodes were recorded.
        attempts: How often an episode may be recovered. The next failure ends it.
    """

    def __init__(
        self,
        env: gym.Env[Any, Any],
        detector: str | Path | Detector,
        on_failure: Literal["end", "report"] | Recovery = "end",
        sensors: Sensors | None = None,
        attempts: int = 5,
    ) -> None:
        given: dict[str, Any] = {"on_failure": on_failure, "sensors": sensors, "attempts": attempts}
        gym.utils.RecordConstructorArgs.__init__(
            self, _disable_deepcopy=True, detector=detector, **given
        )
        self._sensors = sensors or Sensors()
        self._sensors.require_pictures(env)
        super().__init__(env)
        if not (isinstance(on_failure, Recovery) or on_failure in ("end", "report")):
            raise InputError(
                "on_failure must be 'end', 'report', RelativeActions(position) or "
                f"AbsoluteActions(), not {on_failure!r}"
            )
        space = env.action_space
        if isinstance(on_failure, Recovery) and not (
            isinstance(space, Box) and len(space.shape) == 1 and space.is_bounded()
        ):
            raise InputError(f"recovery needs actions that are a flat, bounded Box, not {space}")
        self._ends = on_failure != "report"
        self._recovery = on_failure if isinstance(on_failure, Recovery) else None
        self._supervisor, self._attempts = Supervisor(detector), attempts
        if self._supervisor.needs_steps:
            raise InputError("reflex and rules need announced steps, which no environment gives")
        self._rng, self._decoder = np.random.default_rng(), Decoder()

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        self._observation, info = self.env.reset(seed=seed, options=options)
        self._rng = self._rng if seed is None else np.random.default_rng(seed)
        if self._recovery:
            self._recovery.check(self._observation, self._space)
        self._trail: list[Visit] = []
        self._way_back: Iterator[Action] = iter(())
        self._next_back: Action | None = None
        self._variation: Action | float = 0.0
        self._recoveries, self._succeeded = 0, False
        self._watch()
        return self._observation, info | {"supervisor": self._findings(resumed=False)}

    def step(self, action: Any) -> tuple[Any, SupportsFloat, bool, bool, dict[str, Any]]:
        if recovering := self._next_back is not None:
            action = self._next_back
        elif self._recovery:
            space = self._space
            action = np.clip(np.add(action, self._variation), space.low, space.high).astype(
                space.dtype
            )
            self._trail.append(Visit(self._recovery.locate(self._observation), action))
        self._observation, reward, terminated, truncated, info = self.env.step(action)
        self._succeeded |= succeeded(info)
        self._steps += 1
        over = self._succeeded or terminated or truncated
        if recovering:
            self._next_back = None if over else next(self._way_back, None)
        elif not (over or self._failed) and self._steps % self._sensors.every == 0:
            self._judge()
        if resumed := recovering and self._next_back is None:
            self._watch()
        elif self._failed and self._ends and not (over or recovering):
            truncated = not self._begin_recovery()
        findings = self._findings(resumed) | {"action": action}
        return self._observation, reward, terminated, truncated, info | {"supervisor": findings}

    @property
    def _space(self) -> Box:
        return cast(Box, self.env.action_space)

    @property
    def _failed(self) -> bool:
        """A detector's correction is in no environment's terms, so it counts as a stop does."""
        stops = (Response.CORRECT, Response.STOP, Response.EMERGENCY_STOP)
        return self._decision.response in stops or self._unjudged > MOST_UNJUDGED

    def _watch(self) -> None:
        """Begin to judge an attempt, at the end of the trail."""
        self._supervisor.reset(under_way=bool(self._trail))
        recovers = self._recovery and self._recoveries < self._attempts
        extra = dict.fromkeys([UNTIL_GOAL, RECOVERS] if recovers else [UNTIL_GOAL], "true")
        self._supervisor.announce(STEP_ID, extra=extra)
        self._steps, self._unjudged, self._first_visit = 0, 0, len(self._trail)
        self._judge()

    def _judge(self) -> None:
        pictures, joints = self._sensors.read(self.env, self._observation)
        # The good episodes went through JPEG, and any difference from them would count.
        alike = {name: self._decoder.compressed(encode_jpeg(p)) for name, p in pictures.items()}
        self._decision = self._supervisor.observe(alike, self._sensors.time_s(self._steps), joints)
        decision, verdict = self._decision, self._decision.verdict
        blind = decision.response is Response.HOLD and not (verdict and verdict.state == "failure")
        self._unjudged = self._unjudged + 1 if blind else 0
        if self._unjudged == 1:
            warnings.warn(f"the episode is not being supervised: {decision.reason}", stacklevel=4)

    def _begin_recovery(self) -> bool:
        """Return whether the episode can go on. Going back mends no catastrophe or blindness."""
        recovery, verdict = self._recovery, self._decision.verdict
        grave = self._decision.response is Response.EMERGENCY_STOP or self._unjudged
        if not (recovery and verdict) or grave or self._recoveries >= self._attempts:
            return False
        onset_s = max(verdict.onset_ns - START_NS, 0) / 1e9
        shown = self._first_visit + round(onset_s / self._sensors.time_s(1))
        goal = recovery.on_track(self._trail, min(shown, len(self._trail) - 1), self._space)
        trail, self._trail = self._trail, self._trail[:goal]
        self._way_back = recovery.way_back(trail, goal, lambda: self._observation, self._space)
        self._next_back = next(self._way_back)
        if self._recoveries:
            self._variation = recovery.variation(self._observation, self._space, self._rng)
        self._recoveries += 1
        return True

    def _findings(self, resumed: bool) -> dict[str, Any]:
        decision = self._decision
        return {
            "failed": self._failed,
            "reason": decision.reason,
            # The run's id counts the episodes, but a seed must give the same `info` each time.
            "verdict": decision.verdict and replace(decision.verdict, run_id=""),
            "response": str(decision.response),
            "recovering": self._next_back is not None,
            "resumed": resumed,
            "recoveries": self._recoveries,
        }
