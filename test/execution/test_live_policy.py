"""A policy that takes time, beside a clock that does not wait for it."""

import threading

import numpy as np
import pytest
from builders import picture
from rig import Rig
from scripted_policy import Scripted

from labrobfail_supervisor.core.errors import InputError
from labrobfail_supervisor.core.signals import Permit
from labrobfail_supervisor.execution.panda import HOME
from labrobfail_supervisor.execution.policy.executor import PolicyExecutor
from labrobfail_supervisor.execution.policy.inference import LiveInference, Question
from labrobfail_supervisor.execution.policy.interface import Policy

AT_HOME = Question(HOME, 0.0, False)


class Late(LiveInference):
    """Its thread's answer counts as having taken `delay_s` of the stepped clock."""

    def __init__(self, policy, delay_s):
        super().__init__(Policy("late", policy), lambda since_s: {})
        self.delay_s, self.questions, self._work_due = delay_s, [], None

    def _work(self, *arguments):
        self._work_due = arguments
        self.started.set()

    def _ask(self, question, pictures):
        self.questions.append(question)
        self.started = threading.Event()
        super()._ask(question, pictures)
        self.started.wait()

    def poll(self, question, now_s, timeout_s):
        if self._work_due and now_s - (self._asked_s or 0) >= self.delay_s:
            arguments, self._work_due = self._work_due, None
            super()._work(*arguments)
        return super().poll(question, now_s, timeout_s)


def rig_with(inference, scenario="pick_place"):
    rig = Rig(scenario, "none")
    rig.executor = rig.episode.executor = PolicyExecutor(
        "p", rig.episode.executor_config, inference
    )
    return rig


def test_a_slow_policy_does_its_task_with_rests_between_its_chunks():
    rig = rig_with(Late(Scripted(speed=1.3), 0.4)).start().finish()
    assert (rig.truth.problems, rig.stop) == ([], None)


def test_an_answer_from_before_a_hold_is_not_played():
    rig = rig_with(late := Late(Scripted(), 1.0)).start()
    rig.until(lambda: late.questions)
    rig.lost = (Permit,)
    rig.run(0.6)
    rig.lost = ()
    rig.until(lambda: len(late.questions) == 2)
    assert late.questions[1].interrupted and rig.joints == pytest.approx(HOME[:7], abs=0.003)


def test_a_policy_that_falls_silent_in_mid_pour_leaves_the_vessel_upright():
    rig = rig_with(late := Late(Scripted(speed=1.3, chunk=4), 0.0), "pour").start()
    rig.until(lambda: rig.truth.tilts_deg["stock_beaker"] > 35, timeout_s=40)
    late.delay_s = np.inf
    rig.run(5)
    assert rig.stop.reason == "the policy gave no action in 1 s: it is silent"
    assert rig.truth.tilts_deg["stock_beaker"] < 9 and rig.truth.spilled_ml == 0


def test_a_camera_that_sends_nothing_is_named():
    class Seeing(Scripted):
        views = ("front", "wrist")

    inference = LiveInference(Policy("own", Seeing()), lambda since_s: {"front": picture(0)})
    assert inference.poll(AT_HOME, 0.0, 2.0) is None
    with pytest.raises(InputError, match="in 2 s: its camera wrist has sent no picture"):
        inference.poll(AT_HOME, 2.1, 2.0)
