"""Success on a Meta-World task, with and without supervision. See docs/python.md."""

import gymnasium as gym
import numpy as np
from metaworld.policies import SawyerHammerV3Policy

from labrobfail_supervisor.api import teach
from labrobfail_supervisor.envs import RecordGoodEpisodes, RelativeActions, Supervised


def succeeds(env: gym.Env[np.ndarray, np.ndarray], seed: int, error_m: float) -> bool:
    """The expert looks at the hammer once in each attempt, and is off by about `error_m`."""
    env.get_wrapper_attr("seed")(seed)
    (seen, info), rng, over = env.reset(seed=seed), np.random.default_rng(seed), False
    error = np.zeros(39)
    while not (over or info.get("success")):
        if not error.any() or info.get("supervisor", {}).get("resumed"):
            error[4:7] = rng.normal(0, error_m, 3)
        seen, _, _, over, info = env.step(SawyerHammerV3Policy().get_action(seen + error))
    return bool(info["success"])


view = {"render_mode": "rgb_array", "camera_name": "corner2", "width": 224, "height": 224}
env = gym.make("Meta-World/MT1", env_name="hammer-v3", seed=0, **view)  # type: ignore[arg-type]
env.get_wrapper_attr("model").vis.quality.shadowsize = 0  # Shadows are slow without a GPU.
recorder = RecordGoodEpisodes(env, "good_runs")
for seed in range(30):
    succeeds(recorder, seed, error_m=0.0)
teach(recorder.saved, "model")
supervised = Supervised(env, "model", on_failure=RelativeActions(lambda seen: seen[:3]))
for name, each in (("without", env), ("with", supervised)):
    print(name, "supervision:", sum(succeeds(each, 100 + n, 0.02) for n in range(20)), "of 20")
