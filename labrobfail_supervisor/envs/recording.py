"""Records an environment's good episodes, for `teach`."""

from itertools import count
from pathlib import Path
from typing import Any, SupportsFloat

import gymnasium as gym

from labrobfail_supervisor.cameras.decoding import encode_jpeg
from labrobfail_supervisor.core.clock import START_NS
from labrobfail_supervisor.core.errors import InputError
from labrobfail_supervisor.core.signals import UNTIL_GOAL, Joints, StepEvent
from labrobfail_supervisor.envs.sensors import STEP_ID, SUCCESS_KEYS, Sensors, succeeded
from labrobfail_supervisor.recordings.bag import BagWriter, Picture


class RecordGoodEpisodes(gym.Wrapper[Any, Any, Any, Any], gym.utils.RecordConstructorArgs):
    """Saves each episode as a bag in `folder`, as soon as its `info` says that it has succeeded.

    Attributes:
        saved: The bags that it has written. It never overwrites one.
    """

    def __init__(
        self, env: gym.Env[Any, Any], folder: str | Path, sensors: Sensors | None = None
    ) -> None:
        gym.utils.RecordConstructorArgs.__init__(self, folder=folder, sensors=sensors)
        self._folder, self._sensors = Path(folder).expanduser(), sensors or Sensors()
        self._sensors.require_pictures(env)
        super().__init__(env)
        self.saved: list[Path] = []
        self._messages: list[Picture | Joints | StepEvent] = []
        self._step, self._flagged = 0, False

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        observation, info = self.env.reset(seed=seed, options=options)
        self._messages = [StepEvent(START_NS, "run", STEP_ID, extra={UNTIL_GOAL: "true"})]
        self._step, self._flagged = 0, False
        self._record(observation)
        return observation, info

    def step(self, action: Any) -> tuple[Any, SupportsFloat, bool, bool, dict[str, Any]]:
        observation, reward, terminated, truncated, info = self.env.step(action)
        self._step += 1
        self._flagged |= any(key in info for key in SUCCESS_KEYS)
        if self._messages and (succeeded(info) or self._step % self._sensors.every == 0):
            self._record(observation)
        if self._messages and succeeded(info):
            self._save()
        if (terminated or truncated) and not self._flagged:
            raise InputError(
                f"the episode's info had no {' or '.join(SUCCESS_KEYS)}, so it is not known "
                "whether it was good; add one in a wrapper"
            )
        return observation, reward, terminated, truncated, info

    def _record(self, observation: Any) -> None:
        stamp_ns = START_NS + round(self._sensors.time_s(self._step) * 1e9)
        pictures, joints = self._sensors.read(self.env, observation)
        self._messages += [Joints(stamp_ns, joints)] if joints else []
        self._messages += [Picture(name, stamp_ns, encode_jpeg(p)) for name, p in pictures.items()]

    def _save(self) -> None:
        paths = (self._folder / f"run_{number:04d}" for number in count(len(self.saved)))
        with BagWriter(path := next(each for each in paths if not each.exists())) as writer:
            for message in self._messages:
                writer.add(message, message.stamp_ns)
        self.saved.append(path)
        self._messages = []
