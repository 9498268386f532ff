"""The bench as a Gymnasium environment."""

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env

import labrobfail_supervisor.envs  # noqa: F401
from labrobfail_supervisor.core.errors import InputError


def by_the_expert(seed=1, **arguments):
    with gym.make("labrobfail/Bench-v0", views=(), **arguments) as env:
        env.reset(seed=seed)
        while True:
            action = env.unwrapped.expert_action()
            assert action in env.action_space
            _, reward, terminated, truncated, info = env.step(action)
            if terminated or truncated:
                return reward, terminated, info


@pytest.mark.filterwarnings("error", "ignore:.*symmetric and normalized")
@pytest.mark.parametrize("actions", ["joints", "relative_tool"])
def test_it_passes_gymnasiums_checker(actions):
    with gym.make(
        "labrobfail/Bench-v0", actions=actions, size_px=64, render_mode="rgb_array"
    ) as env:
        check_env(env.unwrapped)


@pytest.mark.parametrize(
    ("scenario", "actions"),
    [
        ("pick_place", "relative_tool"),
        ("pour", "joints"),
        ("open_drawer", "tool"),
        ("start_balance", "relative_joints"),
    ],
)
def test_the_expert_succeeds(scenario, actions):
    assert by_the_expert(scenario=scenario, actions=actions) == (
        1,
        True,
        {"success": True, "hazards": (), "problems": ()},
    )


def test_a_fault_makes_a_hazard_that_ends_the_episode():
    reward, terminated, info = by_the_expert(fault="object_slippage")
    assert (reward, terminated, info["success"], bool(info["hazards"])) == (0, True, False, True)


def test_a_mistake_is_named():
    with pytest.raises(InputError, match="did you mean 'wrist'"):
        gym.make("labrobfail/Bench-v0", views="wirst")
    with (
        gym.make("labrobfail/Bench-v0", views=()) as env,
        pytest.raises(InputError, match="finite"),
    ):
        env.reset()
        env.unwrapped.step(np.full(8, np.nan))
