"""`taught` and the Gymnasium wrapper on Meta-World, beside baselines. Run it again to resume.

pip install ".[gym]" metaworld scikit-learn        # in a venv of its own
MUJOCO_GL=egl OMP_NUM_THREADS=1 python benchmarks/metaworld_tasks.py OUT SEED [TASK...]
python benchmarks/metaworld_report.py OUT

The good runs have the layouts of SEED, and the episodes those of SEED + 1.
"""

import json
import shutil
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import gymnasium as gym
import numpy as np
from metaworld_baselines import NearestFrame, Timer
from metaworld_policies import Disturbed, Policy, expert, imitation, lay_out, make
from tables import note
from taught_trials import remember_features

from labrobfail_supervisor.api import teach
from labrobfail_supervisor.cameras.decoding import Decoder, encode_jpeg
from labrobfail_supervisor.envs import RecordGoodEpisodes, RelativeActions, Sensors, Supervised

TASKS = ("bin-picking", "shelf-place", "coffee-push", "stick-push", "lever-pull")
"""The defaults were chosen on others: pick-place, peg-insert-side, hammer, door-open, assembly."""
GOOD_RUNS, IMITATED_RUNS, EPISODES = 30, 10, 25
TIMER_FACTORS = (1.5, 2.0, 2.5)
"""Of the good runs' median length. The report gives the timer whichever does best."""
GO_BACK = RelativeActions(lambda observation: observation[:3])
SENSORS = Sensors()
_NO_PICTURE = np.random.default_rng(0).integers(256, size=(16, 16, 3), dtype=np.uint8)


def play(
    env: gym.Env[Any, Any],
    policy: Policy,
    number: int,
    watch: Callable[[int, Any, Any, Any, dict[str, Any]], None] = lambda *_: None,
) -> int:
    """Return the step at which the episode succeeded, or 0."""
    lay_out(env, number)
    observation, info = env.reset(seed=number)
    step, truncated = 0, False
    while not (truncated or info.get("success")):
        if info.get("supervisor", {}).get("resumed") and isinstance(policy, Disturbed):
            policy.look_again()
        before, action, step = observation, policy(observation), step + 1
        observation, _, _, truncated, info = env.step(action)
        watch(step, before, action, observation, info)
    return step if info["success"] else 0


def demonstrate(task: str, seed: int, folder: Path) -> tuple[list[int], Any, Any]:
    """Record the expert, and return its runs' lengths, observations and actions."""
    lengths, pairs = [], []
    with RecordGoodEpisodes(make(task, seed), folder) as env:
        for number in range(50):
            run = []
            if len(lengths) < GOOD_RUNS and play(
                env, expert(task), number, lambda _, *pair, run=run: run.append(pair[:2])
            ):
                lengths, pairs = [*lengths, len(run)], pairs + run
    return lengths, *map(np.array, zip(*pairs, strict=True))


def measure(task: str, seed: int, folder: Path) -> dict[str, Any]:
    shutil.rmtree(folder / "good", ignore_errors=True)
    lengths, observations, actions = demonstrate(task, seed, folder / "good")
    card = teach(folder / "good", model := folder / "model")
    nearest, imitated = NearestFrame(model, folder / "good"), sum(lengths[:IMITATED_RUNS])
    clone = imitation(observations[:imitated], actions[:imitated])
    env, usual = make(task, seed + 1), float(np.median(lengths))
    pictures: dict[bytes, Any] = {}

    def render(observation: Any) -> Any:
        """Each condition goes through the same states until its first alarm."""
        if (key := observation.tobytes()) not in pictures:
            pictures[key] = env.render()
        return pictures[key]

    reporting, recovering = (
        Supervised(env, model, how, Sensors(render)) for how in ("report", GO_BACK)
    )
    timers = {
        factor: Supervised(
            env, Timer(SENSORS.time_s(1) * factor * usual), GO_BACK, Sensors(lambda _: _NO_PICTURE)
        )
        for factor in TIMER_FACTORS
    }

    def episode(number: int) -> dict[str, Any]:
        def policy() -> Policy:
            rng = np.random.default_rng([seed, number, *task.encode()])
            return clone if number < EPISODES else Disturbed(task, usual, rng)

        row: dict[str, Any] = {"policy": getattr(policy(), "kind", "imitation")}

        def watch(step: int, _: Any, __: Any, after: Any, info: dict[str, Any]) -> None:
            if info["supervisor"]["failed"]:
                row.setdefault("taught", step)
            due = not (step % SENSORS.every or info["success"] or "nearest_frame" in row)
            if due and nearest.alarms(Decoder().compressed(encode_jpeg(render(after)))):
                row["nearest_frame"] = step

        pictures.clear()
        row["alone"] = alone = play(reporting, policy(), number, watch)
        row["recovered"] = play(recovering, policy(), number)
        row["timer"] = {
            factor: alone if 0 < alone < factor * usual else play(timer, policy(), number)
            for factor, timer in timers.items()
        }
        return row

    rows = [episode(number) for number in range(2 * EPISODES)]
    env.close()
    return {"task": task, "lengths": lengths, "calibrated": card.calibrated, "episodes": rows}


if __name__ == "__main__":
    remember_features()
    out, seed, *tasks = sys.argv[1:]
    for name in tasks or TASKS:
        if not (path := Path(out, name, "result.json")).exists():
            path.write_text(json.dumps(measure(f"{name}-v3", int(seed), path.parent)))
            note(name)
