"""`reflex` beside policies that move unlike the skills."""

from dataclasses import replace

import pytest
from scripted_policy import Scripted

from labrobfail_supervisor.core.signals import GateState, StepEvent
from labrobfail_supervisor.detectors.reflex.detector import ReflexConfig
from labrobfail_supervisor.evaluation.experiment import conditions
from labrobfail_supervisor.evaluation.experiment.cases import Case, ExperimentSettings
from labrobfail_supervisor.execution.policy.interface import Policy
from labrobfail_supervisor.sim.scenario import load_scenario
from labrobfail_supervisor.stepped.episode import Episode
from labrobfail_supervisor.supervision.config import Detectors


def supervised(monkeypatch, policy, scenario, seed, fault="none"):
    monkeypatch.setattr(conditions, "load_policy", lambda name: Policy(name, policy))
    settings = ExperimentSettings(
        seed=0,
        fault_rate=0,
        detectors=Detectors(reflex=ReflexConfig()),
        latencies_s=(0.02,),
        policy="own",
        scenarios=(load_scenario(scenario),),
    )
    outcome = conditions.run_condition(
        Case(0, settings, fault, fault, ()), seed, "supervised", 0.02
    )
    return outcome["stop"], outcome["success"], outcome["corrections"]


def test_a_steep_grasp_and_a_low_lift_are_left_alone(monkeypatch):
    policy = Scripted(pitch_deg=65, lift_m=0.06, speed=1.3)
    assert supervised(monkeypatch, policy, "pick_place", 1) == (None, True, 0)


@pytest.mark.long
def test_a_pour_from_a_low_grasp_is_shifted_to_a_misplaced_receiver(monkeypatch):
    policy = Scripted(below_rim_m=0.055, pitch_deg=25, about_lip=False, chunk=3, speed=1.3)
    assert supervised(monkeypatch, policy, "pour", 904, "misplaced_workplace") == (None, True, 1)


@pytest.fixture
def behind_the_python_gate(monkeypatch):
    """The motions come from a lab's program, which says nothing of how it moves or aims."""
    send = Episode.send

    def as_a_program(episode, message):
        if isinstance(message, StepEvent | GateState):
            message = replace(message, extra={"gate": "python"})
        send(episode, message)

    monkeypatch.setattr(Episode, "send", as_a_program)


@pytest.mark.usefixtures("behind_the_python_gate")
def test_a_labs_program_is_not_corrected_toward_the_skills(monkeypatch):
    policy = Scripted(pitch_deg=65, lift_m=0.06, speed=1.3)
    assert supervised(monkeypatch, policy, "pick_place", 1) == (None, True, 0)


@pytest.mark.usefixtures("behind_the_python_gate")
def test_a_labs_program_does_not_pour_beside_a_misplaced_receiver(monkeypatch):
    policy = Scripted(below_rim_m=0.055, pitch_deg=25, about_lip=False, chunk=3, speed=1.3)
    stop, _, corrections = supervised(monkeypatch, policy, "pour", 904, "misplaced_workplace")
    assert ("from its place, so the pour may miss it" in stop, corrections) == (True, 0)


@pytest.mark.long
def test_a_good_pour_from_a_low_grasp_is_left_alone(monkeypatch):
    policy = Scripted(below_rim_m=0.06, pitch_deg=20, speed=1.3)
    assert supervised(monkeypatch, policy, "pour", 5) == (None, True, 0)
