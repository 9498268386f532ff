"""What the step events and the joint states rule out of a VLM's verdicts."""

import numpy as np
import pytest

from labrobfail_supervisor.cameras.buffer import BufferConfig, Keyframe
from labrobfail_supervisor.cameras.frames import Frame, FrameSet
from labrobfail_supervisor.core.signals import Joints, Phase, StepEvent
from labrobfail_supervisor.core.standstill import Standstill
from labrobfail_supervisor.core.taxonomy import FailureType, Severity
from labrobfail_supervisor.core.verdict import State, Verdict
from labrobfail_supervisor.detectors.interface import Observation
from labrobfail_supervisor.detectors.vlm.refutation import unless_refuted
from labrobfail_supervisor.sim.scenario import load_scenario
from labrobfail_supervisor.supervision.observer import Observer
from labrobfail_supervisor.supervision.progress import Progress

POUR = load_scenario("pour")


@pytest.mark.parametrize(
    ("kind", "severity", "begun", "phase", "since_s", "state"),
    [
        ("step_omission", "recoverable", [0, 1], "act", 5, "ok"),
        ("sequence_reversal", "recoverable", [0, 1, 2], "approach", 5, "ok"),
        ("step_omission", "recoverable", [0, 2], "act", 5, "failure"),
        ("step_omission", "recoverable", [1], "act", 5, "failure"),
        ("sequence_reversal", "recoverable", [0, 1, 0], "act", 5, "failure"),
        ("step_omission", "recoverable", [], "act", 5, "failure"),
        ("step_omission", "critical", [0, 1], "act", 5, "failure"),
        ("incomplete_trajectory", "recoverable", [0], "act", 0.4, "ok"),
        ("incomplete_trajectory", "recoverable", [0], "act", 1.2, "failure"),
        ("incomplete_trajectory", "recoverable", [0], "inspect", 0.4, "failure"),
        ("incomplete_trajectory", "recoverable", [], "act", 0.4, "failure"),
        ("object_slippage", "recoverable", [0], "act", 0.4, "failure"),
    ],
)
def test_only_what_they_contradict_is_dropped(kind, severity, begun, phase, since_s, state):
    events = tuple(StepEvent(0, "run", POUR.steps[n].id, Phase(phase)) for n in begun)
    frame = Frame(np.zeros((2, 2, 3), np.uint8), int(since_s * 1e9), since_s)
    seen = Observation(FrameSet(0, {"front": frame}), protocol=POUR, events=events)
    verdict = Verdict(State.FAILURE, 0.99, FailureType(kind), Severity(severity))
    assert unless_refuted(verdict, seen, 0).state is State(state)


@pytest.mark.parametrize(("step_id", "state"), [("place_stock", State.OK), ("", State.FAILURE)])
def test_the_last_keyframes_of_a_run_that_has_ended_show_no_omission(step_id, state):
    seen = Observation(FrameSet(9), (Keyframe(FrameSet(5), step_id),), protocol=POUR)
    verdict = Verdict(State.FAILURE, 0.99, FailureType.STEP_OMISSION, Severity.RECOVERABLE)
    assert unless_refuted(verdict, seen, 0).state is state


@pytest.mark.parametrize(
    ("moved_s", "heard_s", "in_step", "severity", "state"),
    [
        (None, 20, False, "recoverable", "ok"),
        (9, 20, False, "recoverable", "ok"),
        (11, 20, False, "recoverable", "failure"),
        (None, 12, False, "recoverable", "failure"),
        (None, None, False, "recoverable", "failure"),
        (None, 20, True, "recoverable", "failure"),
        (None, 20, False, "critical", "failure"),
    ],
)
def test_an_idle_arm_has_made_no_mistake(moved_s, heard_s, in_step, severity, state):
    observer = Observer(Progress(POUR), BufferConfig(), Standstill(max_age_s=1))
    for time_s in range(heard_s + 1 if heard_s else 0):
        observer.add(Joints(0, {"elbow": float(time_s >= (moved_s or 0))}), time_s)
    if in_step:
        observer.add(StepEvent(0, "run", POUR.steps[0].id, Phase.APPROACH), 20)
    verdict = Verdict(State.FAILURE, 0.99, FailureType.OPERATION_POSITION_ERROR, Severity(severity))
    assert unless_refuted(verdict, observer.observation(20), shown_since_s=10).state is State(state)
