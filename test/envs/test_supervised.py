"""The wrappers, on an environment that is not the bench."""

import cv2
import gymnasium as gym
import numpy as np
import pytest
from builders import failure
from gymnasium.spaces import Box, Discrete
from gymnasium.utils.env_checker import check_env

from labrobfail_supervisor.api import InputError, State, Verdict, teach
from labrobfail_supervisor.envs import (
    AbsoluteActions,
    RecordGoodEpisodes,
    RelativeActions,
    Sensors,
    Supervised,
)

TRAY, STEP, LIMIT = np.array([0.8, 0.7]), 0.02, 400
GO_BACK = RelativeActions(lambda observation: observation[:2])


class Carry(gym.Env):
    """A hand carries a block to a tray. Its gripper takes a speed, and so stays as it is at 0."""

    metadata = {"render_modes": ["rgb_array"], "render_fps": 20}
    action_space, observation_space = Box(-1, 1, (3,)), Box(-9, 9, (5,), np.float64)

    def __init__(self, render_mode="rgb_array"):
        self.render_mode = render_mode

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.hand, self.block = (
            np.array([0.1, 0.1]),
            self.np_random.uniform(0.6, 0.75, 2) * [0.4, 1],
        )
        self.shut, self.holding, self.steps = 0.0, False, 0
        return self.observe(), {}

    def step(self, action):
        was, self.shut = self.shut, float(np.clip(self.shut + action[2] / 4, 0, 1))
        self.hand, self.steps = self.hand + STEP * action[:2], self.steps + 1
        takes = was < 1 and np.linalg.norm(self.hand - self.block) < 0.04
        self.holding = self.shut == 1 and (self.holding or takes)
        self.block = self.hand if self.holding else self.block
        success = bool(np.linalg.norm(self.block - TRAY) < 0.04)
        return self.observe(), 0.0, success, self.steps >= LIMIT, {"is_success": success}

    def observe(self):
        return np.r_[self.hand, self.shut, self.block]

    def render(self):
        image = cv2.resize(np.random.default_rng(0).integers(110, 190, (5, 5, 3), "u1"), (140, 140))
        for place, side, colour in ((TRAY, 14, (240,) * 3), (self.block, 8, (210, 30, 30))):
            x, y = (140 * place).astype(int)
            cv2.rectangle(image, (x - side, y - side), (x + side, y + side), colour, -1)
        x, y = (140 * self.hand).astype(int).tolist()
        cv2.line(image, (70, 0), (x, y - 10), (240, 160, 20), 7)
        return cv2.circle(image, (x, y), round(18 - 6 * self.shut), (20, 20, 20), 3)


def play(env, seed, misses=0):
    """The policy misjudges the block in its first `misses` attempts, and never notices."""
    (observation, info), over, infos = env.reset(seed=seed), False, []
    while not over:
        misses -= info.get("supervisor", {}).get("resumed", False)
        hand, shut, block = observation[:2], observation[2], observation[3:] + 0.1 * (misses > 0)
        way = (TRAY if shut == 1 else block) - hand
        move = way / max(np.linalg.norm(way), STEP)
        action = np.r_[move, np.linalg.norm(block - hand) < 0.02].astype(np.float32)
        observation, _, terminated, truncated, info = env.step(action)
        over, infos = terminated or truncated, [*infos, info]
    return infos


class Late:
    def __init__(self, severity="critical"):
        self.verdict = failure(severity)

    def judge(self, observation):
        return self.verdict if observation.frames.captured_s > 5 else Verdict(State.OK)


def test_it_learns_from_good_episodes_and_recovers_a_missed_grasp(tmp_path):
    recorder = RecordGoodEpisodes(Carry(), tmp_path / "good")
    for seed in range(9):
        play(recorder, seed, misses=seed == 3)
    assert len(recorder.saved) == 8
    teach(tmp_path / "good", model := tmp_path / "model")

    good = play(ending := Supervised(Carry(), model), 20)
    assert good[-1]["is_success"] and not any(info["supervisor"]["failed"] for info in good)
    *_, last = failed = play(ending, 21, misses=1)
    assert last["supervisor"]["verdict"].failure_type == "incomplete_trajectory"
    assert 40 < len(failed) < LIMIT / 2 and not last["is_success"]

    forked = gym.vector.AsyncVectorEnv([lambda: Supervised(Carry(), model)], context="fork")
    forked.reset_async(seed=0)
    assert not forked.reset_wait(timeout=60)[1]["supervisor"]["failed"][0]
    forked.close()

    *_, last = play(Supervised(Carry(), model, GO_BACK), 21, misses=1)
    assert (last["is_success"], last["supervisor"]["recoveries"]) == (True, 1)


def test_a_recovery_opens_the_gripper_and_ends_before_the_grasp():
    env = Supervised(Carry(), Late(), GO_BACK)
    infos, start = play(env, 1, misses=1), np.array([0.1, 0.1])
    back = [info["supervisor"]["resumed"] for info in infos].index(True)
    actions = np.array([info["supervisor"]["action"] for info in infos[: back + 1]])
    grasp = actions[:, 2].argmax()
    hands = start + STEP * actions[:, :2].cumsum(axis=0)
    assert hands[-1] == pytest.approx(hands[grasp // 2], abs=3 * STEP)
    assert (actions[-10:, 2] == -1).all() and infos[-1]["is_success"]


@pytest.mark.parametrize(
    ("on_failure", "severity", "recoveries", "whole"),
    [
        ("report", "critical", 0, True),
        (GO_BACK, "critical", 1, False),
        (GO_BACK, "catastrophic", 0, False),
    ],
)
def test_how_an_episode_that_keeps_failing_ends(on_failure, severity, recoveries, whole):
    *_, last = infos = play(Supervised(Carry(), Late(severity), on_failure, attempts=1), 1, 9)
    assert (last["supervisor"]["failed"], last["supervisor"]["recoveries"]) == (True, recoveries)
    assert (len(infos) == LIMIT) == whole


def test_absolute_actions_are_played_backwards_on_the_bench():
    class Once:
        verdicts = iter([Verdict(State.OK)] * 8 + [failure("critical")])

        def judge(self, observation):
            return next(self.verdicts, Verdict(State.OK))

    bench = gym.make("labrobfail/Bench-v0", views=["front"], size_px=32)
    sensors = Sensors(lambda observation: observation["front"], every=2)
    with Supervised(bench, Once(), AbsoluteActions(), sensors) as env:
        (observation, info), places = env.reset(seed=1), []
        while not info["supervisor"]["resumed"]:
            places.append(observation["tool"][:3])
            observation, *_, info = env.step(env.unwrapped.expert_action())
    assert np.linalg.norm(places[16] - places[7]) > 0.05
    assert observation["tool"][:3] == pytest.approx(places[7], abs=0.02)


@pytest.mark.parametrize(("rate_hz", "alarm_s"), [(10, 5.5), (10, 7.5), (5, 6.5), (25, 6.5)])
def test_a_false_alarm_in_mid_carry_puts_the_acid_back_unspilt(rate_hz, alarm_s):
    class Once:
        def judge(self, observation):
            due = observation.event.run_id == "run-2" and bench.unwrapped.bench.time_s > alarm_s
            return failure("critical") if due else Verdict(State.OK)

    given = {"actions": "relative_tool", "rate_hz": rate_hz, "views": ["front"], "size_px": 32}
    bench, back = gym.make("labrobfail/Bench-v0", **given), RelativeActions(lambda o: o["tool"][:3])
    with Supervised(bench, Once(), back, Sensors(lambda seen: seen["front"])) as env:
        _, info = env.reset(seed=1)
        start_m = env.unwrapped.bench.position_m("acid_beaker")
        while not (info["supervisor"]["resumed"] or info["hazards"] or info["success"]):
            *_, info = env.step(env.unwrapped.expert_action().tolist())
        assert (info["hazards"], info["supervisor"]["resumed"]) == ((), True)
        assert env.unwrapped.bench.position_m("acid_beaker") == pytest.approx(start_m, abs=0.015)


def test_a_detector_that_cannot_judge_is_heard_of_and_ends_the_episode():
    class Broken:
        def judge(self, observation):
            raise OSError("no weights")

    with pytest.warns(UserWarning, match="not being supervised: .*no weights"):
        *_, last = infos = play(Supervised(Carry(), Broken(), GO_BACK), 1, misses=1)
    assert (len(infos), last["supervisor"]["failed"], last["supervisor"]["recoveries"]) == (
        75,
        1,
        0,
    )


@pytest.mark.filterwarnings("ignore:.*is different from the unwrapped version")
def test_it_passes_gymnasiums_checker():
    check_env(Supervised(Carry(), Late(), GO_BACK), skip_render_check=True)


def test_mistakes_are_named_at_once(tmp_path):
    with pytest.raises(InputError, match="render_mode='rgb_array'"):
        Supervised(Carry(None), Late())
    with pytest.raises(InputError, match="need announced steps"):
        Supervised(Carry(), "reflex")
    with pytest.raises(InputError, match="not the class"):
        Supervised(Carry(), Late)
    with pytest.raises(InputError, match="not 'recover'"):
        Supervised(Carry(), Late(), "recover")
    with pytest.raises(InputError, match="give gripper=None"):
        Supervised(Carry(), Late(), RelativeActions(lambda observation: observation[:3])).reset()
    (discrete := Carry()).action_space = Discrete(3)
    with pytest.raises(InputError, match="flat, bounded Box"):
        Supervised(discrete, Late(), GO_BACK)
    unflagged = gym.Wrapper(Carry())
    unflagged.step = lambda action: (*unflagged.env.step(action)[:4], {})
    with pytest.raises(InputError, match="no success or is_success"):
        play(RecordGoodEpisodes(unflagged, tmp_path), 0)
