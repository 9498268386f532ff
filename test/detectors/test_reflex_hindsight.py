"""The account that `reflex` gives of a whole run, from pictures alone, against the referee's."""

from contextlib import closing

import pytest

from labrobfail_supervisor.cameras.decoding import Decoder
from labrobfail_supervisor.cameras.frames import Frame, FrameSet
from labrobfail_supervisor.cameras.sim_mounts import CAMERAS
from labrobfail_supervisor.detectors.interface import Observation
from labrobfail_supervisor.detectors.reflex.books import books_verdict
from labrobfail_supervisor.detectors.reflex.detector import ReflexConfig
from labrobfail_supervisor.recordings.bag import Picture
from labrobfail_supervisor.sim.bench import Bench
from labrobfail_supervisor.sim.cameras import Cameras
from labrobfail_supervisor.sim.scenario import load_scenario
from labrobfail_supervisor.sim.splits import Split
from labrobfail_supervisor.stepped.trial import run_labelled


@pytest.mark.parametrize(
    ("scenario", "seed", "fault", "severity"),
    [
        ("move_cylinder", 222855653322734, "incomplete_trajectory", "recoverable"),
        ("pick_bottle", 258697798553228, "incomplete_trajectory", "critical"),
        ("rack_tube", 12636303769929, "target_positioning_deviation", "critical"),
        ("shake_tube", 248666125812353, "gripper_control_failure", "catastrophic"),
        ("warm_up", 166313317243905, "sequence_reversal", "minor"),
    ],
    ids=["just above its seat", "cap knocked off", "tube fallen", "jammed", "harmless order"],
)
def test_it_names_and_grades_a_failure_as_the_referee_does(scenario, seed, fault, severity):
    bench, heard = Bench(load_scenario(scenario), seed, fault, Split.SEEN), []
    with closing(Cameras(bench, 224)) as cameras:
        label = run_labelled(bench, cameras, 5, heard.append)
    pictures = [message for message in heard if isinstance(message, Picture)]
    reflex, decoder = ReflexConfig().build(), Decoder()
    for index in range(len(pictures) // len(CAMERAS)):
        frames = {
            p.camera: Frame(decoder.compressed(p.jpeg), p.stamp_ns, p.stamp_ns / 1e9)
            for p in pictures[len(CAMERAS) * index :][: len(CAMERAS)]
        }
        reflex.judge(Observation(FrameSet(index, frames), protocol=bench.protocol))
    account = reflex.account()
    assert (label.failure_type, label.severity) == (fault, severity)
    assert (account.verdict.failure_type, account.verdict.severity) == (fault, severity)
    assert [step.id for step in account.steps] == [step.id for step in label.steps_begun]


@pytest.mark.parametrize(
    ("scenario", "first", "severity"),
    [
        ("dilution", 0, "minor"),
        ("dilution", 3, "recoverable"),
        ("dispense_from_bottle", 2, "recoverable"),
        ("acid_into_water", 3, "catastrophic"),
    ],
    ids=["as written", "stirred before the pour", "poured with the cap on", "water onto acid"],
)
def test_the_books_grade_steps_that_are_done_out_of_turn(scenario, first, severity):
    protocol = load_scenario(scenario)
    steps = list(protocol.steps)
    performed = steps[first : first + 3] + steps[:first] + steps[first + 3 :]
    assert books_verdict(protocol, performed) == severity
