"""What `reflex` makes of a whole run, from pictures alone, against the ground truth."""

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


def watch(scenario, seed, fault="none"):
    """Return the run's label, the verdicts, and the steps that were recognised."""
    bench, heard = Bench(load_scenario(scenario), seed, fault, Split.SEEN), []
    with closing(Cameras(bench, 224)) as cameras:
        label = run_labelled(bench, cameras, 5, heard.append)
    pictures = [message for message in heard if isinstance(message, Picture)]
    reflex, decoder, verdicts = ReflexConfig().build(), Decoder(), []
    for index in range(len(pictures) // len(CAMERAS)):
        frames = {
            p.camera: Frame(decoder.compressed(p.jpeg), p.stamp_ns, p.stamp_ns / 1e9)
            for p in pictures[len(CAMERAS) * index :][: len(CAMERAS)]
        }
        seen = Observation(FrameSet(index, frames), protocol=bench.protocol)
        verdicts.append(reflex.judge(seen))
    return label, verdicts, reflex.recognise_actions(seen)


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
    label, _, steps = watch(scenario, seed, fault)
    assert label.failure_type == fault
    assert [step.id for step in steps] == [step.id for step in label.steps_begun]


@pytest.mark.parametrize(
    ("scenario", "seed"),
    [
        ("shake_bottle", 194570356899790),
        ("pick_bottle", 85880322832185),
        ("seal_and_store", 221798508788527),
    ],
)
def test_a_bottle_whose_cap_fills_the_wrist_view_is_still_known_to_be_held(scenario, seed):
    label, verdicts, _ = watch(scenario, seed)
    assert label.failure_type is None
    assert {verdict.reason for verdict in verdicts if verdict.state != "ok"} == set()
