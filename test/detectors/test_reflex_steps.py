"""The steps that `reflex` recognises in a run, from pictures alone, against the ground truth."""

from contextlib import closing

import pytest

from labrobfail_supervisor.cameras.decoding import Decoder
from labrobfail_supervisor.cameras.frames import Frame, FrameSet
from labrobfail_supervisor.cameras.sim_mounts import CAMERAS
from labrobfail_supervisor.detectors.interface import Observation
from labrobfail_supervisor.detectors.reflex.detector import ReflexConfig
from labrobfail_supervisor.recordings.bag import Picture
from labrobfail_supervisor.sim.bench import Bench
from labrobfail_supervisor.sim.cameras import Cameras
from labrobfail_supervisor.sim.scenario import load_scenario
from labrobfail_supervisor.sim.splits import Split
from labrobfail_supervisor.stepped.labelling import run_labelled


@pytest.mark.parametrize(
    ("scenario", "seed", "fault"),
    [
        ("move_cylinder", 222855653322734, "incomplete_trajectory"),
        ("pick_bottle", 258697798553228, "incomplete_trajectory"),
        ("rack_tube", 12636303769929, "target_positioning_deviation"),
        ("shake_tube", 248666125812353, "gripper_control_failure"),
        ("warm_up", 166313317243905, "sequence_reversal"),
    ],
)
def test_it_recognises_the_steps_that_were_begun_in_a_failed_run(scenario, seed, fault):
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
        reflex.judge(seen := Observation(FrameSet(index, frames), protocol=bench.protocol))
    assert label.failure_type == fault
    assert [step.id for step in reflex.recognise_actions(seen)] == [
        step.id for step in label.steps_begun
    ]
