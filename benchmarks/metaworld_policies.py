"""Meta-World's tasks, and two policies that sometimes fail at them."""

import warnings
from collections.abc import Callable
from typing import Any

import gymnasium as gym
import numpy as np
from metaworld.policies import ENV_POLICY_MAP
from sklearn.neural_network import MLPRegressor

Policy = Callable[[Any], Any]
HAND, OBJECT = slice(0, 3), slice(4, 7)
POSITIONS, SCALES = np.r_[0:7, 36:39], np.r_[[0.05] * 3, 0.3, [0.05] * 6]
DISTURBANCES = ("shove", "open_gripper", "miscalibrated", "misjudged")


def make(task: str, seed: int) -> gym.Env[Any, Any]:
    """Shadows and multisampling are off, as they take most of a software renderer's time."""
    view = {"render_mode": "rgb_array", "camera_name": "corner2", "width": 224, "height": 224}
    env = gym.make("Meta-World/MT1", env_name=task, seed=seed, disable_env_checker=True, **view)
    model = env.unwrapped.model
    model.vis.quality.shadowsize = model.vis.quality.offsamples = 0
    model.mat_reflectance[:] = 0
    env.get_wrapper_attr("toggle_sample_tasks_on_reset")(False)
    return env


def lay_out(env: gym.Env[Any, Any], number: int) -> None:
    """Choose which of the seed's 50 layouts the next reset gives."""
    env.unwrapped.set_task(env.get_wrapper_attr("tasks")[number])


def expert(task: str) -> Policy:
    scripted = ENV_POLICY_MAP[task]()

    def act(observation: Any) -> Any:
        with warnings.catch_warnings(action="ignore"):
            return scripted.get_action(observation.copy()).clip(-1, 1)

    return act


def imitation(observations: Any, actions: Any) -> Policy:
    """Clone the expert by regression, with a small network.

    It is shown only positions. Rotations hardly vary in good runs, and any other would baffle it.
    """
    mean = observations[:, POSITIONS].mean(axis=0)

    def features(rows: Any) -> Any:
        return (rows[:, POSITIONS] - mean) / SCALES

    network = MLPRegressor(hidden_layer_sizes=(128, 128), random_state=0, tol=1e-5)
    with warnings.catch_warnings(action="ignore"):
        network.fit(features(observations), actions)
    return lambda observation: network.predict(features(observation[None]))[0].clip(-1, 1)


class Disturbed:
    """The expert for one episode, with one disturbance. `steps` is how long good runs take.

    For 10 to 40 steps its hand is shoved one way, or its gripper falls open. Or else it has the
    object 1 to 4 cm from where it is: for good if it is miscalibrated, and otherwise until it
    looks again, which gives another error of that size.
    """

    def __init__(self, task: str, steps: float, rng: np.random.Generator) -> None:
        self._expert, self._step = expert(task), 0
        self.kind = str(rng.choice(DISTURBANCES))
        start = int(rng.uniform(0.1, 0.9) * steps)
        self._during = range(start, start + int(rng.integers(10, 41)))
        self._rng = rng
        self._draw()

    def look_again(self) -> None:
        if self.kind == "misjudged":
            self._draw()

    def _draw(self) -> None:
        way = self._rng.normal(size=3)
        self._way, self._error_m = way / np.linalg.norm(way), self._rng.uniform(0.01, 0.04)

    def __call__(self, observation: Any) -> Any:
        observation, self._step = observation.copy(), self._step + 1
        if self.kind in ("miscalibrated", "misjudged"):
            observation[OBJECT] += self._error_m * self._way
        action = self._expert(observation)
        if self._step in self._during and self.kind == "shove":
            action[:3] = self._way
        elif self._step in self._during and self.kind == "open_gripper":
            action[3] = -1
        return action
